package agent

import (
	"slices"

	"openprogram.internal/sessions"
)

// A window is the newest part of a branch, kept within a number of tokens.
//
// It does not slide. It grows until it is full and then gives up about half,
// so most requests begin exactly as the one before, and prompt caches hit.
type window struct {
	// messages are oldest first, start with a prompt, and hold the current
	// turn's. That prompt is always sent whole.
	messages []sessions.Message
	// Messages above this depth are sent abridged.
	wholeFrom int
	room      int
	// lastOutputs is the allowance of the newest step's outputs, if even
	// their usual one is too much; otherwise zero.
	lastOutputs int
}

// fit makes the window no larger than its room, or else as small as it can
// be. What matters least goes first, and only as far as is needed.
func (w *window) fit() {
	w.lastOutputs = 0
	size := w.size()
	if size <= w.room {
		return
	}
	half, roomy := w.room/2, w.room*7/8

	size = w.abridgeUpTo(w.promptIndex(), size, half)
	if size > roomy {
		thisTurn := w.sizeOf(w.promptIndex(), len(w.messages))
		size = w.dropTurns(size, max(half, thisTurn+w.room/6))
	}
	if size > roomy {
		size = w.abridgeUpTo(len(w.messages)-1, size, half)
	}
	size = w.dropTurns(size, w.room)
	for size > w.room && len(w.messages) > 2 { // only this turn is left
		size -= w.sizeOf(1, 2)
		w.messages = slices.Delete(w.messages, 1, 2)
	}
	if last := len(w.messages) - 1; size > w.room && last > 0 {
		outputs := min(outputTokens(w.messages[last].Calls), w.formOf(last).outputs)
		w.lastOutputs = max(outputs-(size-w.room), 1)
	}
}

// abridgeUpTo abridges messages before index end, oldest first, until the
// window's size is at most target. It returns the new size.
func (w *window) abridgeUpTo(end, size, target int) int {
	prompt := w.promptIndex()
	for i := 0; i < end && size > target; i++ {
		if m := &w.messages[i]; m.Depth >= w.wholeFrom {
			size -= w.form(i, prompt).size(m)
			w.wholeFrom = m.Depth + 1
			size += w.form(i, prompt).size(m)
		}
	}
	return size
}

// dropTurns leaves out whole earlier turns, oldest first, until the window's
// size is at most target. It returns the new size.
func (w *window) dropTurns(size, target int) int {
	prompt, kept := w.promptIndex(), 0
	for kept < prompt && (size > target || w.messages[kept].Kind != sessions.Prompt) {
		size -= w.form(kept, prompt).size(&w.messages[kept])
		kept++
	}
	w.messages = w.messages[kept:]
	return size
}

func (w *window) promptIndex() int {
	i := len(w.messages) - 1
	for w.messages[i].Kind != sessions.Prompt {
		i--
	}
	return i
}

func (w *window) size() int { return w.sizeOf(0, len(w.messages)) }

func (w *window) sizeOf(from, to int) (size int) {
	prompt := w.promptIndex()
	for i := from; i < to; i++ {
		size += w.form(i, prompt).size(&w.messages[i])
	}
	return size
}

func (w *window) formOf(i int) form { return w.form(i, w.promptIndex()) }

// form is how message i is sent, given the index of the current prompt.
func (w *window) form(i, prompt int) form {
	last := i == len(w.messages)-1
	switch {
	case i == prompt:
		return wholeForm(w.room)
	case last && w.lastOutputs > 0:
		f := abridgedForm(w.room)
		f.outputs = w.lastOutputs
		return f
	case !last && w.messages[i].Depth < w.wholeFrom:
		return abridgedForm(w.room)
	default:
		return wholeForm(w.room)
	}
}
