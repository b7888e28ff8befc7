package testscripts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/host"
)

const smallContext = 8000

// A file of 30 KB would fill the model's context by itself.
func TestSessionOfTwoThousandTurnsOnASmallModel(t *testing.T) {
	t.Parallel()
	turns := 2000
	if testing.Short() || build.Race() {
		turns = 100
	}
	script := func(req *fakemodel.Request) fakemodel.Reply {
		if last := req.Last(); last.Role == fakemodel.ToolResult && !strings.Contains(last.Text, "a line of the file") {
			return fakemodel.Reply{Text: "The result was left out."}
		}
		return readThenAnswer(req)
	}
	client := connectReader(t, fakemodel.Chat, script, 30_000, 0)

	session := converse(t, client, turns)

	var messages []struct {
		Content string `json:"content"`
	}
	result, err := client.Call("session_get", host.Session{SessionID: session})
	if err == nil {
		err = result.Decode(&messages)
	}
	if err != nil {
		t.Fatal(err)
	}
	if len(messages) != 2*turns || messages[0].Content != "Turn 0" {
		t.Errorf("the session holds %d messages, want all %d from the first", len(messages), 2*turns)
	}
	if overflows := strings.Count(client.Log(), "context overflow"); overflows == 0 || overflows > 5 {
		t.Errorf("%d requests overflowed; want the size learnt from the first few", overflows)
	}
}

// A provider's prompt cache hits only on a request that starts like the last.
func TestRequestsKeepTheirPrefix(t *testing.T) {
	t.Parallel()
	for _, api := range []fakemodel.API{fakemodel.Chat, fakemodel.Responses, fakemodel.Anthropic} {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var requests []*fakemodel.Request
			script := func(req *fakemodel.Request) fakemodel.Reply {
				mu.Lock()
				defer mu.Unlock()
				requests = append(requests, req)
				return readThenAnswer(req)
			}
			converse(t, connectReader(t, api, script, 500, smallContext), 100)

			mu.Lock()
			defer mu.Unlock()
			misses := 0
			for i, req := range requests[1:] {
				if !extends(req, requests[i]) {
					misses++
				}
			}
			// The history outgrows the context, so it must be cut, but seldom.
			if misses == 0 || misses > len(requests)/10 {
				t.Errorf("%d of %d requests do not start with the one before", misses, len(requests))
			}
		})
	}
}

func extends(req, previous *fakemodel.Request) bool {
	shared := req.Messages[:min(len(req.Messages), len(previous.Messages))]
	return req.System == previous.System && slices.Equal(req.Tools, previous.Tools) && reflect.DeepEqual(shared, previous.Messages)
}

// readThenAnswer reads the shared file, and then repeats the prompt.
func readThenAnswer(req *fakemodel.Request) fakemodel.Reply {
	if req.Last().Role == fakemodel.User {
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "shared_read", Arguments: `{"path":"app/file.txt"}`}}}
	}
	return fakemodel.Reply{Text: "Read for " + req.Prompt()}
}

// connectReader starts a server that shares a file of fileSize bytes with a
// small model. Its config gives the context's size unless contextTokens is 0.
func connectReader(t *testing.T, api fakemodel.API, script fakemodel.Script, fileSize, contextTokens int) *host.Client {
	const line = "a line of the file, to be read in each turn\n"
	share := t.TempDir()
	if err := os.WriteFile(filepath.Join(share, "file.txt"), []byte(strings.Repeat(line, fileSize/len(line))), 0o644); err != nil {
		t.Fatal(err)
	}
	agent, err := json.Marshal(struct {
		Model         string `json:"model"`
		ContextTokens int    `json:"context_tokens,omitempty"`
	}{"local/small", contextTokens})
	if err != nil {
		t.Fatal(err)
	}
	model := fakemodel.Start(t, script, fakemodel.Options{ContextTokens: smallContext, Forget: true})
	home := host.NewHome(t, build.Dir(t))
	home.WriteConfig(fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": ["shared_read"]},
		"shared": {"app": %q},
		"providers": {"local": %s},
		"agents": {"main": %s}
	}`, share, model.Provider(api), agent))
	return home.Connect(host.Options{})
}

// converse runs turns in one new session, and checks each answer.
func converse(t *testing.T, client *host.Client, turns int) (session string) {
	t.Helper()
	for i := range turns {
		prompt := fmt.Sprint("Turn ", i)
		answer, err := client.Ask(session, prompt)
		if err != nil || answer.Failed || !strings.HasPrefix(answer.Text, "Read for ") || !strings.HasSuffix(answer.Text, prompt) {
			t.Fatalf("%s: got %+v, %v\n%s", prompt, answer, err, client.Log())
		}
		session = answer.SessionID
	}
	return session
}
