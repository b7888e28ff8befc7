package exchange

import (
	"context"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
)

// account says how an attempt at req ended, and what it cost.
func (a *attempt) account(ctx context.Context, req model.Request, failure *fault.Error) model.Attempt {
	outcome := a.outcome(ctx, failure)
	if outcome == model.Unsent || outcome == model.Refused {
		return model.Attempt{Outcome: outcome}
	}
	reported := a.draft.ReportedUsage()
	usage, guess := reported, req.EstimateUsage(a.draft.OutputBytes())
	if usage.Input == 0 {
		usage.Input = guess.Input
	}
	unfinished := !a.draft.Stopped()
	if usage.Output == 0 || unfinished {
		usage.Output = max(usage.Output, guess.Output)
	}
	return model.Attempt{Outcome: outcome, Usage: usage, Estimated: unfinished || usage != reported}
}

func (a *attempt) outcome(ctx context.Context, failure *fault.Error) model.Outcome {
	worked := a.draft.OutputBytes() > 0 || a.draft.ReportedUsage() != model.Usage{}
	switch {
	case failure == nil && a.draft.Truncated:
		return model.Truncated
	case failure == nil:
		return model.Answered
	case failure.Stated && !worked:
		return model.Refused
	case !a.sent.Load():
		return model.Unsent
	case failure.Fault == model.Withheld:
		return model.Filtered
	case ctx.Err() != nil:
		return model.Cancelled
	}
	return model.Failed
}
