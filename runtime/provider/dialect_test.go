package provider

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
)

// A dialect is how a well-behaved server of one API says each thing.
type dialect struct {
	api  API
	path string

	begin string
	text  func(text string) string
	call  func(index int, id, name, arguments string) string
	// These report [reported] as the usage.
	end, endTruncated, endFiltered string
	// noise is events that change nothing.
	noise string
	// overloaded and invalid are errors after status 200.
	overloaded, invalid string
	// whole is the text "hi", a call of find and the usage, as plain JSON.
	whole string
	// thought is reasoning and a call; replayed is what must go back, in order.
	thought  string
	replayed []string
}

func reported() model.Usage {
	return model.Usage{Input: 10, Cached: 4, CacheWrite: 1, Output: 3, Reasoning: 2}
}

func (d dialect) answer(text string) string { return d.begin + d.text(text) + d.end }

func dialects() []dialect { return []dialect{chatDialect(), responsesDialect(), anthropicDialect()} }

func data(format string, args ...any) string { return "data: " + fmt.Sprintf(format, args...) + "\n\n" }

func event(kind, fields string, args ...any) string {
	return "event: " + kind + "\n" + data(`{"type":"`+kind+`"`+fields+`}`, args...)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func chatDelta(delta string) string { return data(`{"choices":[{"index":0,"delta":%s}]}`, delta) }

func chatDialect() dialect {
	const usage = `"usage":{"prompt_tokens":10,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":4,"cache_write_tokens":1},` +
		`"completion_tokens_details":{"reasoning_tokens":2}}`
	end := func(reason string) string {
		return data(`{"choices":[{"delta":{},"finish_reason":%q}]}`, reason) + data(`{"choices":[],%s}`, usage) + data("[DONE]")
	}
	return dialect{
		api: OpenAI, path: "/chat/completions",
		begin: chatDelta(`{"role":"assistant","content":null}`),
		text:  func(text string) string { return chatDelta(`{"content":` + quote(text) + `}`) },
		call: func(index int, id, name, arguments string) string {
			half := len(arguments) / 2
			return chatDelta(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%q,"function":{"name":%q,"arguments":%q}}]}`, index, id, name, arguments[:half])) +
				chatDelta(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%q}}]}`, index, arguments[half:]))
		},
		end: end("stop"), endTruncated: end("length"), endFiltered: end("content_filter"),
		noise:      data(`{"choices":[]}`) + data(`{"choices":[{"index":0}],"usage":null,"error":null}`),
		overloaded: data(`{"error":{"code":502,"message":"try later"},"choices":[{"delta":{},"finish_reason":"error"}]}`),
		invalid:    data(`{"error":{"type":"invalid_request_error","message":"no"}}`),
		whole: `{"choices":[{"finish_reason":"tool_calls","message":{"content":"hi",
			"tool_calls":[{"id":"a","function":{"name":"find","arguments":"{\"q\":1}"}}]}}],` + usage + `}`,
		thought: chatDelta(`{"reasoning_content":"SECRET ","reasoning_details":[{"type":"reasoning.text","index":0,"text":"SECRET "}]}`) +
			chatDelta(`{"reasoning_content":"plan","reasoning_details":[{"type":"reasoning.text","index":0,"text":"plan","signature":"SIG"}]}`) +
			chatDelta(`{"reasoning_details":[{"type":"reasoning.encrypted","data":"SEALED"}],"content":"hi"}`) +
			chatDelta(`{"tool_calls":[{"id":"a","function":{"name":"find","arguments":"{}"},"extra_content":{"google":{"thought_signature":"SIG"}}}]}`),
		replayed: []string{
			`"extra_content":{"google":{"thought_signature":"SIG"}}`,
			`"reasoning_content":"SECRET plan"`,
			`"reasoning_details":[{"index":0,"signature":"SIG","text":"SECRET plan","type":"reasoning.text"},{"data":"SEALED","type":"reasoning.encrypted"}]`,
		},
	}
}

func responsesDialect() dialect {
	const (
		usage = `"usage":{"input_tokens":10,"output_tokens":3,"input_tokens_details":{"cached_tokens":4,"cache_write_tokens":1},` +
			`"output_tokens_details":{"reasoning_tokens":2}}`
		reasoning = `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"SECRET"}],"encrypted_content":"SEALED"}`
	)
	incomplete := func(reason string) string {
		return event("response.incomplete", `,"response":{"status":"incomplete","incomplete_details":{"reason":%q},%s}`, reason, usage)
	}
	done := func(item string) string { return event("response.output_item.done", `,"item":%s`, item) }
	return dialect{
		api: OpenAIResponses, path: "/responses",
		begin: event("response.created", `,"response":{"status":"in_progress","error":null,"usage":null}`),
		text:  func(text string) string { return event("response.output_text.delta", `,"delta":%s`, quote(text)) },
		call: func(index int, id, name, arguments string) string {
			half := len(arguments) / 2
			return event("response.output_item.added", `,"output_index":%d,"item":{"type":"function_call","call_id":%q,"name":%q,"arguments":""}`, index, id, name) +
				event("response.function_call_arguments.delta", `,"output_index":%d,"delta":%q`, index, arguments[:half]) +
				event("response.function_call_arguments.delta", `,"output_index":%d,"delta":%q`, index, arguments[half:])
		},
		end:          event("response.completed", `,"response":{"status":"completed","output":[],%s}`, usage),
		endTruncated: incomplete("max_output_tokens"), endFiltered: incomplete("content_filter"),
		noise:      event("response.reasoning_summary_text.delta", `,"delta":"hmm"`) + event("response.new_thing", `,"delta":{"a":1}`),
		overloaded: event("response.failed", `,"response":{"status":"failed","error":{"code":"server_error","message":"try later"}}`),
		invalid:    event("error", `,"code":"invalid_prompt","message":"no"`),
		whole: `{"status":"completed","error":null,"output":[{"type":"message","content":[{"type":"output_text","text":"hi"}]},
			{"type":"function_call","call_id":"a","name":"find","arguments":"{\"q\":1}"}],` + usage + `}`,
		thought: done(reasoning) + done(`{"type":"reasoning","id":"rs_only_a_reference","summary":[]}`) +
			done(`{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"hi"}]}`) +
			done(`{"type":"function_call","id":"fc_1","call_id":"a","name":"find","arguments":"{}"}`),
		replayed: []string{reasoning + `,{"type":"message","role":"assistant","content":"hi","phase":"commentary"},{"type":"function_call","call_id":"a"`},
	}
}

