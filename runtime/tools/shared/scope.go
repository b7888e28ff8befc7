package shared

import (
	"bytes"
	"context"
	"io"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"openprogram.internal/runtime/internal/glob"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

const everyLevel = math.MaxInt

// A scope is the part of the shares that one listing or search covers.
type scope struct {
	// It is either roots on disk, or a path in a version that git has stored.
	roots  []*share.Entry
	stored *stored
	glob   picker
	blank  page // what each answer starts from
	// unread counts the stored files that could not be had.
	unread int
	// visited is whether a walk has met any file that fits the glob.
	visited bool
}

// scope starts from path, or from every share that is there.
func (ts *toolset) scope(call *tool.Call, toolName, path, pattern, rev string) (*scope, error) {
	g, err := parseGlob(pattern)
	if err != nil {
		return nil, err
	}
	s, restricted := &scope{glob: g, blank: ts.newPage()}, restriction(call, toolName)
	if s.stored, err = ts.stored(call, toolName, path, rev); s.stored != nil || err != nil {
		return s, err
	}
	if ts.meansAllShares(path) {
		s.roots, err = ts.shares.Tops(restricted)
		return s, err
	}
	root, err := ts.open(call, path, restricted)
	if err != nil {
		return nil, err
	}
	s.roots = []*share.Entry{root.Entry}
	return s, root.Close()
}

// meansAllShares reports whether arg is one of the ways to give no path. Where
// there is a project, "." is that.
func (ts *toolset) meansAllShares(arg string) bool {
	return arg == "" || (arg == "." || arg == "./") && ts.shares.Project() == nil
}

// nothing is the result when nothing was found: the usual note, unless it was
// the glob that matched no file.
func (s *scope) nothing(usual string) tool.Result {
	if s.glob.variants != nil && !s.visited {
		usual = noFileFits
	}
	return new(page).resultWith(usual)
}

// walk is [share.Entry.Walk] from each root, for the entries that fit the glob.
func (s *scope) walk(ctx context.Context, levels int, visit func(*share.Entry) error) error {
	for _, root := range s.roots {
		err := root.Walk(ctx, levels, func(e *share.Entry) error {
			if !s.glob.picks(root.Path(), e.Path()) {
				return nil
			}
			s.visited = true
			return visit(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Without it, a glob that is written wrongly would pass for a search that
// found nothing.
const noFileFits = "no file fits the glob; write it like *.go or src/**/*.{ts,tsx}"

// A picker picks paths out of a walk, by a glob. The zero value picks them all.
type picker struct {
	variants []string
	negated  bool
}

func parseGlob(pattern string) (g picker, err error) {
	if err := glob.Check(pattern); err != nil || pattern == "" {
		return g, err
	}
	pattern, g.negated = strings.CutPrefix(share.Normalise(pattern), "!")
	if strings.HasSuffix(pattern, "/") {
		pattern = path.Join("**", pattern, "**/*")
	}
	g.variants = []string{pattern}
	// A directory such as [id] may have been copied from a listing.
	if literal := strings.ReplaceAll(pattern, "[", `\[`); literal != pattern && doublestar.ValidatePattern(literal) {
		g.variants = append(g.variants, literal)
	}
	return g, nil
}

// picks takes paths as they are shown.
func (g picker) picks(root, shown string) bool {
	if g.variants == nil {
		return true
	}
	root, shown = share.Normalise(root), share.Normalise(strings.TrimSuffix(shown, "/"))
	return g.negated != slices.ContainsFunc(g.variants, func(pattern string) bool { return matches(pattern, root, shown) })
}

// matches lets a pattern with a slash start from the root of the walk, from
// the share, or from the share's name.
func matches(pattern, root, shown string) bool {
	if !strings.Contains(pattern, "/") {
		return doublestar.MatchUnvalidated(pattern, path.Base(shown))
	}
	pattern = strings.TrimPrefix(pattern, "./")
	fromRoot := strings.TrimPrefix(shown, root)
	_, fromShare, _ := strings.Cut(shown, "/")
	return doublestar.MatchUnvalidated(pattern, fromRoot) ||
		doublestar.MatchUnvalidated(pattern, fromShare) ||
		doublestar.MatchUnvalidated(pattern, shown)
}

const (
	maxWorkers = 8
	// Handing over files one by one would cost more than searching them.
	// Batches start small all the same, so that a few large files are shared out.
	maxBatchFiles = 32
	// How far the workers may run ahead of a slow file.
	maxBatchesAhead = 64
)

// A job adds what it has to say about one file to out.
type job func(ctx context.Context, file content, out *page) error

// A content is an open file, with its path as that is shown.
type content struct {
	io.ReaderAt
	size int64
	path string
}

func (do job) onDisk(ctx context.Context, e *share.Entry, out *page) error {
	file, err := e.Open()
	if err != nil {
		return share.OnlyFault(err)
	}
	defer file.Close()
	return do(ctx, content{file, file.Size, e.Path()}, out)
}

// A batch is files that are next to each other in path order.
type batch struct {
	files []*share.Entry

	done chan struct{} // closed once out and err are set
	out  page
	err  error
}

func newBatch(size int) *batch {
	return &batch{files: make([]*share.Entry, 0, size), done: make(chan struct{})}
}

// eachFile does a job on each file in the scope, and joins the output in
// path order. It stops at the first error in that order, or with errEnough.
func (s *scope) eachFile(ctx context.Context, do job) (*page, error) {
	if s.stored != nil {
		return s.eachStored(ctx, do)
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	todo, inOrder := make(chan *batch, workers), make(chan *batch, maxBatchesAhead)
	for range workers {
		running.Go(func() {
			for b := range todo {
				b.run(ctx, do)
			}
		})
	}
	var walkErr error
	running.Go(func() {
		defer close(inOrder)
		defer close(todo)
		defer tool.Recover(&walkErr)
		walkErr = s.inBatches(ctx, func(b *batch) {
			todo <- b
			select {
			case inOrder <- b:
			case <-ctx.Done():
			}
		})
	})

	joined := new(s.blank)
	for b := range inOrder {
		<-b.done
		for line := range bytes.Lines(b.out.lines) {
			if err := joined.add(string(line[:len(line)-1])); err != nil {
				return joined, err
			}
		}
		if b.err != nil {
			return joined, b.err
		}
	}
	if walkErr != nil {
		return joined, walkErr
	}
	return joined, ctx.Err()
}

// inBatches submits every batch that it starts, so that its files are released.
func (s *scope) inBatches(ctx context.Context, submit func(*batch)) error {
	b := newBatch(1)
	defer func() { submit(b) }()
	return s.walk(ctx, everyLevel, func(e *share.Entry) error {
		if e.IsDir() {
			return nil
		}
		e.Retain()
		b.files = append(b.files, e)
		if len(b.files) == cap(b.files) {
			submit(b)
			b = newBatch(min(cap(b.files)+1, maxBatchFiles))
		}
		return nil
	})
}

func (b *batch) run(ctx context.Context, do job) {
	defer close(b.done)
	defer tool.Recover(&b.err)
	for _, file := range b.files {
		defer file.Release()
	}
	for _, file := range b.files {
		if b.err = ctx.Err(); b.err == nil {
			b.err = do.onDisk(ctx, file, &b.out)
		}
		if b.err != nil {
			return
		}
	}
}
