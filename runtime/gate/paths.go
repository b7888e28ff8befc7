package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/mounts"
	"openprogram.internal/runtime/internal/worktree"
	"openprogram.internal/runtime/tool"
)

// pathArgs names the arguments that hold paths, and those that hold a patch.
func pathArgs(t *tool.Tool, bareName string) (paths, patches []string) {
	usual := []string{"path", "paths", "file_path", "source", "destination"}
	switch {
	case authority.IsWriter(bareName):
		return append(usual, t.PathArgs...), []string{"patch", "diff", "input"}
	case t.PathArgs != nil:
		return t.PathArgs, nil
	default:
		return usual, []string{"patch"}
	}
}

// resolvePaths returns the paths that a call names. For an external tool it
// also writes the real paths back into the arguments, so that the program
// opens what the gate judged.
func resolvePaths(t *tool.Tool, bareName string, args json.RawMessage) ([]authority.Path, json.RawMessage, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(args, &fields); err != nil {
		return nil, nil, err
	}
	pathNames, patchNames := pathArgs(t, bareName)
	r := resolver{locate: t.Locate}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// Go programs, among others, read "Path" as "path".
		is := func(candidate string) bool { return strings.EqualFold(name, candidate) }
		isPath := slices.ContainsFunc(pathNames, is)
		if !isPath && !slices.ContainsFunc(patchNames, is) {
			continue
		}
		r.stray = t.Schema.Overlooks(name) || t.Misplaced != nil && t.Misplaced(name, fields)
		var patch string
		switch {
		case isPath:
			fields[name] = r.argument(fields[name])
		case json.Unmarshal(fields[name], &patch) == nil:
			for _, path := range patchPaths(patch) {
				r.path(path)
			}
		case authority.IsWriter(bareName) && (fields[name][0] == '[' || fields[name][0] == '{'):
			r.found = append(r.found, authority.Path{}) // A patch that cannot be read could name any file.
		}
	}
	if len(r.found) == 0 && t.DefaultPath != "" {
		r.path(t.DefaultPath)
	}
	if !t.External || len(r.found) == 0 {
		return r.found, args, nil
	}
	args, err := json.Marshal(fields)
	return r.found, args, err
}

type resolver struct {
	locate func(string) string
	stray  bool // whether the current argument's paths are [authority.Path.Stray]
	found  []authority.Path
}

// argument takes a path or a list of them, and returns it with each resolved.
// Anything else counts as a path that cannot be determined.
func (r *resolver) argument(value json.RawMessage) json.RawMessage {
	var (
		one  string
		many []string
	)
	switch {
	case string(value) == "null":
	case json.Unmarshal(value, &one) == nil:
		value, _ = json.Marshal(r.path(one)) // strings always marshal
	case json.Unmarshal(value, &many) == nil:
		for i := range many {
			many[i] = r.path(many[i])
		}
		value, _ = json.Marshal(many)
	default:
		r.found = append(r.found, authority.Path{})
	}
	return value
}

// path records arg and returns its real path, or arg itself if it has none.
func (r *resolver) path(arg string) string {
	abs := arg
	if r.locate != nil {
		abs = r.locate(arg)
	}
	resolved, err := RealPath(abs)
	if err != nil {
		r.found = append(r.found, authority.Path{})
		return arg
	}
	r.found = append(r.found, authority.Path{Named: filepath.Clean(abs), Real: resolved, Stray: r.stray})
	return resolved
}

// patchPaths lists the files that a unified, git or "*** Begin Patch" patch
// names. Where a line could be read two ways, it counts as naming a file.
func patchPaths(patch string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		line = strings.TrimSpace(line)
		if pair, ok := strings.CutPrefix(line, "diff --git "); ok {
			paths = append(paths, strings.Fields(pair)...)
		}
		for _, marker := range []string{
			"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:",
			"--- ", "+++ ", "Index: ", "rename from ", "rename to ", "copy from ", "copy to ",
		} {
			if rest, ok := strings.CutPrefix(line, marker); ok {
				path, _, _ := strings.Cut(strings.TrimSpace(rest), "\t") // a timestamp may follow
				paths = append(paths, path)
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "/dev/null" })
}

