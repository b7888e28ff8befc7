package testscripts

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/testscripts/internal/build"
)

func TestLinks(t *testing.T) {
	t.Parallel()
	// The cache of go test watches only paths that start with this module's.
	pages := readPages(t, os.DirFS(build.Checkout(t)+"/testscripts/.."))
	for name, text := range pages {
		for _, link := range relativeLinks(text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			page, ok := pages[target]
			if !ok {
				t.Errorf("%s links to %s, which is not a page of the release archive", name, link)
			} else if anchor != "" && !slices.Contains(anchors(page), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", name, link)
			}
		}
	}
}

// readPages returns the pages that scripts/release packs, by path and without
// their fenced code. A link to any other file would be dead in the archive.
func readPages(t *testing.T, checkout fs.FS) map[string]string {
	t.Helper()
	names := []string{"README.md", "CHANGELOG.md", "testscripts/README.md"}
	err := fs.WalkDir(checkout, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	fenced := regexp.MustCompile("(?ms)^```.*?^```")
	pages := map[string]string{}
	for _, name := range names {
		text, err := fs.ReadFile(checkout, name)
		if err != nil {
			t.Fatal(err)
		}
		pages[name] = fenced.ReplaceAllString(string(text), "")
	}
	return pages
}

func relativeLinks(page string) (links []string) {
	prose := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(page, "")
	for _, match := range regexp.MustCompile(`\]\(([^)\s]+)`).FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], "://") {
			links = append(links, match[1])
		}
	}
	return links
}

// anchors names the page's headings as GitHub does.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
