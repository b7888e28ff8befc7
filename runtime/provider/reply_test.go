package provider

import (
	"strings"
	"testing"

	"openprogram.internal/runtime/model"
)

func TestUntidyStreamsGiveTheSameAnswer(t *testing.T) {
	eachAPI(t, func(t *testing.T, d dialect) {
		const text = "naïve 咖啡"
		clean := d.begin + d.text("naïve ") + d.text("咖啡") + d.end
		var bytes []string
		for i := range len(clean) {
			bytes = append(bytes, clean[i:i+1])
		}
		large := strings.Repeat("a, ", 1<<20/3)
		for _, tt := range []struct {
			name   string
			pieces []string
			want   string
		}{
			{"clean", []string{clean}, text},
			{"comments", []string{": hi\n\n", strings.ReplaceAll(clean, "data:", ": keep-alive\ndata:")}, text},
			{"CRLF", []string{strings.ReplaceAll(clean, "\n", "\r\n")}, text},
			{"no space", []string{strings.ReplaceAll(clean, "data: ", "data:")}, text},
			{"BOM", []string{"\uFEFF" + clean}, text},
			{"no last blank line", []string{strings.TrimSpace(clean)}, text},
			{"a byte at a time", bytes, text},
			{"events with nothing in them", []string{d.noise, d.begin, d.noise, d.text(text), d.noise, d.end}, text},
			{"a 1 MB event", []string{d.answer(large)}, large},
			{"a proper finish with no text", []string{d.begin, d.end}, ""},
		} {
			run(t, tt.name, d.api, func(t *testing.T, s *server) {
				reply, err := s.will(send(tt.pieces...)).ask()
				wantText(t, reply, err, tt.want)
				if s.usage() != reported() || reply.Truncated || reply.Replay != nil {
					t.Errorf("usage %+v, truncated %v, replay %s", s.usage(), reply.Truncated, reply.Replay)
				}
				s.wantRequests(1)
			})
		}
	})
}

func TestPlainJSONIsAccepted(t *testing.T) {
	eachAPI(t, func(t *testing.T, d dialect) {
		run(t, "after blank keep-alive lines", d.api, func(t *testing.T, s *server) {
			reply, err := s.will(sendAndHang("\n\n", d.whole)).ask()
			wantText(t, reply, err, "hi")
			if describe(reply.Calls) != `find{"q":1}` || s.usage() != reported() {
				t.Errorf("got %+v", reply)
			}
		})
	})
}

func checkCalls(t *testing.T, name string, d dialect, stream, want string) {
	run(t, name, d.api, func(t *testing.T, s *server) {
		reply, err := s.will(send(d.begin, stream)).ask()
		if got := describe(reply.Calls); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		seen := map[string]bool{"": true}
		for _, c := range reply.Calls {
			if seen[c.ID] {
				t.Errorf("id %q is empty or repeated", c.ID)
			}
			seen[c.ID] = true
		}
	})
}

// Each stream here ends as an answer would, not with the reason "tool calls".
func TestCalls(t *testing.T) {
	const one, two, both = `{"q":1}`, `{"q":{"r":"}"}}`, `find{"q":1} find{"q":{"r":"}"}}`
	eachAPI(t, func(t *testing.T, d dialect) {
		unindexed := strings.NewReplacer(`"index":0,`, "", `"output_index":0,`, "").Replace
		for _, tt := range []struct{ name, stream, want string }{
			{"two", d.call(0, "a", "find", one) + d.call(1, "b", "find", two) + d.end, both},
			{"no index", unindexed(d.call(0, "a", "find", one)+d.call(0, "b", "find", two)) + d.end, both},
			{"the same index", d.call(0, "a", "find", one) + d.call(0, "b", "find", two) + d.end, both},
			{"a huge index", d.call(1<<62, "a", "find", one) + d.call(-5, "b", "find", two) + d.end, both},
			{"no id", d.call(0, "", "find", one) + d.call(1, "", "find", two) + d.end, both},
			{"the same id", d.call(0, "a", "find", one) + d.call(1, "a", "find", two) + d.end, both},
			{"no id or index", unindexed(d.call(0, "", "find", one)+d.call(0, "", "find", two)) + d.end, both},
			{"no arguments", d.call(0, "a", "find", "") + d.call(0, "b", "find", "null") + d.end, `find{} find{}`},
			{"cut off", d.call(0, "a", "find", `{"query":"ab`) + d.end, `find{} malformed`},
			{"cut off before the arguments", d.call(0, "a", "find", "") + d.call(1, "b", "find", "") + d.endTruncated, `find{} find{} malformed`},
			{"not an object", d.call(0, "a", "find", `[1]`) + d.end, `find{} malformed`},
			{"a tool that was not offered", d.call(0, "a", "rm -rf", one) + d.end, `rm -rf{"q":1}`},
			{"two objects", d.call(0, "a", "find", one+"\n"+two) + d.end, both},
			{"the same object twice", d.call(0, "a", "find", one+one) + d.end, `find{"q":1}`},
			{"an object and rubbish", d.call(0, "a", "find", one+`{"q"`) + d.end, `find{} malformed`},
			{"pieces that repeat the earlier ones", d.call(0, "a", "find", `{"q":1 `+`{"q":1 }`) + d.end, `find{"q":1}`},
			{"encoded twice", d.call(0, "a", "find", quote(one)) + d.end, `find{"q":1}`},
			{"a string", d.call(0, "a", "find", `"one"`) + d.end, `find{} malformed`},
			{"a name with call syntax", d.call(0, "a", "functions.find<|channel|>commentary", one) + d.end, `find{"q":1}`},
			{"no name", d.call(0, "a", "", one) + d.end, `unnamed{"q":1}`},
		} {
			checkCalls(t, tt.name, d, tt.stream, tt.want)
		}
	})
}

