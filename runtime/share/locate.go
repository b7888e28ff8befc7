package share

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"openprogram.internal/authority"
)

// nowhere stands for every path that is in no share, so that the gate's
// answer says nothing about what lies outside. It is never opened.
const nowhere = "/.not-in-any-share"

// No longer argument could name a file, and finding that out would take long.
const maxArgLength = 4 * 4096

// A Place is where a path argument points in one share. Nothing need be there.
type Place struct {
	Folder *Folder
	Rel    string // clean, and empty for the folder itself
}

func (p Place) abs() string { return filepath.Join(p.Folder.dir, p.Rel) }

// Places returns what a path argument can mean, innermost share first. Only
// an absolute path can be in more than one share. A relative one that does not
// start with a share's name is in the project, or else in the only share.
//
// Of the ways to read the argument, the first that is on disk wins, so a name
// that is really there always means itself.
func (s *Set) Places(arg string) []Place {
	if len(arg) > maxArgLength {
		return nil
	}
	spellings := s.spellings(unquote(arg))
	if len(spellings) == 1 && !strings.ContainsFunc(spellings[0], hasLookAlike) {
		return s.placesOf(spellings[0])
	}
	var places []Place
	for _, spelling := range spellings {
		places = s.placesOf(spelling)
		for i, p := range places {
			if found, ok := p.onDisk(); ok {
				places[i] = found
				return places
			}
		}
	}
	return places
}

// placesOf takes path as it is written.
func (s *Set) placesOf(path string) []Place {
	if strings.ContainsRune(path, 0) || strings.Contains("/"+path+"/", "/../") {
		return nil
	}
	path = filepath.Clean(path)
	if !filepath.IsAbs(path) {
		return s.placesOfRelative(path)
	}
	var places []Place
	for _, f := range s.folders {
		for _, spelling := range f.spellings {
			if rel, ok := below(spelling, path); ok {
				places = append(places, Place{f, rel})
				break
			}
		}
	}
	slices.SortStableFunc(places, func(a, b Place) int { return cmp.Compare(len(a.Rel), len(b.Rel)) })
	return places
}

func (s *Set) placesOfRelative(path string) []Place {
	first, rel, _ := strings.Cut(path, "/")
	i := slices.Index(s.names, first)
	if i < 0 {
		i = slices.IndexFunc(s.names, func(name string) bool { return Normalise(name) == Normalise(first) })
	}
	var name string
	switch {
	case i >= 0:
		name = s.names[i]
	case s.project != nil:
		name, rel = s.project.name, path
	case len(s.names) == 1:
		name, rel = s.names[0], path
	}
	if rel == "." {
		rel = ""
	}
	for _, f := range s.folders {
		if f.name == name {
			return []Place{{f, rel}}
		}
	}
	return nil
}

// Locate turns a path argument into the absolute path that the gate judges.
// It starts with the share's real directory, as the owner's rules do.
func (s *Set) Locate(arg string) string {
	places := s.Places(arg)
	if len(places) == 0 {
		return nowhere
	}
	return places[0].abs()
}

// Open opens the path that the gate judged for arg, unless it is hidden. The
// argument says only which share to see it from, which matters where shares
// overlap.
func (s *Set) Open(arg string, judged authority.Path, restricted Restriction) (*File, error) {
	err := errOutside
	for _, p := range s.Places(arg) {
		var file *File
		if file, err = p.Folder.Filter(restricted).open(judged); err == nil || IsFault(err) {
			return file, err
		}
	}
	return nil, err
}

// below returns path relative to dir, which is "" for dir itself.
func below(dir, path string) (rel string, ok bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

// Quote keeps a path on one line, in a form that is accepted as an argument.
func Quote(path string) string {
	breaksLines := func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }
	if utf8.ValidString(path) && !strings.ContainsFunc(path, breaksLines) {
		return path
	}
	return strconv.Quote(path)
}

