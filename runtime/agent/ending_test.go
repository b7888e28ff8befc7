package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const reminder = "[Call end.]"

// An endingTurn may call "note", which must have run for "end" to succeed.
type endingTurn struct {
	noted  bool
	failed []string
	// failedBefore is what had been told when "end" last ran.
	failedBefore []string
}

func (e *endingTurn) run(r *rig) Answer {
	r.t.Helper()
	own := func(name string, run func() (tool.Result, error)) *tool.Tool {
		return &tool.Tool{
			Name: name, Schema: tool.NewSchema(`{"type":"object"}`), Capability: authority.Reply,
			Run: func(context.Context, *tool.Call) (tool.Result, error) { return run() },
		}
	}
	note := own("note", func() (tool.Result, error) {
		e.noted = true
		return tool.Text("Noted."), nil
	})
	end := own("end", func() (tool.Result, error) {
		if e.failedBefore = slices.Clone(e.failed); !e.noted {
			return nil, tool.Fail(tool.InvalidValue, "nothing is noted", nil)
		}
		return tool.Text("The end."), nil
	})
	turn, err := r.Start(r.t.Context(), Prompt{
		Caller: r.caller, Text: "Go.", Tools: []*tool.Tool{note, end},
		Ending: &Ending{
			Tool: "end", Reminder: reminder, Said: func() string { return "" },
			Failed: func(call sessions.Call) { e.failed = append(e.failed, call.Name) },
		},
	})
	if err != nil {
		r.t.Fatal(err)
	}
	answer, err := turn.Wait()
	if err != nil {
		r.t.Fatal(err)
	}
	return answer
}

func TestATurnEndsWellOnlyByItsEnding(t *testing.T) {
	type replies = []model.Reply
	say := func(text string) model.Reply { return model.Reply{Text: text} }
	failed := func(words string, f failure) string { return strings.TrimSpace(words + "\n\n[failed] " + string(f)) }
	finish, note, end := calling("note", "end"), calling("note"), calling("end")
	half := model.Reply{Text: "Half", Truncated: true}
	cutOff, refusedWithCalls := calling("note", "end"), finish
	cutOff.Truncated, cutOff.Calls[1].Malformed = true, true
	refusedWithCalls.Text, refusedWithCalls.Refused = "No.", true

	for _, tt := range []struct {
		name                string
		replies             replies
		requests, reminders int
		answer              string
	}{
		{"at once", replies{finish}, 1, 0, "The end."},
		{"with the ending first", replies{calling("end", "note")}, 1, 0, "The end."},
		{"after prose", replies{say("First,"), finish}, 2, 1, "The end."},
		{"after nothing", replies{{}, finish}, 2, 1, "The end."},
		{"after half a reply", replies{half, finish}, 2, 1, "The end."},
		{"after half an ending", replies{cutOff, end}, 2, 0, "The end."},
		{"after two refused endings", replies{end, end, finish}, 3, 0, "The end."},
		{"in the last step", replies{note, note, note, note, end}, 5, 1, "The end."},

		{"prose twice", replies{say("A defect."), say("Done.")}, 2, 1, failed("A defect.\n\nDone.", unfinished)},
		{"the same prose twice", replies{say("Fine.")}, 2, 1, failed("Fine.", unfinished)},
		{"prose, then nothing", replies{say("A defect."), {}}, 2, 1, failed("A defect.", unfinished)},
		{"prose round a step", replies{say("First,"), note, say("Done.")}, 3, 1, failed("First,\n\nDone.", unfinished)},
		{"prose after a written call", replies{{Retracted: "note()", Text: "Done."}, finish}, 1, 0, failed("note()\n\nDone.", unfinished)},
		{"nothing twice", replies{{}}, 2, 1, failed("", unfinished)},
		{"half a reply twice", replies{half}, 2, 1, failed("Half", outputLimit)},
		{"three refused endings", replies{end, end, end, finish}, 3, 0, failed("", unfinished)},
		{"a refusal", replies{{Text: "No.", Refused: true}, finish}, 1, 0, failed("No.", modelRefused)},
		{"a refusal with calls", replies{refusedWithCalls}, 1, 0, failed("No.", modelRefused)},
		{"a refusal after prose", replies{say("Hm."), {Text: "No.", Refused: true}}, 2, 1, failed("Hm.\n\nNo.", modelRefused)},
		{"too many steps", replies{note}, 5, 1, failed("", stepLimit)},
		{"too many steps, then prose", replies{note, note, note, note, say("Half done.")}, 5, 1, failed("Half done.", stepLimit)},
		{"prose in the last two steps", replies{note, note, note, say("Done.")}, 5, 1, failed("Done.", unfinished)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t)
			r.config.Agents[0].MaxSteps = 4
			r.script(tt.replies...)
			answer := new(endingTurn).run(r)
			if answer.Text != tt.answer || answer.Failed != strings.Contains(tt.answer, "[failed]") {
				t.Errorf("got %+v, want %q", answer, tt.answer)
			}
			if reminders := strings.Count(said(r.lastRequest()), reminder); len(r.requests) != tt.requests || reminders != tt.reminders {
				t.Errorf("got %d requests and %d reminders, want %d and %d", len(r.requests), reminders, tt.requests, tt.reminders)
			}

			before := r.lastRequest().Messages
			r.script(say("Because."))
			if next := r.ask(answer.SessionID, "Why?"); next.Failed {
				t.Errorf("the next turn gave %+v", next)
			}
			after := r.lastRequest().Messages
			if !slices.EqualFunc(before, after[:len(before)], func(a, b model.Message) bool { return a.Text == b.Text }) {
				t.Errorf("the next turn starts with\n%+v\nwant\n%+v", after, before)
			}
			for i, m := range after[1:] {
				if previous := after[i]; previous.Role == m.Role && len(previous.Calls) == 0 {
					t.Errorf("some chat templates refuse %q straight after %q", m.Text, previous.Text)
				}
			}
		})
	}
}

func TestAnEndingHearsFirstOfItsStepsFailures(t *testing.T) {
	r := newRig(t)
	step := calling("end", "made_up", "note")
	step.Calls[2].Malformed = true
	r.script(step, model.Reply{Text: "Done."})
	var turn endingTurn
	turn.run(r)
	if want := []string{"made_up", "note"}; !slices.Equal(turn.failedBefore, want) {
		t.Errorf("it had heard of %q, want %q", turn.failedBefore, want)
	}
}

func TestAFailedRequestKeepsAllThatWasSaidBeforeTheEnding(t *testing.T) {
	r := newRig(t)
	r.serve(func(req model.Request) (model.Reply, error) {
		if len(req.Messages) == 1 {
			return model.Reply{Text: "A defect."}, nil
		}
		return model.Reply{Text: "No."}, &model.Error{Fault: model.Withheld, Cause: errors.New("filtered")}
	})
	if answer := new(endingTurn).run(r); answer.Text != "A defect.\n\nNo.\n\n[failed] "+string(withheld) || len(r.requests) != 2 {
		t.Errorf("%d requests gave %+v", len(r.requests), answer)
	}
}

func TestOnlyWholeReasoningGoesBackWithAReminder(t *testing.T) {
	for _, truncated := range []bool{false, true} {
		r := newRig(t)
		r.script(model.Reply{Text: "Well", Replay: json.RawMessage(`"signed"`), Truncated: truncated})
		new(endingTurn).run(r)
		if replay := r.lastRequest().Messages[1].Replay; (replay == nil) != truncated {
			t.Errorf("truncated is %t, and the replay is %s", truncated, replay)
		}
	}
}
