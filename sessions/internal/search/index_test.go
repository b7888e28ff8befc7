package search

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnalyseBoundsADocument(t *testing.T) {
	var text strings.Builder
	for i := range 2 * maxNewTerms {
		fmt.Fprintf(&text, "w%d ", i)
	}
	if got, want := len(strings.Fields(string(Analyse(text.String())))), verbatimTerms+maxNewTerms; got != want {
		t.Errorf("the document has %d terms, want %d", got, want)
	}
}
