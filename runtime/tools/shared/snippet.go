package shared

import (
	"slices"

	"openprogram.internal/runtime/internal/text"
	"openprogram.internal/runtime/tools/shared/internal/match"
)

const (
	maxWholeLine = 500 // a longer one is shown only around its match
	margin       = 120
	ellipsis     = "…"
)

// snippet returns a copy of a matching line, or of a long one the parts near
// each end of the match.
func snippet(hit match.Hit) []byte {
	line := hit.Text
	if len(line) <= maxWholeLine && hit.Cuts == (text.Cuts{}) {
		return slices.Clone(line)
	}
	at := func(i int) int { return text.Boundary(line, min(max(i, 0), len(line))) }
	from, to := at(hit.Start-margin), at(hit.End+margin)
	var out []byte
	if from > 0 || hit.Before {
		out = append(out, ellipsis...)
	}
	if hit.End-hit.Start > 2*margin {
		out = append(append(out, line[from:at(hit.Start+margin)]...), ellipsis...)
		from = at(hit.End - margin)
	}
	out = append(out, line[from:to]...)
	if to < len(line) || hit.After {
		out = append(out, ellipsis...)
	}
	return out
}

// lineStart returns a line, or the start of a long one.
func lineStart(line []byte) []byte {
	if len(line) <= maxWholeLine {
		return line
	}
	return slices.Concat(line[:text.Boundary(line, 2*margin)], []byte(ellipsis))
}
