package match_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"openprogram.internal/runtime/internal/text"
	"openprogram.internal/runtime/tools/shared/internal/match"
)

func search(ctx context.Context, s *text.Scanner, expr, content string) (lines []int, err error) {
	p, err := match.Compile(expr, false)
	if err != nil {
		return nil, err
	}
	if err := s.Reset(strings.NewReader(content), int64(len(content)), text.Encoding{}); err != nil {
		return nil, err
	}
	_, err = p.Search(ctx, s, func(hit match.Hit) bool {
		lines = append(lines, hit.Line)
		return true
	})
	return lines, err
}

func joined(lowest, most int, parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), lowest, most), func(s []string) string { return strings.Join(s, "") })
}

func TestLiteralsLoseNoMatch(t *testing.T) {
	s := text.NewScanner(text.Masks{})
	exprs := joined(1, 4, "a", "b", "ab", "B", "k", "s", "é", "|", "(?i)", "(ab|Ba)", "(b|)", "a?", "b*", "(ab)+", "(ba){0,2}", "b{2}", ".", "^", "$", `\b`, "[ab]", "[Bb]",
		"вт", "(?i:Вт)", "(aa|bb|Aa|Bb|kk|ss|Ka|sa|éa|вв|тт|bk|Kb| a|ſ)")
	contents := joined(0, 40, "a", "b", "A", "B", "\n", "\n", " ", "K", "\u212a", "ſ", "é", "É", "в", "В", "\u1c80", "т", "Т")
	rapid.Check(t, func(t *rapid.T) {
		content := contents.Draw(t, "content")
		for _, expr := range rapid.SliceOfN(exprs, 20, 20).Draw(t, "expressions") {
			var want []int
			re := regexp.MustCompile(expr)
			for i, line := range slices.Collect(strings.Lines(content)) {
				if re.MatchString(strings.TrimSuffix(line, "\n")) {
					want = append(want, i+1)
				}
			}
			if got, err := search(t.Context(), s, expr, content); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: lines %v, %v; want %v", expr, got, err, want)
			}
		}
	})
}

func TestCutsAreNotLineEnds(t *testing.T) {
	s := text.NewScanner(text.Masks{})
	content := "first\n<" + strings.Repeat("x", 300_000) + ">\r\nlast"
	for expr, want := range map[string][]int{
		"^x": nil, "x$": nil, `\bx{2}\b`: nil, "x": {2}, "^<x": {2}, "x>$": {2}, `\Qx>`: {2}, `\Qx>\E`: {2}, "st$": {1, 3},
	} {
		if got, err := search(t.Context(), s, expr, content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: lines %v, %v; want %v", expr, got, err, want)
		}
	}
}

func TestMatchAcrossACut(t *testing.T) {
	s := text.NewScanner(text.Masks{})
	filler := strings.Repeat(".", 10_000)
	for at := 190_000; at < 280_000; at += 9_000 {
		content := strings.Repeat(" ", at) + "<" + filler + ">" + strings.Repeat(" ", 300_000)
		if got, err := search(t.Context(), s, `<\.+>`, content); err != nil || len(got) != 1 {
			t.Errorf("at %d: lines %v, %v", at, got, err)
		}
	}
}

// Left alone, this one match would outlast the test's time limit.
func TestSlowMatchCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	expr := strings.Repeat(`\w{1000}`, 100) + `\d`
	_, err := search(ctx, text.NewScanner(text.Masks{}), expr, strings.Repeat("x", 250_000))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
