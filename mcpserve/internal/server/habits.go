package server

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/runtime/tool"
)

// adapt applies the host's habits to the arguments of a fixed or runtime tool.
func (s *Server) adapt(schema *tool.Schema, arguments json.RawMessage) json.RawMessage {
	habits := s.App.Habits
	if name := habits.DropArgument; name != "" && !schema.Declares(name) {
		arguments = withoutField(arguments, name, func(json.RawMessage) bool { return true })
	}
	if habits.RepairArguments {
		arguments = schema.Repair(arguments)
	}
	return arguments
}

// withoutField removes an object's field if drop approves of its value.
func withoutField(object json.RawMessage, name string, drop func(value json.RawMessage) bool) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || fields[name] == nil || !drop(fields[name]) {
		return object
	}
	delete(fields, name)
	object, _ = json.Marshal(fields) // They were just decoded.
	return object
}

// present hides secrets in a result, and applies the host's habits to it.
func (s *Server) present(result tool.Result) *mcp.CallToolResult {
	for i := range result {
		// Stored text may be older than one of today's keys.
		result[i].Text = s.App.Secrets().Hide(result[i].Text)
	}
	habits := s.App.Habits
	if habits.MaxText > 0 {
		result = cutToFit(result, habits.MaxText)
	}
	out := new(mcp.CallToolResult)
	for _, block := range result {
		if block.MediaType != "" {
			out.Content = append(out.Content, &mcp.ImageContent{MIMEType: block.MediaType, Data: block.Image})
		} else {
			out.Content = append(out.Content, &mcp.TextContent{Text: block.Text})
		}
	}
	if texts := result.Texts(); habits.WrapJSON && len(texts) > 0 {
		out.StructuredContent = wrapJSON(strings.TrimSpace(texts[0]))
	}
	return out
}

// wrapJSON returns nil unless text is JSON but no object.
func wrapJSON(text string) any {
	if strings.HasPrefix(text, "{") {
		return nil
	}
	wrapped := struct {
		Result json.RawMessage `json:"result"`
	}{json.RawMessage(text)}
	// Even valid JSON may be too deep to encode, and the SDK would then not answer.
	if _, err := json.Marshal(&mcp.CallToolResult{StructuredContent: wrapped}); err != nil {
		return nil
	}
	return wrapped
}

// cutToFit is for the results of commands and upstreams. Built-in tools cut
// their own, since they know how to get the rest.
func cutToFit(result tool.Result, limit int) tool.Result {
	var (
		texts  []string
		images tool.Result
		size   int
	)
	for _, block := range result {
		if block.MediaType != "" {
			images = append(images, block)
		} else {
			texts, size = append(texts, block.Text), size+len(block.Text)
		}
	}
	if size <= limit {
		return result
	}
	text := strings.Join(texts, "\n")
	notice := fmt.Sprintf("cut: the result has %d bytes, and this host takes %d; for the rest, call the tool with arguments that ask for less", size, limit)
	if json.Valid([]byte(texts[0])) {
		return append(tool.Text(jsonExcerpt(text, notice, limit)), images...)
	}
	notice = "\n[" + notice + "]"
	return append(tool.Text(tool.Clip(text, limit-len(notice))+notice), images...)
}

// jsonExcerpt quotes the start of a JSON text in an object of at most limit
// bytes, because the start alone would not be valid.
func jsonExcerpt(text, notice string, limit int) string {
	for keep := limit; ; {
		excerpt, _ := tool.Marshal(struct { // Strings always marshal.
			Notice string `json:"notice"`
			Start  string `json:"start"`
		}{notice, tool.Clip(text, keep)})
		if len(excerpt) <= limit {
			return string(excerpt)
		}
		keep = keep * limit / len(excerpt)
	}
}