func unquote(arg string) string {
	if strings.HasPrefix(arg, `"`) {
		if path, err := strconv.Unquote(arg); err == nil {
			return path
		}
	}
	return arg
}

// spellings returns arg, and then what it may stand for if it is written as
// hosts, compilers and models write paths. The last is the most changed.
func (s *Set) spellings(arg string) []string {
	all := []string{arg}
	for _, respell := range []func(string) string{s.withoutMention, fromURL, withSlashes, s.withHome, withoutLine} {
		for _, spelling := range all {
			if other := respell(spelling); !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// withoutMention drops the @ with which hosts mention a file, unless it starts
// a real name such as @types.
func (s *Set) withoutMention(arg string) string {
	rest, ok := strings.CutPrefix(arg, "@")
	if first, _, _ := strings.Cut(arg, "/"); !ok || slices.ContainsFunc(s.placesOf(first), Place.exists) {
		return arg
	}
	return rest
}

func fromURL(arg string) string {
	if strings.HasPrefix(arg, "file:") {
		if u, err := url.Parse(arg); err == nil && u.Path != "" && (u.Host == "" || u.Host == "localhost") {
			return u.Path
		}
	}
	return arg
}

func withSlashes(arg string) string { return strings.ReplaceAll(arg, `\`, "/") }

func (s *Set) withHome(arg string) string {
	if rest, ok := below("~", arg); ok && s.home != "" {
		return s.home + "/" + rest
	}
	return arg
}

// withoutLine drops a position such as :12, :12:5, :12-20 or #L12-L20.
func withoutLine(arg string) string {
	path := arg
	for {
		rest := strings.TrimRight(path, "0123456789")
		marks := []string{":", "#L", "-L", "-"}
		i := slices.IndexFunc(marks, func(mark string) bool { return strings.HasSuffix(rest, mark) })
		if rest == path || i < 0 {
			return arg
		}
		path = strings.TrimSuffix(rest, marks[i])
		if marks[i][0] != '-' {
			arg = path // A range counts only once its start has been seen.
		}
	}
}

// Normalise gives one form to names that look the same: composed and
// decomposed accents, and the kinds of space, quotation mark and hyphen.
func Normalise(name string) string {
	if !utf8.ValidString(name) {
		return name
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
			return r
		case unicode.Is(unicode.Zs, r):
			return ' '
		case r == '‘' || r == '’':
			return '\''
		case r == '“' || r == '”':
			return '"'
		case '\u2010' <= r && r <= '\u2013':
			return '-'
		}
		return r
	}, norm.NFC.String(name))
}

// hasLookAlike reports whether [Normalise] may give r and another one form.
func hasLookAlike(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(` '"-`, r) }

func (p Place) exists() bool {
	_, err := os.Lstat(p.abs())
	return err == nil
}

// onDisk returns the place as its names are spelt on disk. A name that is not
// there stands for the one name beside it that looks the same. It is false if
// there is none, or more than one.
func (p Place) onDisk() (Place, bool) {
	if p.Rel == "" || p.exists() {
		return p, true
	}
	dir, name := filepath.Split(p.Rel)
	parent, ok := Place{p.Folder, strings.TrimSuffix(dir, "/")}.onDisk()
	if !ok {
		return p, false
	}
	found := Place{p.Folder, filepath.Join(parent.Rel, name)}
	if found.exists() {
		return found, true
	}
	filter := p.Folder.Filter(nil)
	if filter.Check(parent.Rel, true) != nil {
		return p, false
	}
	entries, _ := os.ReadDir(parent.abs()) // What cannot be listed has no name to offer.
	name = Normalise(name)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return Normalise(e.Name()) != name || filter.Check(filepath.Join(parent.Rel, e.Name()), e.IsDir()) != nil
	})
	if len(entries) != 1 {
		return p, false
	}
	return Place{p.Folder, filepath.Join(parent.Rel, entries[0].Name())}, true
}
