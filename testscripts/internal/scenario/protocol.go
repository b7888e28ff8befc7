package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

// handshake prints the method that opened the connection, the revision that
// was agreed, and the server's capabilities as it wrote them.
func (w *world) handshake(args []string) error {
	w.usage(len(args) == 0, "handshake")
	var request struct {
		Method string `json:"method"`
	}
	var result struct {
		Capabilities json.RawMessage `json:"capabilities"`
		Instructions string          `json:"instructions"`
	}
	frames := w.client().Frames.All()
	w.Check(json.Unmarshal(frames[0].Line, &request))
	w.Check(json.Unmarshal(frames[1].Result, &result))
	w.print(request.Method, w.client().Session.InitializeResult().ProtocolVersion, string(result.Capabilities), result.Instructions)
	return nil
}

// list prints the tools of tools/list as the server wrote them, indented.
func (w *world) list(args []string) error {
	w.usage(len(args) == 0, "list")
	ctx, cancel := context.WithTimeout(context.Background(), feed.Patience)
	defer cancel()
	_, err := w.client().Session.ListTools(ctx, nil)
	w.Check(err)
	for _, frame := range slices.Backward(w.client().Frames.All()) {
		var result struct {
			Tools json.RawMessage `json:"tools"`
		}
		if json.Unmarshal(frame.Result, &result) != nil || result.Tools == nil {
			continue
		}
		if size := len(frame.Result); size >= 4000 {
			w.Fatalf("tools/list takes %d bytes of every host's context; it must stay under 4 KB", size)
		}
		var indented bytes.Buffer
		w.Check(json.Indent(&indented, result.Tools, "", "  "))
		w.print(indented.String())
		break
	}
	return nil
}

func (w *world) ping(args []string) error {
	w.usage(len(args) == 0, "ping")
	ctx, cancel := context.WithTimeout(context.Background(), feed.Patience)
	defer cancel()
	return w.client().Session.Ping(ctx, nil)
}

// send writes each argument as a line, past the SDK.
func (w *world) send(args []string) error {
	w.usage(len(args) > 0, "send LINE...")
	s := w.server()
	if s.client != nil {
		s.unread = len(s.Frames.All()) // the SDK has had the earlier responses
	}
	for _, line := range args {
		w.Check(s.Send([]byte(w.expand(line))))
	}
	return nil
}

// recv prints the next response, behind its id.
func (w *world) recv(args []string) error {
	w.usage(len(args) == 0, "recv")
	s := w.server()
	frame, index, err := s.Frames.Await(s.unread, func(f host.Frame) bool { return f.ID != nil })
	if err != nil {
		return err
	}
	s.unread = index + 1
	w.print(string(frame.ID) + " " + describe(frame))
	return nil
}
