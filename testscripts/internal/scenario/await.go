package scenario

import (
	"os"
	"strings"

	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
	"openprogram.internal/testscripts/internal/programs"
)

// await blocks until something has happened.
func (w *world) await(args []string) error {
	const usage = "await request N | hangup N | progress NAME [N] | log REGEXP | audit EVENT | file FILE REGEXP | listed TOOL | running FILE | dead FILE"
	w.usage(len(args) == 2 || len(args) == 3, usage)
	switch subject := args[1]; args[0] {
	case "request":
		w.nthRequest(subject)
		return nil
	case "hangup":
		return feed.Wait(w.nthRequest(subject).Done())
	case "progress":
		return w.awaitProgress(w.named(args[1:2]), args[2:])
	case "log":
		line, _, err := w.server().Stderr.Await(0, w.regexp(subject).MatchString)
		w.print(line)
		return err
	case "audit":
		return feed.Poll(func() bool { return w.audited(subject) })
	case "file":
		w.usage(len(args) == 3, usage)
		pattern := w.regexp(args[2])
		return feed.Poll(func() bool {
			data, err := os.ReadFile(w.MkAbs(subject))
			return err == nil && pattern.Match(data)
		})
	case "listed":
		return feed.Poll(func() bool {
			result, err := w.client().Call("tools_list", nil)
			w.Check(err)
			return strings.Contains(result.Text, `{"name":"`+subject+`"`)
		})
	case "running", "dead":
		return feed.Poll(func() bool {
			running, err := programs.Lingering(w.MkAbs(subject))
			return err == nil && running == (args[0] == "running")
		})
	}
	w.usage(false, usage)
	return nil
}

// awaitProgress prints the call's nth progress message, by default its first.
func (w *world) awaitProgress(c *call, nth []string) error {
	left := 1
	if len(nth) > 0 {
		left = w.number(nth[0])
	}
	frame, err := c.Await(func(host.Frame) bool {
		left--
		return left == 0
	})
	w.Check(err)
	progress, ok := frame.Progress()
	if !ok {
		w.Fatalf("the call was answered first: %s", frame.Line)
	}
	w.print(progress.Message)
	w.noteSession(progress.Message)
	return nil
}

func (w *world) audited(event string) bool {
	lines, _ := w.home.Audit() // a line may be half written
	for _, line := range lines {
		if strings.HasPrefix(line.Event, event) {
			return true
		}
	}
	return false
}
