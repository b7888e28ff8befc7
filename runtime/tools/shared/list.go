package shared

import (
	"context"
	"errors"

	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

const (
	maxOutlineLevels = 16
	listingCut       = "cut to fit; for the rest, give a deeper path or a narrower glob, such as [n-z]*"
)

func (ts *toolset) listTool() *tool.Tool {
	return &tool.Tool{
		Name: listName,
		Description: "List the owner's shared folders, or the files under a path in one, recursively. " +
			"Paths are <share>/<relative>, one a line; a directory ends in /.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"Omit it to see the shares."},` +
			`"glob":{"type":"string","maxLength":256,"description":"Only matching files: *.go at any depth, or src/**/*.{ts,tsx}."}` +
			`},"additionalProperties":false}`),
		Run: tool.Typed(ts.list),
	}
}

type listArgs struct {
	Path string `json:"path"`
	Glob string `json:"glob"`
}

func (ts *toolset) list(ctx context.Context, call *tool.Call, args listArgs) (tool.Result, error) {
	levels := everyLevel
	if ts.meansAllShares(args.Path) && args.Glob == "" {
		levels, call.Version = 0, nil // The shares are the same in every version.
	}
	s, err := ts.scope(call, listName, args.Path, args.Glob, "")
	if err != nil {
		return nil, err
	}
	p, err := s.listing(ctx, levels)
	switch {
	case errors.Is(err, errEnough) && levels > 0 && args.Glob == "":
		return s.outline(ctx)
	case errors.Is(err, errEnough):
		return p.resultWith(listingCut), nil
	case err != nil:
		return nil, err
	case p.empty():
		return s.nothing("no files"), nil
	}
	return p.result(), nil
}

// outline lists as many whole levels as fit, which shows a large tree better
// than its first branch in full would.
func (s *scope) outline(ctx context.Context) (tool.Result, error) {
	var fitting *page
	for levels := 1; ; levels++ {
		p, err := s.listing(ctx, levels)
		switch {
		case errors.Is(err, errEnough) && fitting == nil:
			return p.resultWith(listingCut), nil
		case err != nil && !errors.Is(err, errEnough):
			return nil, err
		case err != nil || levels > maxOutlineLevels:
			return fitting.resultWith("too many files to fit; for the rest, list a directory that ends in / or give a glob"), nil
		}
		fitting = p
	}
}

func (s *scope) listing(ctx context.Context, levels int) (*page, error) {
	p := new(s.blank)
	add := func(path string) error { return p.add(share.Quote(path)) }
	if s.stored != nil {
		return p, s.listStored(ctx, levels, add)
	}
	return p, s.walk(ctx, levels, func(e *share.Entry) error { return add(e.Path()) })
}
