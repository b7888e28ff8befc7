package exchange

import (
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
)

const (
	maxResponse = 16 << 20
	// A local model reading a long prompt, or one that reasons in private, is
	// silent for minutes.
	minSilence = 4 * time.Minute
)

// A watchdog ends an attempt whose server has fallen silent.
type watchdog struct {
	timer   *time.Timer
	cancel  context.CancelFunc
	silence time.Duration
	ending  bool // signs of life no longer buy time
	fired   atomic.Bool
}

func watch(ctx context.Context, streamed bool) (context.Context, *watchdog) {
	w := &watchdog{silence: minSilence}
	if !streamed {
		w.silence = math.MaxInt64 // nothing comes until the reply is whole
	} else if deadline, ok := ctx.Deadline(); ok {
		// An owner who allows long turns expects a slow model.
		w.silence = max(w.silence, time.Until(deadline)/3)
	}
	ctx, w.cancel = context.WithCancel(ctx)
	w.timer = time.AfterFunc(w.silence, func() {
		w.fired.Store(true)
		w.cancel()
	})
	return ctx, w
}

func (w *watchdog) heard() {
	if !w.ending {
		w.timer.Reset(w.silence)
	}
}

// allow gives the server this long, whatever it sends.
func (w *watchdog) allow(d time.Duration) {
	w.ending = true
	w.timer.Reset(d)
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel()
}

// explain classifies the error that ended an attempt.
func (w *watchdog) explain(err error) *fault.Error {
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		return failure
	}
	if w.fired.Load() {
		failure := fault.Transient("the server sent nothing for %v", w.silence.Round(time.Second))
		failure.Stalled = true
		return failure
	}
	return fault.Transient("%v", err)
}

// A meter is a response body that feeds a watchdog and has a size limit.
type meter struct {
	source io.Reader
	dog    *watchdog
	size   int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.dog.heard()
	if m.size += n; m.size > maxResponse {
		return 0, fault.New(model.ResponseTooLarge, "the response is larger than %d MiB", maxResponse>>20)
	}
	return n, err
}
