package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// anthropic is Anthropic's Messages API.
type anthropic struct{}

type anthropicRequest struct {
	Model     string  `json:"model"`
	Stream    bool    `json:"stream"`
	MaxTokens int     `json:"max_tokens"`
	System    content `json:"system"`
	Messages  []struct {
		Role    Role    `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	ToolChoice   json.RawMessage `json:"tool_choice"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config"`
}

func (anthropic) parse(req *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	switch {
	case !body.Stream:
		return errNotStreaming
	case body.MaxTokens <= 0:
		return errors.New("max_tokens is required")
	case req.Header.Get("anthropic-version") == "":
		return errors.New("the anthropic-version header is required")
	case strings.Count(string(req.Body), `"cache_control":`) > 4:
		return errors.New("there are more than four cache breakpoints")
	}
	system, err := body.System.message("system", "text", noImages)
	if err != nil {
		return err
	}
	req.Model, req.System, req.Effort = body.Model, system.Text, body.OutputConfig.Effort
	for _, tool := range body.Tools {
		req.declare(Tool{Name: tool.Name, Description: tool.Description, Schema: string(tool.InputSchema)}, body.ToolChoice)
	}
	callIDs := map[string]bool{}
	for _, m := range body.Messages {
		if err := addBlocks(req, m.Role, m.Content, callIDs); err != nil {
			return err
		}
	}
	return nil
}

// addBlocks adds one message, whose leading results become messages of their own.
func addBlocks(req *Request, role Role, blocks content, callIDs map[string]bool) error {
	var rest content
	var calls []Call
	results := 0
	for _, block := range blocks {
		switch {
		case block.Type == "tool_result" && role == User && len(rest) == 0:
			result, err := block.Content.message(ToolResult, "text", "image")
			if err != nil {
				return err
			}
			result.CallID = block.ToolUseID
			req.add(result)
			results++
		case block.Type == "tool_use" && role == Assistant:
			if callIDs[block.ID] || !isIdentifier(block.ID) {
				return fmt.Errorf("the tool_use id %q is invalid or repeated", block.ID)
			}
			callIDs[block.ID] = true
			calls = append(calls, Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case block.Type == "thinking" && block.Signature != "":
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			return errors.New("a text block is empty")
		default:
			rest = append(rest, block)
		}
	}
	if results > 0 && len(rest) == 0 {
		return nil
	}
	m, err := rest.message(role, "text", "image")
	m.Calls = calls
	req.add(m)
	return err
}

func (anthropic) render(req *Request, reply Reply) (head, tail []string) {
	index := 0
	start := func(block string) string {
		return event("content_block_start", `"index":%d,"content_block":%s`, index, block)
	}
	deltas := func(kind, field, text string) (events []string) {
		for _, piece := range halves(text) {
			events = append(events, event("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, field, quote(piece)))
		}
		return events
	}
	stop := func() string {
		index++
		return event("content_block_stop", `"index":%d`, index-1)
	}
	head = append(head, event("message_start",
		`"message":{"id":"msg_1","type":"message","role":"assistant","content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, req.Tokens()))
	if reply.Reasoning != "" {
		head = append(head, start(`{"type":"thinking","thinking":"","signature":""}`))
		head = append(head, deltas("thinking_delta", "thinking", reply.Reasoning)...)
		head = append(head, event("content_block_delta", `"index":%d,"delta":{"type":"signature_delta","signature":"signed"}`, index))
		head = append(head, stop())
	}
	if reply.Text != "" {
		head = append(head, start(`{"type":"text","text":""}`))
		head = append(head, deltas("text_delta", "text", reply.Text)...)
		tail = append(tail, stop())
	}
	reason := "end_turn"
	for _, call := range reply.Calls {
		reason = "tool_use"
		tail = append(tail, start(fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, quote(call.ID), quote(call.Name))))
		tail = append(tail, deltas("input_json_delta", "partial_json", call.Arguments)...)
		tail = append(tail, stop())
	}
	if reply.Truncated {
		reason = "max_tokens"
	}
	if reply.Filtered || reply.Refused {
		reason = "refusal"
	}
	return head, append(tail,
		event("message_delta", `"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, reason, reply.outputTokens()),
		"event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n")
}

func (anthropic) failure(message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"message":%s}}`, quote(message))
}

func (anthropic) overflow(limit, requested int) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: %d tokens > %d maximum"}}`,
		requested, limit)
}
