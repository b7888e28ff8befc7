package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// responses is OpenAI's Responses API, used statelessly.
type responses struct{}

type responsesRequest struct {
	Model        string          `json:"model"`
	Stream       bool            `json:"stream"`
	Instructions string          `json:"instructions"`
	Input        []responsesItem `json:"input"`
	Tools        []function      `json:"tools"`
	ToolChoice   json.RawMessage `json:"tool_choice"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
}

type responsesItem struct {
	Type             string  `json:"type"`
	Role             Role    `json:"role"`
	Content          content `json:"content"`
	CallID           string  `json:"call_id"`
	Name             string  `json:"name"`
	Arguments        string  `json:"arguments"`
	Output           content `json:"output"`
	EncryptedContent string  `json:"encrypted_content"`
}

func (responses) parse(req *Request) error {
	var body responsesRequest
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	if !body.Stream {
		return errNotStreaming
	}
	req.Model, req.System, req.Effort = body.Model, body.Instructions, body.Reasoning.Effort
	for _, tool := range body.Tools {
		if tool.Tools == nil {
			req.declare(tool.tool(), body.ToolChoice)
		}
		for _, member := range tool.Tools {
			offered := member.tool()
			offered.Namespace = tool.Name
			req.declare(offered, body.ToolChoice)
		}
	}
	for _, item := range body.Input {
		if err := item.addTo(req); err != nil {
			return err
		}
	}
	return nil
}

func (item responsesItem) addTo(req *Request) error {
	var m Message
	var err error
	switch {
	case item.Type == "reasoning":
		if item.EncryptedContent == "" {
			return errors.New("a reasoning item has lost its encrypted content")
		}
		return nil
	case item.Type == "function_call":
		if len(req.Messages) == 0 || req.Last().Role != Assistant {
			req.add(Message{Role: Assistant})
		}
		last := &req.Messages[len(req.Messages)-1]
		last.Calls = append(last.Calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		return nil
	case item.Type == "function_call_output":
		m, err = item.Output.message(ToolResult, "input_text", "input_image")
		m.CallID = item.CallID
	case item.Role == Assistant:
		m, err = item.Content.message(Assistant, "output_text", noImages)
	default:
		m, err = item.Content.message(item.Role, "input_text", "input_image")
	}
	if isSystem(m.Role) && len(req.Messages) == 0 {
		req.System += m.Text
	} else {
		req.add(m)
	}
	return err
}

func (responses) render(req *Request, reply Reply) (head, tail []string) {
	var output []string
	added := func(item string) string {
		return event("response.output_item.added", `"output_index":%d,"item":%s`, len(output), item)
	}
	done := func(item string) string {
		output = append(output, item)
		return event("response.output_item.done", `"output_index":%d,"item":%s`, len(output)-1, item)
	}
	head = append(head, event("response.created", `"response":{"id":"resp_1","status":"in_progress","output":[]}`))
	if reply.Reasoning != "" {
		item := fmt.Sprintf(`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":%s}`, quote(reply.Reasoning))
		head = append(head, added(`{"type":"reasoning","id":"rs_1","summary":[]}`))
		head = append(head, done(item))
	}
	if reply.Text != "" {
		const message = `{"type":"message","id":"msg_1","role":"assistant","status":%q,"content":[%s]}`
		kind, part := "output_text", `{"type":"output_text","text":%s,"annotations":[]}`
		if reply.Refused {
			kind, part = "refusal", `{"type":"refusal","refusal":%s}`
		}
		head = append(head, added(fmt.Sprintf(message, "in_progress", "")))
		for _, piece := range halves(reply.Text) {
			head = append(head, event("response."+kind+".delta",
				`"item_id":"msg_1","output_index":%d,"content_index":0,"delta":%s`, len(output), quote(piece)))
		}
		tail = append(tail, done(fmt.Sprintf(message, "completed", fmt.Sprintf(part, quote(reply.Text)))))
	}
	for _, call := range reply.Calls {
		const item = `{"type":"function_call","id":%s,"call_id":%s,"name":%s,"arguments":%s}`
		id, name := quote("fc_"+call.ID), quote(call.Name)
		if call.Namespace != "" {
			name += `,"namespace":` + quote(call.Namespace)
		}
		tail = append(tail, added(fmt.Sprintf(item, id, quote(call.ID), name, `""`)))
		for _, piece := range halves(call.Arguments) {
			tail = append(tail, event("response.function_call_arguments.delta",
				`"item_id":%s,"output_index":%d,"delta":%s`, id, len(output), quote(piece)))
		}
		tail = append(tail, done(fmt.Sprintf(item, id, quote(call.ID), name, quote(call.Arguments))))
	}
	status, details := "completed", "null"
	if reply.Truncated {
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	if reply.Filtered {
		status, details = "incomplete", `{"reason":"content_filter"}`
	}
	return head, append(tail, event("response."+status,
		`"response":{"id":"resp_1","status":%q,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		status, details, strings.Join(output, ","), req.Tokens(), reply.outputTokens(), req.Tokens()+reply.outputTokens()))
}

func (responses) failure(message string) string { return chat{}.failure(message) }

// overflow gives no figures, as this API does not.
func (responses) overflow(int, int) string {
	return `{"error":{"message":"Your input exceeds the context window of this model.",` +
		`"type":"invalid_request_error","param":"input","code":"context_length_exceeded"}}`
}
