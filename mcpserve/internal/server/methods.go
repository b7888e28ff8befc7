package server

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/mcpserve/internal/stdio"
	"openprogram.internal/runtime/tool"
)

// handle answers the three methods that every host sends, and leaves the others
// to the SDK.
func (s *Server) handle(call *stdio.Call) (json.RawMessage, error) {
	if call.Method == "tools/call" {
		return s.callTool(call)
	}
	var params struct {
		Meta requestMeta `json:"_meta"`
	}
	_ = json.Unmarshal(call.Params, &params) // Each method reports its own bad params.
	if !params.Meta.sessionless() {
		switch call.Method {
		case "initialize":
			return s.initialize(call.Params)
		case "ping", "logging/setLevel", "server/discover": // These need no handshake.
			return nil, stdio.ErrForSDK
		}
	}
	if err := s.checkRevision(params.Meta); err != nil {
		return nil, err
	}
	if call.Method == "tools/list" {
		return s.listTools(call.Params, params.Meta)
	}
	return nil, stdio.ErrForSDK
}

// initialize also serves a client that has looked with server/discover, and then
// chooses the handshake after all.
func (s *Server) initialize(encoded json.RawMessage) (json.RawMessage, error) {
	var params *struct {
		Revision string `json:"protocolVersion"`
	}
	if s.initialized || json.Unmarshal(encoded, &params) != nil || params == nil {
		return nil, &stdio.Error{Code: jsonrpc.CodeInvalidRequest, Message: `invalid request: initialize takes a string "protocolVersion", and comes only once`}
	}
	s.initialized, s.greeted = true, true
	return tool.Marshal(&mcp.InitializeResult{
		ProtocolVersion: negotiate(params.Revision),
		Capabilities:    capabilities(),
		Instructions:    s.instructions,
		ServerInfo:      s.implementation(),
	})
}

func (s *Server) listTools(encoded json.RawMessage, meta requestMeta) (json.RawMessage, error) {
	var params struct {
		Cursor string `json:"cursor"`
	}
	if encoded != nil && json.Unmarshal(encoded, &params) != nil || params.Cursor != "" {
		return nil, &stdio.Error{Code: jsonrpc.CodeInvalidParams, Message: `invalid params: tools/list has one page, and takes no "cursor"`}
	}
	list := struct {
		*sessionlessResult
		mcp.Cacheable
		Tools []*mcp.Tool `json:"tools"`
	}{sessionlessResult: s.resultFor(meta), Cacheable: mcp.Cacheable{CacheScope: "public"}}

	snapshot, _ := s.App.Refresh() // The six are the same with an invalid config.
	readOnly := snapshot.Config.ReadOnlyPrompts
	s.promisedReadOnly.Store(readOnly)
	for _, t := range s.tools {
		list.Tools = append(list.Tools, t.describe(readOnly))
	}
	return tool.Marshal(list)
}

func (s *Server) implementation() *mcp.Implementation {
	return &mcp.Implementation{Name: "mcp-serve", Version: s.App.Version}
}

func capabilities() *mcp.ServerCapabilities {
	return &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
}
