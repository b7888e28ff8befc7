package review

import (
	"slices"
	"strings"

	"openprogram.internal/sessions"
)

// anyone stands for every reviewer.
const anyone = ""

// A coverage is what reviewers have finished of some files, on any branch of a
// repository. As in a build cache, all of it goes by content.
type coverage struct {
	reviewID string
	byPath   map[string][]sessions.Reading
	// isFresh means that the change is to be read again, and void are the readings that
	// therefore no longer count.
	isFresh bool
	void    []sessions.Reading
	// unsaved are the readings that have been added.
	unsaved []sessions.Reading
}

// cover tells each file which agents have finished it. They are given by their names
// as reviewers.
func cover(c *change, names map[string]string, fresh bool) {
	cv := c.coverage
	cv.isFresh = fresh
	for _, f := range c.files {
		f.isEdited = f.obstacle == "" && !cv.has(f)
	}
	for agentID, name := range names {
		for _, f := range c.commits.files {
			cv.adopt(name, f, f.version)
		}
		for _, f := range c.files {
			switch {
			case f.obstacle != "":
			case fresh:
				cv.forget(name, f)
				f.wanted = append(f.wanted, agentID)
			case cv.adopt(name, f, f.version) || cv.adopt(name, f, f.whole):
				cv.settle(name, f)
				f.finishedBy = append(f.finishedBy, agentID)
			default:
				f.wanted = append(f.wanted, agentID)
			}
		}
	}
	c.uncovered = c.hasUncoveredCommits()
}

// has reports whether anyone has finished a file.
func (cv *coverage) has(f *file) bool {
	all := cv.of(anyone, f)
	return makeUp(all, f.version) != nil || makeUp(all, f.whole) != nil
}

// of returns a reviewer's readings of a file, by either of its names.
func (cv *coverage) of(name string, f *file) (readings []sessions.Reading) {
	if f.obstacle != "" {
		return nil // Its digests are not those of its content.
	}
	for _, path := range slices.Compact([]string{f.Path, f.OldPath}) {
		for _, r := range cv.byPath[path] {
			if cv.isBy(name, r) {
				readings = append(readings, r)
			}
		}
	}
	return readings
}

// isBy reports whether a reading is a reviewer's. One from schema 2 lacks the first line of
// the name. Its reviewer never said that it had finished, so it holds only in its own review.
func (cv *coverage) isBy(name string, r sessions.Reading) bool {
	return name == anyone || r.Reviewer == name || r.ReviewID == cv.reviewID && r.Reviewer == name[max(strings.IndexByte(name, '\n'), 0):]
}

// ownOf leaves out those of other branches.
func (cv *coverage) ownOf(name string, f *file) []sessions.Reading {
	return slices.DeleteFunc(cv.of(name, f), func(r sessions.Reading) bool { return r.ReviewID != cv.reviewID })
}

// adopt reports whether a reviewer has finished a version of a file, and if so makes
// that a reading of this review.
func (cv *coverage) adopt(name string, f *file, v sessions.Version) bool {
	isFinished := makeUp(cv.of(name, f), v) != nil
	if isFinished {
		cv.add(name, f, v)
	}
	return isFinished
}

// finish notes that a reviewer has finished a patch, and so its file.
func (cv *coverage) finish(name string, p patch) {
	if sent := p.file.version; p.since != "" {
		sent.Old, sent.Patch = p.since, patchOf(sent.Notes, p.hunks, p.file.Texts.New)
		cv.add(name, p.file, sent)
	}
	cv.settle(name, p.file)
}

// settle notes that a reviewer has finished a file, and with that perhaps all that the
// branch does to it.
func (cv *coverage) settle(name string, f *file) {
	if cv.add(name, f, f.version); makeUp(cv.ownOf(name, f), f.whole) != nil {
		cv.add(name, f, f.whole)
	}
}

func (cv *coverage) add(name string, f *file, v sessions.Version) {
	r := sessions.Reading{ReviewID: cv.reviewID, Reviewer: name, Path: f.Path, Version: v}
	if !slices.Contains(cv.byPath[f.Path], r) {
		cv.byPath[f.Path] = append(cv.byPath[f.Path], r)
		r.Text = f.Texts.New
		cv.unsaved = append(cv.unsaved, r)
	}
}

// takeNew returns the readings that have been added since it last did.
func (cv *coverage) takeNew() (readings []sessions.Reading) {
	readings, cv.unsaved = cv.unsaved, nil
	return readings
}

// forget makes void what a reviewer has finished of a file as it is. Otherwise a fresh
// round that failed would be made good by the one that it was to check.
func (cv *coverage) forget(name string, f *file) {
	for _, r := range cv.of(name, f) {
		if f.endsLike(r) {
			cv.void = append(cv.void, r)
			cv.byPath[r.Path] = slices.DeleteFunc(cv.byPath[r.Path], func(other sessions.Reading) bool { return other == r })
		}
	}
}

// patchOf returns that of a version of a file, or "" if no reading has it.
func (cv *coverage) patchOf(f *file, v sessions.Version) string {
	for _, r := range cv.of(anyone, f) {
		if isSame(r.Version, v) && r.Patch != "" {
			return r.Patch
		}
	}
	return ""
}

// endsLike reports whether a reading was of a file as it is now, on whatever base.
func (f *file) endsLike(r sessions.Reading) bool {
	return r.New == f.version.New || r.Patch != "" && (r.Patch == f.version.Patch || r.Patch == f.whole.Patch)
}

// reached returns the digests of the texts that a reviewer has followed a file to.
func (cv *coverage) reached(name string, f *file, from string) (texts []string) {
	for at := range walk(cv.ownOf(name, f), from, "") {
		texts = append(texts, at.text)
	}
	return texts
}

// makeUp returns readings that amount to a version, or nil if none do. They either lead
// from its old text to its new one, or are the same patch on another base.
func makeUp(readings []sessions.Reading, v sessions.Version) (found []sessions.Reading) {
	arrivals := walk(readings, v.Old, v.Notes)
	for last, ok := arrivals[stop{v.New, true}]; ok; last, ok = arrivals[last.from] {
		if found = append(found, last.by); last.from == (stop{text: v.Old}) {
			break
		}
	}
	if found != nil || v.Patch == "" {
		return found
	}
	for _, r := range readings {
		if r.Patch != v.Patch {
			continue
		}
		if _, isOnTop := walk(readings, r.New, "")[stop{v.Old, true}]; isOnTop || r.Old == v.Old || r.New == v.Old {
			return nil // That is no rebase, but a like edit at another place.
		}
		found = []sessions.Reading{r}
	}
	return found
}

// A stop is a text that readings lead to. noted means that one on the way had the notes
// that are looked for.
type stop struct {
	text  string
	noted bool
}

// An arrival is the last step of the shortest way to a stop.
type arrival struct {
	from stop
	by   sessions.Reading
}

// walk follows one or more readings, each on top of the last, from a text.
func walk(readings []sessions.Reading, start, notes string) map[stop]arrival {
	byOld, arrivals := map[string][]sessions.Reading{}, map[stop]arrival{}
	for _, r := range readings {
		byOld[r.Old] = append(byOld[r.Old], r)
	}
	for queue := []stop{{text: start}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, r := range byOld[from.text] {
			to := stop{r.New, from.noted || notes == "" || r.Notes == notes}
			if _, isReached := arrivals[to]; !isReached {
				arrivals[to], queue = arrival{from, r}, append(queue, to)
			}
		}
	}
	return arrivals
}
