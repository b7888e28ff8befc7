// Package command makes a runtime tool of one of the owner's fixed command
// lines. No shell is involved: an argument fills its place and nothing more.
package command

import (
	"errors"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

// A Spec is the owner's definition of a command.
type Spec struct {
	Name        string
	Description string
	Argv        []string
	Schema      *tool.Schema
	Capability  authority.Capability
	Dir         string
	Env         map[string]string
	Timeout     time.Duration
	OKExitCodes []int
	PathArgs    []string
}

// Validate reports what is wrong with the spec, and how to mend it.
func (s Spec) Validate() error {
	if len(s.Argv) == 0 {
		return errors.New("argv is empty")
	}
	return nil
}

// New returns the command as a tool.
func New(spec Spec, host external.Host) *tool.Tool {
	return &tool.Tool{Name: spec.Name, Description: spec.Description, External: true}
}