func anthropicDialect() dialect {
	end := func(reason string) string {
		return event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":3,"output_tokens_details":{"thinking_tokens":2}}`, reason) +
			event("message_stop", "")
	}
	start := func(index int, block string) string {
		return event("content_block_start", `,"index":%d,"content_block":%s`, index, block)
	}
	delta := func(index int, kind, field, value string) string {
		return event("content_block_delta", `,"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, field, quote(value))
	}
	const usage = `"usage":{"input_tokens":5,"cache_creation_input_tokens":1,"cache_read_input_tokens":4,"output_tokens":%s}`
	return dialect{
		api: Anthropic, path: "/messages",
		begin: event("message_start", `,"message":{`+usage+`}`, "1"),
		text:  func(text string) string { return delta(0, "text_delta", "text", text) },
		call: func(index int, id, name, arguments string) string {
			half := len(arguments) / 2
			return start(index, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, name)) +
				delta(index, "input_json_delta", "partial_json", arguments[:half]) +
				delta(index, "input_json_delta", "partial_json", arguments[half:]) +
				event("content_block_stop", `,"index":%d`, index)
		},
		end: end("end_turn"), endTruncated: end("max_tokens"), endFiltered: end("refusal"),
		noise:      event("ping", "") + event("new_thing", `,"index":7`),
		overloaded: event("error", `,"error":{"type":"overloaded_error","message":"try later"}`),
		invalid:    event("error", `,"error":{"type":"invalid_request_error","message":"no"}`),
		whole: `{"type":"message","stop_reason":"tool_use","content":[{"type":"text","text":"hi"},
			{"type":"tool_use","id":"a","name":"find","input":{"q":1}}],` + fmt.Sprintf(usage, `3,"output_tokens_details":{"thinking_tokens":2}`) + `}`,
		thought: start(0, `{"type":"thinking","thinking":""}`) + delta(0, "thinking_delta", "thinking", "SECRET ") +
			delta(0, "thinking_delta", "thinking", "plan") + delta(0, "signature_delta", "signature", "SIG") +
			start(1, `{"type":"text","text":""}`) + delta(1, "text_delta", "text", "hi") +
			start(2, `{"type":"thinking","thinking":""}`) + delta(2, "signature_delta", "signature", "SIG2") +
			start(3, `{"type":"redacted_thinking","data":"SEALED"}`) +
			start(4, `{"type":"tool_use","id":"a","name":"find","input":{}}`),
		replayed: []string{`[{"type":"thinking","thinking":"SECRET plan","signature":"SIG"},{"type":"text","text":"hi"},` +
			`{"type":"thinking","thinking":"","signature":"SIG2"},{"type":"redacted_thinking","data":"SEALED"},{"type":"tool_use"`},
	}
}

func user(text string) model.Message      { return model.Message{Role: model.User, Text: text} }
func assistant(text string) model.Message { return model.Message{Role: model.Assistant, Text: text} }

func step(calls ...model.Call) model.Message {
	return model.Message{Role: model.Assistant, Calls: calls}
}

func call(id, name, result string, images ...model.Image) model.Call {
	return model.Call{ID: id, Name: name, Arguments: json.RawMessage(`{"q":1}`), Result: model.Result{Text: result, Images: images}}
}

func said(reply model.Reply) model.Message {
	return model.Message{Role: model.Assistant, Text: reply.Text, Calls: reply.Calls, Replay: reply.Replay}
}

func png() model.Image { return model.Image{MediaType: "image/png", Data: []byte("PNG")} }

func conversation(messages ...model.Message) model.Request {
	return model.Request{
		System:   "Be brief.",
		Meter:    noMeter{},
		Messages: messages,
		Tools:    []model.Tool{{Name: "find", Description: "Finds.", Schema: json.RawMessage(`{"type":"object","properties":{}}`)}},
	}
}

func hello() model.Request { return conversation(user("hello")) }

func closing() model.Request {
	req := hello()
	req.NoCalls = true
	return req
}

// describe leaves out the ids, which may be made up.
func describe(calls []model.Call) string {
	var words []string
	for _, c := range calls {
		if words = append(words, c.Name+string(c.Arguments)); c.Malformed {
			words = append(words, "malformed")
		}
	}
	return strings.Join(words, " ")
}

func dialectOf(api API) dialect { return dialects()[slices.Index(APIs(), api)] }
