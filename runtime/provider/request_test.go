package provider

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/model"
)

var update = flag.Bool("update", false, "rewrite the request bodies in testdata")

// awkward is a history with what one vendor or another rejects: blank text and
// results, repeated and foreign ids, odd names, and a prompt after results.
func awkward() model.Request {
	failed := call("functions.find:0", "docs.search", "[failed] NOT_FOUND")
	failed.Result.Failed = true
	blank := step(call("a", "find", ""), failed)
	blank.Text = "\n"
	return conversation(user("first"), blank, assistant("answer"), user("second"), step(call("a", "find", "a chart", png())), user("third"))
}

func TestRequestBodies(t *testing.T) {
	eachAPI(t, func(t *testing.T, d dialect) {
		run(t, "are as pinned", d.api, func(t *testing.T, s *server) {
			req := awkward()
			s.mustComplete(s.will(send(d.answer("hi"))).client(), req)
			var got bytes.Buffer
			if err := json.Indent(&got, []byte(s.lastBody()+"\n"), "", "  "); err != nil {
				t.Fatal(err)
			}
			file := "testdata/" + string(d.api) + ".json"
			if *update {
				if err := os.WriteFile(file, got.Bytes(), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(file); err != nil || got.String() != string(want) {
				t.Errorf("differs from %s (%v):\n%s", file, err, &got)
			}
			if !reflect.DeepEqual(req, awkward()) {
				t.Error("the caller's request was changed")
			}
		})
		run(t, "keep their prefix", d.api, func(t *testing.T, s *server) {
			client, all := s.will(send(d.answer("hi"))).client(), awkward().Messages
			var before string
			for _, n := range []int{1, 2, 4, 6} {
				s.mustComplete(client, conversation(all[:n]...))
				body := strings.ReplaceAll(s.lastBody(), `,"cache_control":{"type":"ephemeral"}`, "")
				wantIn(t, body, before)
				before = strings.TrimRight(body, "]}\n")
			}
		})
	})
}

func TestToolNamesAreMappedBothWays(t *testing.T) {
	names := []string{"docs.search", "docs/search", "docs_search", "搜索", "7zip", strings.Repeat("x", 70) + "1", strings.Repeat("x", 70) + "2"}
	req := model.Request{Messages: []model.Message{user("hi")}, Meter: noMeter{}}
	for _, name := range names {
		req.Tools = append(req.Tools, model.Tool{Name: name})
	}
	eachAPI(t, func(t *testing.T, d dialect) {
		run(t, "odd names", d.api, func(t *testing.T, s *server) {
			client := s.will(send(d.answer("hi"))).client()
			s.mustComplete(client, req)
			var stream string
			for i, sent := range regexp.MustCompile(`"name":"([A-Za-z_][\w-]{0,63})"`).FindAllStringSubmatch(s.lastBody(), -1) {
				stream += d.call(i, "", sent[1], "")
			}
			s.will(send(stream, d.end))
			if got, want := describe(s.mustComplete(client, req).Calls), strings.Join(names, "{} ")+"{}"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	})
}

func TestReasoningGoesBackOnlyToItsOrigin(t *testing.T) {
	eachAPI(t, func(t *testing.T, d dialect) {
		run(t, "reasoning", d.api, func(t *testing.T, s *server) {
			reply, err := s.will(send(d.begin, d.thought, d.end)).ask()
			wantText(t, reply, err, "hi")
			next := conversation(user("hello"), said(reply))
			s.mustComplete(s.client(), next)
			wantIn(t, s.lastBody(), d.replayed...)

			for _, other := range dialects() {
				edits := []func(*settings){func(set *settings) { set.API = other.api }}
				if other.api == d.api {
					edits = []func(*settings){func(set *settings) { set.Name = "other" }, func(set *settings) { set.model.Name = "other" }}
				}
				for _, edit := range edits {
					s.mustComplete(s.will(send(other.answer("hi"))).client(edit), next)
					wantNotIn(t, s.lastBody(), "SECRET", "SIG", "SEALED")
				}
			}
		})
		run(t, "an odd id", d.api, func(t *testing.T, s *server) {
			reply := s.mustComplete(s.will(send(d.call(0, "functions.find:0", "find", "{}"), d.end)).client(), hello())
			s.mustComplete(s.client(), conversation(user("hello"), said(reply)))
			wantIn(t, s.lastBody(), "functions.find:0")
		})
	})
}

func TestAPromptsImagesAreSent(t *testing.T) {
	const encoded = "TUlORQ=="
	prompt := user("look")
	prompt.Images = []model.Image{{MediaType: "image/png", Data: []byte("MINE")}}
	eachAPI(t, func(t *testing.T, d dialect) {
		for name, req := range map[string]model.Request{
			"alone":                  conversation(prompt),
			"after a result's image": conversation(user("first"), step(call("a", "find", "a chart", png())), prompt),
		} {
			run(t, name, d.api, func(t *testing.T, s *server) {
				s.will(status(400, "This model does not support image input"), send(d.answer("hi"))).mustComplete(s.client(), req)
				wantIn(t, s.seen()[0].body, "look", encoded)
				wantIn(t, s.lastBody(), `look\n\n[An image is left out`)
				wantNotIn(t, s.lastBody(), encoded)
			})
		}
	})
}

func TestARequestWithImagesStaysUnder20MB(t *testing.T) {
	screenshots := func(n int) model.Request {
		image := model.Image{MediaType: "image/png", Data: make([]byte, 700_000)} // as large as scaling leaves one
		return conversation(user("look"), step(call("a", "find", "", slices.Repeat([]model.Image{image}, n)...)))
	}
	run(t, "by asking for a shorter history", Anthropic, func(t *testing.T, s *server) {
		client := s.will(send(anthropicDialect().answer("hi"))).client()
		s.mustComplete(client, screenshots(20))
		_, err := client.Complete(t.Context(), screenshots(22))
		wantFault(t, err, model.ContextOverflow)
		s.wantRequests(1)
	})
}
