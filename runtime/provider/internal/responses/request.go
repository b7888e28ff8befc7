// Package responses speaks OpenAI's Responses API without its server-side
// state: nothing is stored, and each request carries the whole conversation.
package responses

import (
	"encoding/json"
	"net/http"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/wire"
)

// API is a [wire.API].
type API struct{}

type body struct {
	Model        string `json:"model"`
	Stream       bool   `json:"stream"`
	Store        bool   `json:"store"`
	Tools        []tool `json:"tools,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	// Input holds the item types below, and reasoning as it came. Those types
	// have no item id, because the server would try to look one up.
	Input []any `json:"input"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is always sent as false. The API's default is true, which would
	// make every argument required.
	Strict bool `json:"strict"`
}

type message struct {
	Type    string     `json:"type"`
	Role    model.Role `json:"role"`
	Content any        `json:"content"`
	Phase   string     `json:"phase,omitempty"`
}

type functionCall struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type functionOutput struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output any    `json:"output"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

// Route implements [wire.API].
func (API) Route() wire.Route { return wire.Route{Path: "/responses", VersionInBase: true} }

// SetHeaders implements [wire.API].
func (API) SetHeaders(header http.Header, key string) { wire.SetBearer(header, key) }

// Body implements [wire.API].
func (API) Body(req *wire.Request) any {
	if req.MaxOutputTokens > 0 {
		req.Options.Default("max_output_tokens", req.MaxOutputTokens)
	}
	if !req.Quirks.Has(wire.NoEncryptedReasoning) {
		req.Options.Default("include", []string{"reasoning.encrypted_content"})
	}
	if req.NoCalls {
		req.Options.Default("tool_choice", "none")
	}
	if req.Effort != "" {
		req.Options.DefaultWithin("reasoning", "effort", req.Effort)
	}
	b := body{Model: req.Model, Stream: !req.Quirks.Has(wire.NoStreaming), Instructions: req.System}
	for _, t := range req.Tools {
		b.Tools = append(b.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: t.Schema})
	}
	for _, m := range req.Messages {
		if m.Role == model.User {
			b.Input = append(b.Input, message{Type: "message", Role: m.Role, Content: inputContent(m.Text, m.Images)})
			continue
		}
		for _, part := range m.Parts() {
			b.Input = append(b.Input, assistantItem(part))
		}
		for _, call := range m.Calls {
			output := inputContent(call.Result.Text, call.Result.Images)
			b.Input = append(b.Input, functionOutput{Type: "function_call_output", CallID: call.ID, Output: output})
		}
	}
	return b
}

func assistantItem(part wire.Part) any {
	switch {
	case part.Reasoning != nil:
		return part.Reasoning
	case part.Call != nil:
		return functionCall{Type: "function_call", CallID: part.Call.ID, Name: part.Call.Name, Arguments: string(part.Call.Arguments)}
	}
	return message{Type: "message", Role: model.Assistant, Content: strings.TrimPrefix(part.Text, betweenMessages), Phase: part.Phase}
}

// inputContent returns a string if it can, which every server takes.
func inputContent(text string, images []model.Image) any {
	if len(images) == 0 {
		return text
	}
	parts := []inputPart{{Type: "input_text", Text: text}}
	for _, image := range images {
		parts = append(parts, inputPart{Type: "input_image", ImageURL: wire.DataURL(image), Detail: "auto"})
	}
	return parts
}
