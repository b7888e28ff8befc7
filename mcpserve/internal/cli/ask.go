package cli

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"openprogram.internal/runtime/agent"
)

// maxPiped is a frame's limit. The server has the last word on anything less.
const maxPiped = 16 << 20

func (p *program) askCommand() command {
	var sessionID string
	return command{
		usage:   "mcp-serve ask [PROMPT...]",
		summary: "Send a prompt through a real server, as a host would.\nPiped input is added to the prompt. Ctrl-C cancels the turn.",
		example: "git diff | mcp-serve ask 'Review this change.'\nmcp-serve ask --session " + exampleSession + " 'Which of those matters most?'",
		flags: func(fs *flag.FlagSet) {
			fs.Func("session", "continue the session `ID`", setTo(&sessionID))
		},
		run: func(ctx context.Context, args []string) error {
			if err := p.needToken(); err != nil {
				return err
			}
			prompt, err := p.withPipedInput(ctx, strings.Join(args, " "))
			if err != nil {
				return err
			}
			return p.ask(ctx, sessionID, prompt)
		},
	}
}

// ask names the session last, where it is easy to find, even if the turn was
// cancelled.
func (p *program) ask(ctx context.Context, sessionID, prompt string) error {
	var started string
	defer func() {
		if started != "" {
			fmt.Fprintln(p.stderr, "session:", started)
		}
	}()
	status := p.newStatusLine()
	progress := func(message string) {
		if id := sessionIn(message); id != "" && started == "" {
			started, message = id, "turn started"
		}
		status.show(message)
	}
	text, err := p.callServer(ctx, status, progress, "prompt_send", struct {
		Prompt    string `json:"prompt"`
		SessionID string `json:"session_id,omitempty"`
	}{prompt, sessionID})
	if err != nil {
		return err
	}
	var answer agent.Answer
	if err := json.Unmarshal([]byte(text), &answer); err != nil {
		return fmt.Errorf("read the server's answer: %w", err)
	}
	p.println(answer.Text)
	started = answer.SessionID
	if answer.Failed {
		return errReported
	}
	return nil
}

// sessionIn finds the id in a turn's first progress message.
func sessionIn(message string) string {
	for word := range strings.FieldsSeq(message) {
		if strings.HasPrefix(word, "mcp_") {
			return strings.TrimSuffix(word, ":")
		}
	}
	return ""
}

func (p *program) withPipedInput(ctx context.Context, prompt string) (string, error) {
	if info, err := p.stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice == 0 {
		piped, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(p.stdin, maxPiped+1)) })
		if err != nil {
			return "", fmt.Errorf("read stdin: %w", err)
		}
		if len(piped) > maxPiped {
			return "", errors.New("the piped input is past the limit of 16 MiB; share its folder instead, and name the file in the prompt")
		}
		if prompt != "" && len(piped) > 0 {
			prompt += "\n\n"
		}
		prompt += string(piped)
	}
	if strings.TrimSpace(prompt) == "" {
		return "", usageError("PROMPT is missing")
	}
	return prompt, nil
}

// interruptible lets Ctrl-C end a wait for input. The read is abandoned, so
// the program must be about to exit.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
	)
	done := make(chan struct{})
	go func() {
		value, err = read()
		close(done)
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
