package server

import (
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/mcpserve/internal/stdio"
)

// From this revision on there is no handshake: each request names its
// revision, each result names its type and its server, and a cancelled request
// is not answered. The SDK sees to that for the methods that it answers.
const sessionlessRevision = "2026-07-28"

// baselineRevision is the newest that has a handshake.
const baselineRevision = "2025-11-25"

type requestMeta struct {
	ProgressToken json.RawMessage `json:"progressToken"`
	Revision      string          `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities  *struct{}       `json:"io.modelcontextprotocol/clientCapabilities"`
}

func (m requestMeta) sessionless() bool { return m.Revision >= sessionlessRevision }

// checkRevision refuses a request that has no usable revision, of its own or
// from a handshake.
func (s *Server) checkRevision(m requestMeta) error {
	switch {
	case !m.sessionless() && !s.greeted:
		return &stdio.Error{Code: jsonrpc.CodeInvalidRequest, Message: "invalid request: initialize must come first"}
	case !m.sessionless():
		return nil
	case m.Capabilities == nil:
		return &stdio.Error{Code: jsonrpc.CodeInvalidParams, Message: "invalid params: _meta needs " + mcp.MetaKeyClientCapabilities}
	case !slices.Contains(mcp.SupportedProtocolVersions(), m.Revision):
		data, _ := json.Marshal(mcp.UnsupportedProtocolVersionData{Supported: mcp.SupportedProtocolVersions(), Requested: m.Revision}) // strings always marshal
		return &stdio.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version", Data: data}
	}
	s.greeted = true
	return nil
}

type sessionlessResult struct {
	ResultType string `json:"resultType"`
	Meta       struct {
		Server *mcp.Implementation `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`
}

// resultFor returns what the request's revision adds to a result, which may be nil.
func (s *Server) resultFor(m requestMeta) *sessionlessResult {
	if !m.sessionless() {
		return nil
	}
	result := &sessionlessResult{ResultType: "complete"}
	result.Meta.Server = s.implementation()
	return result
}

// negotiate returns the revision with which a handshake is answered.
func negotiate(asked string) string {
	if asked <= baselineRevision && slices.Contains(mcp.SupportedProtocolVersions(), asked) {
		return asked
	}
	return baselineRevision
}
