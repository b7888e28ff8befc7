package provider

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/redact"
)

func FuzzChat(f *testing.F)      { fuzz(f, chatDialect()) }
func FuzzResponses(f *testing.F) { fuzz(f, responsesDialect()) }
func FuzzAnthropic(f *testing.F) { fuzz(f, anthropicDialect()) }

// A canned transport gives every request the same response.
type canned string

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}

func cannedClient(tb testing.TB, api API, response string) model.Client {
	client, err := newClient(Config{API: api, BaseURL: "http://model.test"}, Model{Name: "m"}, redact.Secrets{})
	if err != nil {
		tb.Fatal(err)
	}
	client.Transport = canned(response)
	return client
}

// fuzz checks that any response is either an error, or a reply that keeps the
// promises of package model and can be sent back.
func fuzz(f *testing.F, d dialect) {
	for _, seed := range []string{
		d.answer("hi"), d.whole, d.begin + d.noise + d.thought + d.end, d.begin + d.overloaded, d.invalid, d.endFiltered,
		d.call(0, "a", "find", `{"q":1}`) + d.call(0, "", "a.b", `{"q":"`) + d.endTruncated,
		": hi\r\n\r\ndata:{\r\ndata:}\r\n\r\nerror: {\"code\":\"\\u0034\\/\"}\n\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, response string) {
		synctest.Test(t, func(t *testing.T) {
			client := cannedClient(t, d.api, response)
			reply, err := client.Complete(t.Context(), hello())
			if err != nil {
				if _, ok := errors.AsType[*model.Error](err); !ok || reply.Calls != nil {
					t.Fatalf("got %+v, %#v", reply, err)
				}
				return
			}
			if !utf8.ValidString(reply.Text) || reply.Replay != nil && !json.Valid(reply.Replay) {
				t.Errorf("text %q, replay %s", reply.Text, reply.Replay)
			}
			seen := map[string]bool{"": true}
			for _, c := range reply.Calls {
				if seen[c.ID] || !json.Valid(c.Arguments) || !utf8.Valid(c.Arguments) || c.Arguments[0] != '{' {
					t.Errorf("bad call %+v", c)
				}
				seen[c.ID] = true
			}
			if _, err := client.Complete(t.Context(), conversation(user("hello"), said(reply))); err != nil {
				t.Errorf("sending the reply back: %v", err)
			}
		})
	})
}