// The kernel gives up at about the same sizes.
const (
	maxSymlinks   = 40
	maxPathLength = 4096
)

// RealPath resolves every symlink in an absolute path. Unlike
// [filepath.EvalSymlinks] it accepts a path that does not exist yet, and
// follows a dangling link to where a write through it would land.
func RealPath(abs string) (string, error) {
	if !filepath.IsAbs(abs) || len(abs) > maxPathLength {
		return "", fmt.Errorf("not an absolute path of at most %d bytes", maxPathLength)
	}
	resolved, rest, links := "/", abs, 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" {
			continue
		}
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		switch {
		case err == nil:
			links++
			if links > maxSymlinks {
				return "", fmt.Errorf("resolve %s: %w", abs, syscall.ELOOP)
			}
			if filepath.IsAbs(target) {
				resolved = "/"
			}
			rest = target + "/" + rest
		case isNotSymlink(err) && !strings.ContainsRune(name, 0):
			resolved = next
		default:
			return "", err
		}
	}
	return resolved, nil
}

func isNotSymlink(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Restricts reports whether a deny or ask rule keeps the named tool from path.
func (g *Gate) Restricts(tool string, path authority.Path) bool {
	return g.policyWith(new(aliasFinder)).Restricts(tool, path)
}

// policyWith returns the policy for one call. It follows a file to the other
// paths that it has at the time of that call.
func (g *Gate) policyWith(finder *aliasFinder) *authority.Policy {
	finder.mounts = &g.mounts
	policy := *g.Policy
	policy.Aliases = finder.find
	return &policy
}

// An aliasFinder looks at each directory once, however many of its files a
// call comes across. It is safe for concurrent use.
type aliasFinder struct {
	mounts *mounts.Cache
	// fromParent saves a look-up for each file of a walk. It misses only the
	// twins of a work tree's own top, and not those of anything in it.
	fromParent bool

	mu    sync.Mutex
	twins map[string][]twin // by directory
}

// A twin is another work tree of the repository that is checked out at top.
type twin struct {
	top, dir string
	isMain   bool
}

func (f *aliasFinder) find(abs string) []authority.Alias {
	f.mu.Lock()
	defer f.mu.Unlock()
	var aliases []authority.Alias
	for _, name := range f.mounts.Table().OtherNames(abs) {
		aliases = append(aliases, authority.Alias{Path: name.Path, Kind: authority.Mounted, Top: name.Mirror})
	}
	start := abs
	if f.fromParent {
		start = filepath.Dir(abs)
	}
	for _, t := range f.twinsAt(start) {
		alias := authority.Alias{Path: filepath.Join(t.dir, abs[len(t.top):]), Kind: authority.InMainWorktree}
		if !t.isMain {
			alias.Kind, alias.Top = authority.InLinkedWorktree, t.dir
		}
		aliases = append(aliases, alias)
	}
	return aliases
}

// twinsAt returns the twins of each work tree that is at or above abs.
func (f *aliasFinder) twinsAt(abs string) []twin {
	twins, known := f.twins[abs]
	if known {
		return twins
	}
	if parent := filepath.Dir(abs); parent != abs {
		twins = slices.Clip(f.twinsAt(parent))
	}
	if tree, ok := worktree.At(abs); ok {
		if tree.IsLinked() {
			twins = append(twins, twin{top: abs, dir: tree.Main, isMain: true})
		}
		for _, dir := range tree.Linked() {
			if dir != abs {
				twins = append(twins, twin{top: abs, dir: dir})
			}
		}
	}
	if f.twins == nil {
		f.twins = map[string][]twin{}
	}
	f.twins[abs] = twins
	return twins
}
