package shared

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"openprogram.internal/runtime/tool"
)

// nowhere stands for every path that is in no share, so that the gate's
// answer says nothing about what lies outside. It is never opened.
const nowhere = "/.not-in-any-share"

var errOutside = errors.New("outside the share")

// A place is a path argument as one share reads it.
type place struct {
	folder *folder
	rel    string
}

// locate answers in terms of the share's resolved directory, as the owner's
// rules are written.
func (l *library) locate(arg string) string {
	places := l.places(arg)
	if len(places) == 0 {
		return nowhere
	}
	return filepath.Join(places[0].folder.dir, places[0].rel)
}

// places returns the readings of arg, innermost share first. Only an absolute
// path can have more than one.
func (l *library) places(arg string) []place {
	arg = unquote(arg)
	if strings.ContainsRune(arg, 0) || strings.Contains("/"+arg+"/", "/../") {
		return nil
	}
	arg = filepath.Clean(arg)
	var places []place
	for _, f := range l.folders {
		for _, spelling := range []string{f.name, f.configured, f.dir} {
			if rel, ok := below(spelling, arg); ok {
				places = append(places, place{f, rel})
				break
			}
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(len(a.rel), len(b.rel)) })
	return places
}

// target finds the path that the gate judged. The argument says only which
// share to see it from, which matters where shares overlap.
func (l *library) target(call *tool.Call, arg string) (*found, error) {
	err := errOutside
	if len(call.Paths) == 0 {
		return nil, err
	}
	for _, p := range l.places(arg) {
		var f *found
		if f, err = p.folder.find(call.Paths[0]); err == nil || isFault(err) {
			return f, err
		}
	}
	return nil, err
}

// meansAllShares reports whether arg is one of the ways to give no path.
func meansAllShares(arg string) bool { return arg == "" || arg == "." || arg == "./" }

// below returns path relative to dir, which is "" for dir itself.
func below(dir, path string) (rel string, ok bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

// quote keeps a path on one line, in a form that is accepted back.
func quote(path string) string {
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