func TestChatCallPieces(t *testing.T) {
	d := chatDialect()
	piece := func(head, name, arguments string) string {
		return chatDelta(`{"tool_calls":[{` + head + `"function":{"name":` + quote(name) + `,"arguments":` + quote(arguments) + `}}]}`)
	}
	const a, b, first, second = `"id":"a",`, `"id":"b",`, `"index":0,`, `"index":1,`
	for _, tt := range []struct{ name, stream, want string }{
		{"interleaved by index", piece(first+a, "f", `{"x"`) + piece(second+b, "g", `{"y"`) + piece(first, "", `:1}`) + piece(second, "", `:2}`), `f{"x":1} g{"y":2}`},
		{"interleaved by id", piece(a, "f", `{"x"`) + piece(b, "g", `{"y"`) + piece(a, "", `:1}`) + piece(b, "", `:2}`), `f{"x":1} g{"y":2}`},
		{"id and name on every piece", piece(a, "f", `{"x":`) + piece(a, "f", `{}`) + piece(a, "f", `}`) + piece(a, "f", ""), `f{"x":{}}`},
		{"a new id on every piece", piece(first+a, "f", `{"x"`) + piece(first+b, "", `:1}`), `f{"x":1}`},
		{"the name in pieces", piece(first+a, "fi", "") + piece(first, "nd", "") + piece(first, "", `{}`), `find{}`},
		{"a placeholder first", piece(first+a, "f", `{}`) + piece(first, "", `{"x":1}`), `f{"x":1}`},
		{"repeated whole", piece(a, "f", `{"x"`) + piece("", "", `:1}`) + piece(a, "f", `{"x":1}`), `f{"x":1}`},
		{"twice at one index", piece(first+a, "f", `{"x":1}`) + piece(first, "", `{"x":1}`), `f{"x":1}`},
		{"twice at one index, named", piece(first+a, "f", `{"x":1}`) + piece(first, "f", `{"x":1}`), `f{"x":1}`},
		{"twice at one index, with a new id", piece(first+a, "f", `{"x":1}`) + piece(first+b, "", `{"x":1}`), `f{"x":1}`},
		{"each piece repeats all before it", piece(first+a, "f", `{"x"`) + piece(first, "", `{"x":"on`) + piece(first, "", `{"x":"one"}`), `f{"x":"one"}`},
		{"a piece that only seems to", piece(first+a, "f", `{"x":`) + piece(first, "", `{"x":1}`) + piece(first, "", `}`), `f{"x":{"x":1}}`},
		{"whole, with nothing to tell them apart", piece("", "f", `{}`) + piece("", "f", `{}`) + piece("", "g", `{}`), `f{} f{} g{}`},
		{"an object for arguments", chatDelta(`{"tool_calls":[{"function":{"name":"f","arguments":{"x":1}}}]}`), `f{"x":1}`},
		{"an empty piece", chatDelta(`{"tool_calls":[{"index":0}]}`), ``},
	} {
		checkCalls(t, tt.name, d, tt.stream+d.end, tt.want)
	}
}

