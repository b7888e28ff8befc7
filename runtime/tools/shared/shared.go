// Package shared holds the tools that give callers read-only access to the
// folders that the owner has published. Package share decides what they show.
package shared

import (
	"sync"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/internal/mask"
	"openprogram.internal/runtime/internal/text"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

const (
	listName = "shared_list"
	readName = "shared_read"
	grepName = "shared_grep"
	diffName = "shared_diff"
	logName  = "shared_log"
)

// Names lists the tools that [New] returns.
func Names() []string { return []string{listName, readName, grepName, diffName, logName} }

// Options are what the tools need.
type Options struct {
	Shares *share.Set
	// Secrets are masked before a file is searched or cut.
	Secrets redact.Secrets
	// ShowCredentials turns off the masking of credentials by their shape.
	ShowCredentials bool
	// Host gives git its environment.
	Host external.Host
	// MaxText bounds the text of a result, in bytes. 0 means [tool.MaxText].
	MaxText int
}

// New returns the tools.
func New(o Options) []*tool.Tool {
	l := newLibrary(o)
	tools := []*tool.Tool{l.listTool(), l.readTool(), l.grepTool(), l.diffTool(), l.logTool()}
	for _, t := range tools {
		t.Capability, t.Locate = authority.MemoryRead, o.Shares.Locate
	}
	return tools
}

func newLibrary(o Options) *library {
	l := &library{shares: o.Shares, maxText: o.MaxText, masks: text.Masks{Secrets: o.Secrets}}
	if !o.ShowCredentials {
		l.masks.Credentials = mask.NewCredentials()
	}
	l.gitEnv = sync.OnceValue(func() []string { return child.Environment(o.Host, "git", nil) })
	l.scanners.New = func() any { return text.NewScanner(l.masks) }
	return l
}

// A library is what the tools have in common.
type library struct {
	shares   *share.Set
	masks    text.Masks
	maxText  int
	scanners sync.Pool // of *text.Scanner
	gitEnv   func() []string
}

// open opens what a call's path argument names. Its error is fit to return.
func (l *library) open(call *tool.Call, arg string, restricted share.Restriction) (*share.File, error) {
	if len(call.Paths) == 0 {
		return nil, notFound(nil)
	}
	file, err := l.shares.Open(arg, call.Paths[0], restricted)
	if err != nil {
		return nil, notFound(err)
	}
	return file, nil
}

// restriction is what the owner's rules keep from a tool that comes across
// paths by itself: whatever they keep from it or from shared_read.
func restriction(call *tool.Call, toolName string) share.Restriction {
	return func(path authority.Path) bool {
		return call.Restricted(readName, path) || call.Restricted(toolName, path)
	}
}

// notFound is the one answer for a path that is hidden or missing. A fault is
// returned as it is.
func notFound(cause error) error {
	if share.IsFault(cause) {
		return cause
	}
	return tool.Fail(tool.NotFound, "no such path in a shared folder; a path is <share>/<relative>, as shared_list shows", cause)
}
