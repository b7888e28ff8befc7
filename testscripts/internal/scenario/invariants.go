package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"openprogram.internal/testscripts/internal/host"
)

// checkResultShape holds every result to the form of a structured payload.
func checkResultShape(tool string, wire json.RawMessage) error {
	var result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
	}
	if err := json.Unmarshal(wire, &result); err != nil {
		return err
	}
	if result.Structured != nil {
		return errors.New("the result has structuredContent")
	}
	if tool == "tool_call" {
		return nil
	}
	if len(result.Content) != 1 {
		return fmt.Errorf("the result has %d blocks", len(result.Content))
	}
	var compact bytes.Buffer
	if text := result.Content[0].Text; json.Compact(&compact, []byte(text)) != nil || compact.String() != text {
		return fmt.Errorf("the result is not compact JSON: %.500s", text)
	}
	return nil
}

// checkCalls holds a stopped server's frames to the rules of progress.
func (w *world) checkCalls(s *server) {
	if s.Conn == nil {
		return
	}
	asked := 0
	for _, c := range s.calls {
		frames := c.Frames()
		asked += countProgress(frames)
		if err := checkOrder(frames); err != nil {
			w.t.Errorf("request %s: %v", c.ID, err)
		}
	}
	if sent := countProgress(s.Frames.All()); s.client != nil && sent != asked {
		w.t.Errorf("%d progress notifications belong to no request's token", sent-asked)
	}
	if w.t.Failed() {
		w.t.Logf("mcp-serve's stderr:\n%.8000s", s.Log())
	}
}

func checkOrder(frames []host.Frame) error {
	previous := math.Inf(-1)
	for i, frame := range frames {
		progress, isProgress := frame.Progress()
		switch {
		case !isProgress && i < len(frames)-1:
			return fmt.Errorf("a frame follows the response: %s", frames[i+1].Line)
		case isProgress && progress.Progress <= previous:
			return fmt.Errorf("progress %v follows %v", progress.Progress, previous)
		}
		previous = progress.Progress
	}
	return nil
}

func countProgress(frames []host.Frame) (n int) {
	for _, frame := range frames {
		if _, ok := frame.Progress(); ok {
			n++
		}
	}
	return n
}

func (w *world) checkTokenStaysInItsFile() {
	if w.home.Token == "" {
		return
	}
	// A scenario may have removed the directory, or made a file unreadable.
	files, _ := filesHolding(w.home.StateDir(), w.home.Token)
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "mcp_server_token" })
	if len(files) > 0 {
		w.t.Errorf("the token is in %q", files)
	}
}
