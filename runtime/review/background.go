package review

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/notebook"
	"openprogram.internal/runtime/review/related"
	"openprogram.internal/runtime/tool"
)

// A background is what a round reads besides the change, to spare its reviewers the asking.
// Each piece is read only where the tool that would show it may be called.
type background struct {
	rules rulebook
	// commits are the change's own, with their messages, the newest first.
	commits string
	related *related.Search
	// tools are those on whose terms it was read.
	tools []string
}

// readBackground reads that for some patches.
func (c *change) readBackground(ctx context.Context, call *tool.Call, repo *checkout.Checkout, patches part) (b background, err error) {
	b.related = related.NewSearch(nil)
	b.tools = slices.DeleteFunc([]string{readTool, logTool, grepTool}, func(name string) bool { return !call.MayCall(name) })
	if slices.Contains(b.tools, readTool) {
		if b.rules, err = c.readRules(ctx, repo, patches.paths()); err != nil {
			return b, err
		}
	}
	within := git.CommonPath(c.selection.paths)
	if abs := filepath.Join(c.diff.Top, within); slices.Contains(b.tools, logTool) && !call.Restricted(logTool, authority.Path{Named: abs, Real: abs}) {
		if b.commits, err = c.readMessages(ctx, repo, within); err != nil {
			return b, err
		}
	}
	if slices.Contains(b.tools, grepTool) {
		b.related, err = c.searchRelated(ctx, call, repo, patches)
	}
	return b, err
}

// readMessages indents them, so that none can pass for anything else.
func (c *change) readMessages(ctx context.Context, repo *checkout.Checkout, within string) (string, error) {
	const most, longest = 50, 2000
	commits, err := repo.Messages(ctx, c.diff.Span, within, most)
	var list strings.Builder
	for _, commit := range commits {
		message := strings.NewReplacer("\r\n", "\n  ", "\n", "\n  ", "\r", "\n  ").Replace(tool.Clip(strings.TrimSpace(commit.Message), longest))
		fmt.Fprintf(&list, "Commit %s: %s\n", commit.ID.Short(), message)
	}
	return list.String(), err
}

// searchRelated makes one pass over the share. In a vast one it stops early, with what it has found.
func (c *change) searchRelated(ctx context.Context, call *tool.Call, repo *checkout.Checkout, patches part) (*related.Search, error) {
	const timeLimit = 10 * time.Second
	var changes []related.Change
	for _, p := range patches {
		change := related.Change{Path: p.file.Path, Text: p.file.Texts.New, Hunks: p.hunks, IsPlan: p.isPlan()}
		if p.file.Status == checkout.Renamed || p.file.Status == checkout.Deleted {
			change.OldPath = p.file.OldPath
		}
		changes = append(changes, change)
	}
	search := related.NewSearch(changes)
	if search.IsEmpty() {
		return search, nil
	}
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	hidden := map[string]bool{} // These may have visible names, if they were renamed.
	for _, h := range c.diff.Hidden {
		hidden[h.Path()] = true
	}
	isWanted := func(path string) bool {
		return search.Wants(path) && !hidden[path] && !isVendored(path) && !endsWith(path, ".min.js", ".map") && !notebook.Is(path)
	}
	isRestricted := func(path authority.Path) bool { return call.Restricted(grepTool, path) }
	err := repo.EachText(limited, c.diff.Span, isRestricted, isWanted, func(path, text string) { search.Visit(c.mask(path), text) })
	if search.IsCutShort = errors.Is(err, context.DeadlineExceeded); search.IsCutShort {
		err = ctx.Err()
	}
	return search, err
}
