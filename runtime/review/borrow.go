package review

import (
	"context"
	"maps"
	"slices"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

// A kinship says how near another branch's work on a file is to this one's.
type kinship int

const (
	// sameFile may be work that this branch has taken over and edited.
	sameFile kinship = iota + 1
	sameWork
)

// lenders returns, by review and then by path, the work of other branches on the changed
// files. Whatever reading of theirs this review may rely on is of the same work.
func lenders(c *change, names map[string]string) map[string]map[string]kinship {
	cv, found := c.coverage, map[string]map[string]kinship{}
	note := func(k kinship, readings ...sessions.Reading) {
		for _, r := range readings {
			if found[r.ReviewID] == nil {
				found[r.ReviewID] = map[string]kinship{}
			}
			found[r.ReviewID][r.Path] = max(found[r.ReviewID][r.Path], k)
		}
	}
	for _, f := range slices.Concat(c.files, c.commits.files) {
		isNew := !slices.ContainsFunc(cv.ownOf(anyone, f), f.endsLike)
		for _, r := range cv.of(anyone, f) {
			if f.endsLike(r) {
				note(sameWork, r)
			} else if isNew {
				note(sameFile, r)
			}
		}
		for _, name := range names {
			note(sameWork, slices.Concat(makeUp(cv.of(name, f), f.version), makeUp(cv.of(name, f), f.whole))...)
		}
	}
	delete(found, cv.reviewID)
	return found
}

// borrow adds to a review's findings those that other branches' work gave rise to. Of one
// that it already has, it takes what they have learnt.
func (s Service) borrow(ctx context.Context, c *change, findings []sessions.Finding, lenders map[string]map[string]kinship) ([]sessions.Finding, error) {
	for _, id := range slices.Sorted(maps.Keys(lenders)) {
		theirs, err := s.Store.Findings(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, f := range theirs {
			isOfSameWork := slices.ContainsFunc(slices.Concat(pathsOf(f), f.Causes), func(path string) bool { return lenders[id][path] == sameWork })
			switch own := byID(findings, f.ID); {
			case !isOfSameWork && (lenders[id][f.Path] != sameFile || !isMadeIn(c.lookUp(f.Path), f.Place) && !isMadeIn(c.commits.lookUp(f.Path), f.Place)):
			case own == nil:
				findings = append(findings, f)
			default:
				*own = pool(*own, f)
			}
		}
	}
	return findings, nil
}

// isMadeIn reports whether the change to a file, which may be nil, adds or removes the code
// at a place, among the same lines.
func isMadeIn(f *file, place sessions.Place) bool {
	if f == nil || place.Outside || place.Transient {
		return false
	}
	if _, isThere := anchor.FollowClosely(f.code(), place); !isThere {
		return false
	}
	_, wasThere := anchor.FollowClosely(anchor.NewFile(f.Path, f.old(), nil), place)
	return !wasThere
}

// pool adds to a finding what another branch's review has learnt of it.
func pool(f, other sessions.Finding) sessions.Finding {
	f.Marks = distinct(f.Marks, other.Marks)
	for _, place := range placesOf(other) {
		if !slices.ContainsFunc(placesOf(f), func(p sessions.Place) bool { return isSamePlace(p, place) }) {
			f.Elsewhere = append(f.Elsewhere, place)
		}
	}
	for _, fix := range other.Fixes {
		if i := slices.IndexFunc(f.Fixes, func(known sessions.Fix) bool { return known.At.Equal(fix.At) }); i >= 0 {
			f.Fixes[i].Marks = distinct(f.Fixes[i].Marks, fix.Marks)
		} else {
			f.Fixes = append(f.Fixes, fix)
		}
	}
	return join(f, other)
}

// takeIn adds to the recalled findings a borrowed one that the code here has too, in the
// change or beneath it.
func (c *change) takeIn(findings []sessions.Finding, borrowed sessions.Finding, hides func(path string) bool) []sessions.Finding {
	isBeneath := false
	if beneath, file := c.commits.locate(borrowed); file != nil {
		isBeneath = !beneath.Stale || slices.Contains(borrowed.Marks, file.version.New) || slices.Contains(borrowed.Marks, file.version.Patch)
	}
	f, isHere := c.follow(borrowed, hides)
	if !isHere && !isBeneath {
		return findings
	}
	if i := slices.IndexFunc(findings, func(known sessions.Finding) bool { return repeats(known, f) }); i >= 0 {
		findings[i] = join(findings[i], f)
		return findings
	}
	return append(findings, f)
}
