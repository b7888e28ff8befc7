// Package stored turns the store's errors into a tool's failures.
package stored

import (
	"errors"

	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// Fail makes a storage fault a [tool.Unavailable] failure that names the cause
// and the fix. It returns any other error as it is.
func Fail(err error) error {
	fault, ok := errors.AsType[*sessions.Fault](err)
	if !ok {
		return err
	}
	// Each case is spelt out, because tool.Fail takes only constants.
	switch fault.Public() {
	case sessions.DiskFull:
		return tool.Fail(tool.Unavailable, sessions.DiskFull, err)
	case sessions.ReadOnly:
		return tool.Fail(tool.Unavailable, sessions.ReadOnly, err)
	case sessions.Deleted:
		return tool.Fail(tool.Unavailable, sessions.Deleted, err)
	case sessions.Corrupt:
		return tool.Fail(tool.Unavailable, sessions.Corrupt, err)
	case sessions.NewerSchema:
		return tool.Fail(tool.Unavailable, sessions.NewerSchema, err)
	case sessions.Locked:
		return tool.Fail(tool.Unavailable, sessions.Locked, err)
	}
	return tool.Fail(tool.Unavailable, sessions.OtherFault, err)
}