func TestResponsesSayEverythingThreeTimes(t *testing.T) {
	d := responsesDialect()
	const (
		remark = `{"type":"message","id":"m1","content":[{"type":"output_text","text":"Looking."}]}`
		answer = `{"type":"message","id":"m2","content":[{"type":"output_text","text":"Done."}]}`
		find   = `{"type":"function_call","call_id":"a","name":"find","arguments":"{\"q\":1}"}`
	)
	deltas := d.text("Looking.") + d.text("Done.") + d.call(2, "a", "find", `{"q":1}`)
	var done string
	for _, item := range []string{remark, answer, find} {
		done += event("response.output_item.done", `,"item":%s`, item)
	}
	final := event("response.completed", `,"response":{"output":[%s,%s,%s]}`, remark, answer, find)
	for name, stream := range map[string]string{"all": deltas + done + final, "items": done + d.end, "final": final} {
		run(t, name, d.api, func(t *testing.T, s *server) {
			reply, err := s.will(send(stream)).ask()
			wantText(t, reply, err, "Looking.\n\nDone.")
			if got := describe(reply.Calls); got != `find{"q":1}` {
				t.Errorf("calls: %s", got)
			}
		})
	}
}

func TestOutputLimit(t *testing.T) {
	eachAPI(t, func(t *testing.T, d dialect) {
		run(t, "is reported", d.api, func(t *testing.T, s *server) {
			reply, err := s.will(send(d.begin, d.text("half"), d.endTruncated)).ask()
			if wantText(t, reply, err, "half"); !reply.Truncated {
				t.Error("not truncated")
			}
		})
	})
}

func TestOtherFormsOfText(t *testing.T) {
	chat := chatDialect()
	for _, tt := range []struct {
		name   string
		api    API
		stream string
	}{
		{"beside a refusal that is null", OpenAI, chatDelta(`{"content":"No.","refusal":null}`) + chatDelta(`{"refusal":""}`) + chat.end},
		{"an output part", OpenAIResponses, `{"output":[{"type":"message","content":[{"type":"output_text","text":"No."}]}]}`},
		{"content in parts", OpenAI, chatDelta(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"No."}]}`) + chat.end},
		{"a message after its deltas", OpenAI, chat.text("No.") + data(`{"choices":[{"message":{"content":"No."},"finish_reason":"stop"}]}`)},
		{"only the end marker", OpenAI, chat.text("No.") + data("[DONE]")},
	} {
		run(t, tt.name, tt.api, func(t *testing.T, s *server) {
			reply, err := s.will(send(tt.stream)).ask()
			if wantText(t, reply, err, "No."); reply.Refused {
				t.Error("it is marked as a refusal")
			}
		})
	}
}

func TestARefusalIsMarkedAndKeepsItsWords(t *testing.T) {
	chat, responses := chatDialect(), responsesDialect()
	const part = `"content":[{"type":"refusal","refusal":"No."}]`
	for _, tt := range []struct {
		name   string
		api    API
		stream string
	}{
		{"chat, in pieces", OpenAI, chatDelta(`{"refusal":"No"}`) + chatDelta(`{"refusal":"."}`) + chatDelta(`{}`) + chat.end},
		{"chat, whole", OpenAI, `{"choices":[{"message":{"content":null,"refusal":"No."}}]}`},
		{"chat, as a part", OpenAI, chatDelta(`{`+part+`}`) + chat.end},
		{"responses, in pieces", OpenAIResponses, event("response.refusal.delta", `,"delta":"No."`) + responses.end},
		{"responses, as an item", OpenAIResponses, event("response.output_item.done", `,"item":{"type":"message",%s}`, part) + responses.end},
		{"responses, whole", OpenAIResponses, `{"output":[{"type":"message",` + part + `}]}`},
	} {
		run(t, tt.name, tt.api, func(t *testing.T, s *server) {
			reply, err := s.will(send(tt.stream)).ask()
			if wantText(t, reply, err, "No."); !reply.Refused {
				t.Error("it is not marked")
			}
		})
	}
	eachAPI(t, func(t *testing.T, d dialect) {
		run(t, "when a safety system stops the reply", d.api, func(t *testing.T, s *server) {
			reply, err := s.will(send(d.begin, d.text("No."), d.endFiltered)).ask()
			if wantFault(t, err, model.Withheld); reply.Text != "No." {
				t.Errorf("got %+v", reply)
			}
			s.wantRequests(1)
		})
	})
	run(t, "when it quotes a call", OpenAI, func(t *testing.T, s *server) {
		reply, err := s.will(send(chatDelta(`{"refusal":`+quote(writtenCall)+`}`), chat.end)).ask()
		wantText(t, reply, err, writtenCall)
		s.wantRequests(1)
	})
}

func TestThinkingCountsAsOutput(t *testing.T) {
	run(t, "only in the total", OpenAI, func(t *testing.T, s *server) {
		_, err := s.will(send(`{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":10,"completion_tokens":3,"total_tokens":73}}`)).ask()
		if err != nil || s.usage() != (model.Usage{Input: 10, Output: 63, Reasoning: 60}) {
			t.Errorf("got %+v, %v", s.usage(), err)
		}
	})
}
