package review

import (
	"slices"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// recall returns the findings of earlier rounds, moved to where their code is
// now. The owner's dismissals are applied afresh, since one ends when it is
// withdrawn or its code changes. Then come the caller's.
func recall(c *change, earlier []sessions.Finding, dismiss []Dismissal) ([]sessions.Finding, error) {
	findings, hides := slices.Clone(earlier), c.hides()
	for i, f := range findings {
		file := c.lookUp(f.Path)
		if file == nil {
			continue
		}
		f.Hidden = slices.ContainsFunc(f.Mentions, hides) // Its own file has just been read.
		f.Place, f.Stale = anchor.Follow(file.code(), f.Place)
		if f.ByOwner {
			f.Status, f.Reason, f.ByOwner = sessions.Open, "", false
		}
		findings[i] = applyDismissals(f, c.dismissalsIn(file))
	}
	for _, d := range dismiss {
		f := byID(findings, d.ID)
		if f == nil {
			return nil, tool.Fail(tool.NotFound, "dismiss takes the ids of findings in the review that review_id names, and one is not; nothing was changed", nil)
		}
		if f.Status == sessions.Open {
			f.Status, f.Reason = sessions.Dismissed, c.mask(d.Reason)
		}
	}
	return findings, nil
}

// dismissalsIn returns the owner's dismissals of code that a file still has.
func (c *change) dismissalsIn(file *file) (standing []sessions.Dismissal) {
	for _, d := range c.dismissals {
		if d.Path != file.Path && d.Path != file.OldPath {
			continue
		}
		var stale bool
		if d.Place, stale = anchor.Follow(file.code(), d.Place); !stale {
			standing = append(standing, d)
		}
	}
	return standing
}

// applyDismissals dismisses an open finding if the owner has dismissed a line
// that it quotes.
func applyDismissals(f sessions.Finding, standing []sessions.Dismissal) sessions.Finding {
	for _, d := range standing {
		if f.Status == sessions.Open && !f.Stale && anchor.Overlap(d.Place, anchor.Quoted(f.Place)) {
			f.Status, f.Reason, f.ByOwner = sessions.Dismissed, d.Reason, true
		}
	}
	return f
}

// byID returns nil if no finding has that id.
func byID(findings []sessions.Finding, id string) *sessions.Finding {
	if i := slices.IndexFunc(findings, func(f sessions.Finding) bool { return f.ID == id }); i >= 0 {
		return &findings[i]
	}
	return nil
}
