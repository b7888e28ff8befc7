package main

import (
	"fmt"
	"math"
	"strings"
)

// A line compares the server with one other thing.
type line struct {
	work    string
	ours    sample
	against string
	theirs  sample
	target  target
}

// A target says how to compare the two, and judges the outcome. A nil target
// marks a line that is only for context.
type target func(ours, theirs sample) (ratio, wanted string, met bool)

func atMost(factor float64) target {
	return func(ours, theirs sample) (string, string, bool) {
		ratio := ours.median / theirs.median
		return figure(ratio) + "×", fmt.Sprintf("≤ %g×", factor), ratio <= factor
	}
}

func p99AtMost(factor float64) target {
	return func(ours, theirs sample) (string, string, bool) {
		ratio := ours.p99 / theirs.p99
		return figure(ratio) + "× (p99)", fmt.Sprintf("≤ %g×", factor), ratio <= factor
	}
}

func fasterBy(factor float64) target {
	return func(ours, theirs sample) (string, string, bool) {
		return lead(ours, theirs), fmt.Sprintf("≥ %g× faster", factor), theirs.median >= factor*ours.median
	}
}

func faster(ours, theirs sample) (ratio, wanted string, met bool) {
	return lead(ours, theirs), "faster", ours.median < theirs.median
}

func lead(ours, theirs sample) string {
	if ours.median > theirs.median {
		return figure(ours.median/theirs.median) + "× slower"
	}
	return figure(theirs.median/ours.median) + "× faster"
}

func table(lines []line) string {
	var out strings.Builder
	out.WriteString("| Work | Median | p99 | Against | Median | p99 | Ratio | Target | Result |\n")
	out.WriteString("|---|--:|--:|---|--:|--:|--:|---|---|\n")
	for _, l := range lines {
		ratio, wanted, result := figure(l.ours.median/l.theirs.median)+"×", "", ""
		if l.target != nil {
			var met bool
			ratio, wanted, met = l.target(l.ours, l.theirs)
			if result = "**missed**"; met {
				result = "met"
			}
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s | %s |\n", l.work, l.ours.cells(), l.against, l.theirs.cells(), ratio, wanted, result)
	}
	return out.String()
}

func (s sample) cells() string {
	return fmt.Sprintf("%s %s | %s %s", figure(s.median), s.unit, figure(s.p99), s.unit)
}

// figure keeps three significant digits, up to the third decimal place.
func figure(x float64) string {
	decimals := 2 - math.Floor(math.Log10(x))
	return fmt.Sprintf("%.*f", int(min(max(decimals, 0), 3)), x)
}
