package reliability

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"openprogram.internal/testscripts/internal/host"
)

// Frames made by hand, for what the SDK's client would never send.

func callFrame(id, tool string, arguments any) string {
	encoded, err := json.Marshal(arguments)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, encoded)
}

func cancelFrame(id string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%q}}`, id)
}

func pingFrame(id string) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"ping"}`, id) }

// open starts a server and shakes hands. Nothing is reading its stdout.
func (s *site) open(options host.Options) *host.Conn {
	s.t.Helper()
	server, err := s.Start(options)
	must(s.t, err)
	must(s.t, server.Handshake())
	return server
}

// exchange sends frames in one write, and waits for the response to id.
// Something else must be reading stdout.
func exchange(server *host.Conn, id string, frames ...string) (host.Frame, error) {
	from, quoted := len(server.Frames.All()), strconv.Quote(id)
	if err := server.Send([]byte(strings.Join(frames, "\n"))); err != nil {
		return host.Frame{}, err
	}
	response, _, err := server.Frames.Await(from, func(f host.Frame) bool { return f.Answers(quoted) })
	if err != nil {
		return response, fmt.Errorf("the response to %s: %w\n%.2000s", id, err, server.Log())
	}
	return response, nil
}

// resultIn reads the response to a tool call.
func resultIn(response host.Frame) (host.Result, error) {
	if response.Error != nil {
		return host.Result{}, response.Error
	}
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	if err := json.Unmarshal(response.Result, &result); err != nil || len(result.Content) != 1 {
		return host.Result{}, fmt.Errorf("not a result of one block: %.500s", response.Line)
	}
	return host.Result{Text: result.Content[0].Text, IsError: result.IsError}, nil
}
