package review

import (
	"cmp"
	"slices"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

// merge returns the finding that a report in a file is of, with the report in it. That
// is a new one, unless the reviewer names an earlier one or says the same again. A
// dismissed finding takes reports only on its own code, and by name none that is worse.
func merge(review sessions.Review, in *file, report sessions.Finding, sameAs string) (_ sessions.Finding, isDismissed bool) {
	known := slices.DeleteFunc(slices.Concat(withDismissals(review, false), dismissedElsewhere(review, in)), func(f sessions.Finding) bool {
		return f.Hidden || f.Status == sessions.Dismissed && (f.Stale || !anchor.Overlap(f.Place, report.Place))
	})
	match := byID(known, sameAs)
	if match != nil && match.Status == sessions.Dismissed && report.Reports[0].Severity.Rank() > match.Severity.Rank() {
		match = nil
	}
	if i := slices.IndexFunc(known, func(f sessions.Finding) bool { return repeats(f, report) }); match == nil && i >= 0 {
		match = &known[i]
	}
	if match == nil {
		return withReports(report, nil), false
	}
	f := *cmp.Or(byID(review.Findings, match.ID), &sessions.Finding{ID: match.ID, Place: report.Place})
	if report.Path != f.Path {
		report.Mentions, report.Causes = append(report.Mentions, report.Path, f.Path), append(report.Causes, report.Path)
	}
	if f.Stale {
		f = moveTo(f, report.Place, false)
	}
	return join(f, report), match.Status == sessions.Dismissed
}

// repeats reports whether a finding has a report's title and quote, on the same lines.
func repeats(f, report sessions.Finding) bool {
	said := report.Reports[0]
	return anchor.Overlap(f.Place, report.Place) && slices.ContainsFunc(f.Reports, func(r sessions.Report) bool {
		return r.Title == said.Title && anchor.SameQuote(r.Quote, said.Quote)
	})
}

// unite makes one finding of what different reviewers have found on the same lines in a
// round, with at most one of each reviewer's. It waits for the round's end, so that it
// can pair like with like whoever was first. The findings are oldest first.
func unite(found []sessions.Finding) (united []sessions.Finding, absorbed []string) {
	age := func(id string) int {
		return slices.IndexFunc(found, func(f sessions.Finding) bool { return f.ID == id })
	}
	for _, f := range slices.SortedStableFunc(slices.Values(found), func(a, b sessions.Finding) int { return worstFirst(a.Severity, b.Severity) }) {
		var match *sessions.Finding
		for i, other := range united {
			if anchor.Overlap(other.Place, f.Place) && !overlap(agentsOf(other), agentsOf(f)) &&
				(match == nil || other.Severity.Rank() < match.Severity.Rank()) {
				match = &united[i]
			}
		}
		if match == nil {
			united = append(united, f)
			continue
		}
		if *match = join(*match, f); age(f.ID) < age(match.ID) {
			match.ID, f.ID = f.ID, match.ID
		}
		absorbed = append(absorbed, f.ID)
	}
	return united, absorbed
}

func agentsOf(f sessions.Finding) (agents []string) {
	for _, report := range f.Reports {
		agents = append(agents, report.Agent)
	}
	return agents
}

func join(f, other sessions.Finding) sessions.Finding {
	f.Mentions, f.Causes = distinct(f.Mentions, other.Mentions), distinct(f.Causes, other.Causes)
	return withReports(f, other.Reports)
}

// withReports adds those that say something new or worse, and keeps the most severe.
func withReports(f sessions.Finding, reports []sessions.Report) sessions.Finding {
	all := slices.Concat(f.Reports, reports)
	slices.SortStableFunc(all, func(a, b sessions.Report) int { return worstFirst(a.Severity, b.Severity) })
	f.Severity, f.Reports = all[0].Severity, nil
	for _, report := range all {
		isKnown := slices.ContainsFunc(f.Reports, func(r sessions.Report) bool {
			return r.Agent == report.Agent && r.Title == report.Title && anchor.SameQuote(r.Quote, report.Quote)
		})
		if !isKnown && len(f.Reports) < maxReports {
			f.Reports = append(f.Reports, report)
		}
	}
	return f
}

func worstFirst(a, b sessions.Severity) int { return cmp.Compare(b.Rank(), a.Rank()) }
