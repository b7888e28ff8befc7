package tool

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"testing"
	"time"
)

func TestClip(t *testing.T) {
	for n, want := range map[int]string{-1: "", 0: "", 1: "a", 2: "a", 3: "a", 4: "a咖", 5: "a咖", 6: "a咖é", 7: "a咖é"} {
		if got := Clip("a咖é", n); got != want {
			t.Errorf("%d bytes: got %q, want %q", n, got, want)
		}
	}
}

func TestJSONIsCompactAndTimesHaveAFraction(t *testing.T) {
	got, err := JSON([]any{"<é>", Timestamp(time.Unix(1_800_000_000, 0)), Timestamp(time.Unix(1_800_000_000, 123_456_789))})
	if want := `["<é>",1800000000.000000,1800000000.123456]`; err != nil || len(got) != 1 || got[0].Text != want {
		t.Errorf("got %+v, %v, want %s", got, err, want)
	}
}

func TestAFailureKeepsItsCauseFromTheCaller(t *testing.T) {
	err := Fail(NotFound, "no such note", fs.ErrNotExist)
	failure, _ := errors.AsType[*Failure](err)
	if got := failure.Public(); got != "[failed] NOT_FOUND: no such note" {
		t.Errorf("the caller sees %q", got)
	}
	if err.Error() != "NOT_FOUND: no such note: file does not exist" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the owner sees %q", err)
	}
}

func TestTypedRefusesANumberThatItCannotHold(t *testing.T) {
	run := Typed(func(_ context.Context, _ *Call, args struct{ Limit int }) (Result, error) { return JSON(args.Limit) })
	for _, thirty := range []string{"30", "30.0", "3e1"} {
		if got, err := run(t.Context(), &Call{Arguments: json.RawMessage(`{"limit":` + thirty + `}`)}); err != nil || got[0].Text != "30" {
			t.Errorf("%s: got %+v, %v", thirty, got, err)
		}
	}
	_, err := run(t.Context(), &Call{Arguments: json.RawMessage(`{"limit":1e30}`)})
	if failure, ok := errors.AsType[*Failure](err); !ok || failure.Code() != InvalidValue {
		t.Errorf("got %v", err)
	}
}
