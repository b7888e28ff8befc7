// Package upstream makes the tools of another stdio MCP server runtime tools.
package upstream

import (
	"context"
	"errors"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

// A Spec is the owner's definition of an upstream.
type Spec struct {
	Name         string
	Command      string
	Args         []string
	Env          map[string]string
	Timeout      time.Duration
	Capabilities map[string]authority.Capability
	PathArgs     []string
	ToolPathArgs map[string][]string
}

// A Server is an upstream, which runs only once it is needed.
type Server struct{}

// New starts nothing.
func New(spec Spec, host external.Host) *Server { return &Server{} }

// Tools implements [tool.Source].
func (s *Server) Tools(ctx context.Context) ([]*tool.Tool, error) { return nil, errors.ErrUnsupported }

// Close ends the upstream and its process group.
func (s *Server) Close() {}
