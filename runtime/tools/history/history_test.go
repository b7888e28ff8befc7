package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// conversation stores session "s", with a step behind each message.
func conversation(t *testing.T, title string, texts ...string) *sessions.Store {
	store := sessions.New(t.TempDir())
	t.Cleanup(func() { store.Close() })
	turn, err := store.StartTurn(t.Context(), sessions.Session{ID: "s", Title: title}, sessions.Message{Text: texts[0]})
	if err != nil {
		t.Fatal(err)
	}
	defer turn.Close()
	for _, text := range texts[1:] {
		for _, kind := range []sessions.Kind{sessions.Step, sessions.Answer} {
			if _, err := turn.Append(t.Context(), sessions.Message{Kind: kind, Text: text}); err != nil {
				t.Fatal(err)
			}
		}
	}
	return store
}

// run returns what the caller would see.
func run(t *testing.T, x *tool.Tool, arguments string) string {
	t.Helper()
	result, err := x.Run(t.Context(), &tool.Call{Arguments: []byte(arguments)})
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return string(failure.Code())
	}
	if err := errors.Join(err, x.Schema.Err()); err != nil {
		t.Fatal(err)
	}
	if size := len(result[0].Text); size > tool.MaxText {
		t.Errorf("the result has %d bytes", size)
	}
	return result[0].Text
}

func TestShapes(t *testing.T) {
	store := conversation(t, "", "Which port?", "Port 80")
	const (
		prompt = `{"id":"msg_1","role":"user","content":"Which port?","timestamp":T}`
		answer = `{"id":"msg_3","role":"assistant","content":"Port 80","timestamp":T}`
	)
	for _, test := range []struct {
		tool            *tool.Tool
		arguments, want string
	}{
		{search(store.All(), tool.MaxText), `{"query":"80"}`, `[{"session_id":"s","title":"Which port?","message_id":"msg_3","snippet":"Port 80"}]`},
		{search(store.All(), tool.MaxText), `{"query":"NEAR("}`, `[]`},
		{read(store.All(), Pager{}), `{"session_id":"s","limit":2}`, `{"messages":[` + prompt + `,` + answer + `],"more":false}`},
		{read(store.All(), Pager{}), `{"session_id":"s","limit":1}`, `{"messages":[` + answer + `],"more":true}`},
		{read(store.All(), Pager{}), `{"session_id":"s","before":"msg_1"}`, `{"messages":[],"more":false}`},
		{read(store.All(), Pager{}), `{"session_id":"s","before":"msg_9"}`, "NOT_FOUND"},
		{read(store.All(), Pager{}), `{"session_id":"other"}`, "NOT_FOUND"},
	} {
		if got := regexp.MustCompile(`\d+\.\d{6}`).ReplaceAllString(run(t, test.tool, test.arguments), "T"); got != test.want {
			t.Errorf("%s:\ngot  %s\nwant %s", test.arguments, got, test.want)
		}
	}
	if entriesOf(nil) == nil {
		t.Error("an empty transcript would be null")
	}
}

func TestPagingReachesEveryMessage(t *testing.T) {
	huge, half := strings.Repeat("\x01é", 50_000), strings.Repeat("h", 25_000)
	store := conversation(t, "", "first", huge, half, half, "last")
	var got []string
	for before, more := "", true; more; {
		var p struct {
			Messages []struct{ ID, Content string }
			More     bool
		}
		text := run(t, read(store.All(), Pager{}), fmt.Sprintf(`{"session_id":"s","before":%q}`, before))
		if err := json.Unmarshal([]byte(text), &p); err != nil || len(p.Messages) == 0 {
			t.Fatalf("got %.80s, %v", text, err)
		}
		for _, m := range slices.Backward(p.Messages) {
			if kept, cut := strings.CutSuffix(m.Content, Pager{}.marker("", "")(0)); cut && len(kept) > 10_000 && strings.HasPrefix(huge, kept) {
				m.Content = "cut"
			}
			got, before = append(got, m.Content), m.ID
		}
		more = p.More
	}
	if want := []string{"last", half, half, "cut", "first"}; !slices.Equal(got, want) {
		t.Errorf("got %.10q, want %.10q", got, want)
	}
}

func TestSearchKeepsEveryHitWithinTheLimit(t *testing.T) {
	store := conversation(t, strings.Repeat("t", 1000), slices.Repeat([]string{"tea" + strings.Repeat("\x01", 300)}, maxHits+1)...)
	var hits []hit
	if err := json.Unmarshal([]byte(run(t, search(store.All(), tool.MaxText), `{"query":"tea","limit":500}`)), &hits); err != nil || len(hits) != maxHits {
		t.Fatalf("got %d hits, %v", len(hits), err)
	}
	if !strings.HasPrefix(hits[0].Snippet, "tea") || !strings.HasSuffix(hits[0].Snippet, snippetMarker) {
		t.Errorf("got %q", hits[0].Snippet)
	}
}
