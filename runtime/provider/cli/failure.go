package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/redact"
)

func failure(kind model.Fault, format string, args ...any) error {
	return &model.Error{Fault: kind, Cause: fmt.Errorf(format, args...)}
}

// usedOwnTool is for a CLI that reports anything but talk. Its tools are off, so
// the model only asked for one, or else this version can no longer be confined.
func usedOwnTool(name string) error {
	return failure(model.Rejected, "the CLI was killed, since it reported a tool of its own (%s)", name)
}

// classify works out what a CLI's complaint means. The status is that of its
// vendor's response, or zero.
func classify(status int, complaint string) error {
	mentions := func(phrases ...string) bool { return fault.Mentions(strings.ToLower(complaint), phrases...) }
	// A CLI passes on much of what its vendor says.
	known := fault.FromStatus(cmp.Or(status, http.StatusServiceUnavailable), []byte(complaint))
	e := &model.Error{Fault: known.Fault, Limit: known.Limit, Requested: known.Requested, Cause: errors.New(complaint)}
	switch {
	case mentions("usage_limit_reached", "usage limit", "you've hit your", "out of credits", "quota exceeded", "credit balance"):
		e.Fault = model.PlanSpent
	case e.Fault == model.Unauthorized, mentions("not logged in", "run /login", "status 401", "sign in again"):
		e.Fault = model.LoggedOut
	case mentions("out of room in the model's context", "input exceeds the maximum length"):
		e.Fault = model.ContextOverflow
	case e.Fault != model.Unavailable: // The vendor's words have settled it.
	case mentions("unknown option", "unexpected argument"):
		e.Fault, e.Cause = model.Rejected, fmt.Errorf("the CLI may be too old, so update it: %s", complaint)
	case mentions("status 400", "status 404", "invalid_request_error", "is not supported"):
		e.Fault = model.Rejected
	}
	return e
}

// report turns a failure into an error that is safe to log: one short line, with
// no secret.
func (c *client) report(err error) error {
	reported := model.Error{Fault: model.Unavailable}
	if known, ok := errors.AsType[*model.Error](err); ok {
		reported = *known
	}
	text := child.Head(c.host.Secrets, credentialsIn(c.variables()).Hide(err.Error()))
	reported.Cause = fmt.Errorf("provider %s: %s", c.config.Name, fault.OneLine(text))
	return &reported
}

// credentialsIn returns the values of the variables whose names suggest one.
func credentialsIn(variables map[string]string) redact.Secrets {
	var values []string
	for name, value := range variables {
		if fault.Mentions(strings.ToUpper(name), "KEY", "TOKEN", "SECRET", "PASSWORD", "HEADERS", "_PROXY") {
			values = append(values, value)
		}
	}
	return redact.New(values...)
}
