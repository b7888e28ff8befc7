package fakemodel

import (
	"encoding/json"
	"fmt"
)

// chat is OpenAI's chat completions.
type chat struct{}

type chatRequest struct {
	Model    string `json:"model"`
	Stream   bool   `json:"stream"`
	Messages []struct {
		Role       Role    `json:"role"`
		Content    content `json:"content"`
		ToolCallID string  `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string `json:"id"`
			Function struct {
				Name      string `json:"name"`
				Arguments string `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
	} `json:"messages"`
	Tools []struct {
		Function function `json:"function"`
	} `json:"tools"`
	ToolChoice json.RawMessage `json:"tool_choice"`
	Effort     string          `json:"reasoning_effort"`
}

// A function is a tool in both OpenAI APIs.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	// Tools are set if this is a namespace.
	Tools []function `json:"tools"`
}

func (f function) tool() Tool {
	return Tool{Name: f.Name, Description: f.Description, Schema: string(f.Parameters)}
}

func (chat) parse(req *Request) error {
	var body chatRequest
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	if !body.Stream {
		return errNotStreaming
	}
	req.Model, req.Effort = body.Model, body.Effort
	for _, tool := range body.Tools {
		req.declare(tool.Function.tool(), body.ToolChoice)
	}
	for i, wire := range body.Messages {
		imageType := noImages
		if wire.Role == User {
			imageType = "image_url"
		}
		m, err := wire.Content.message(wire.Role, "text", imageType)
		if err != nil {
			return err
		}
		if i == 0 && isSystem(wire.Role) {
			req.System = m.Text
			continue
		}
		m.CallID = wire.ToolCallID
		for _, call := range wire.ToolCalls {
			m.Calls = append(m.Calls, Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		req.add(m)
	}
	return nil
}

func isSystem(role Role) bool { return role == "system" || role == "developer" }

func (chat) render(req *Request, reply Reply) (head, tail []string) {
	chunk := func(fields string) string {
		return `data: {"id":"chatcmpl-1","object":"chat.completion.chunk",` + fields + "}\n\n"
	}
	delta := func(fields string, args ...any) string {
		return chunk(`"choices":[{"index":0,"delta":{` + fmt.Sprintf(fields, args...) + `},"finish_reason":null}]`)
	}
	head = append(head, delta(`"role":"assistant","content":""`))
	for _, piece := range halves(reply.Reasoning) {
		head = append(head, delta(`"reasoning_content":%s`, quote(piece)))
	}
	field := "content"
	if reply.Refused {
		field = "refusal"
	}
	for _, piece := range halves(reply.Text) {
		head = append(head, delta(`%q:%s`, field, quote(piece)))
	}
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		tail = append(tail, delta(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`,
			i, quote(call.ID), quote(call.Name)))
		for _, piece := range halves(call.Arguments) {
			tail = append(tail, delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quote(piece)))
		}
	}
	if reply.Truncated {
		finish = "length"
	}
	if reply.Filtered {
		finish = "content_filter"
	}
	return head, append(tail,
		chunk(fmt.Sprintf(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, finish)),
		chunk(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}`, req.Tokens(), reply.outputTokens())),
		"data: [DONE]\n\n")
}

func (chat) failure(message string) string {
	return fmt.Sprintf(`{"error":{"message":%s,"param":null,"code":null}}`, quote(message))
}

func (chat) overflow(limit, requested int) string {
	return fmt.Sprintf(`{"error":{"message":"This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.",`+
		`"type":"invalid_request_error","param":"messages","code":"context_length_exceeded"}}`, limit, requested)
}
