package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrNoCommit means that a revision does not name a commit.
	ErrNoCommit = errors.New("not a commit")
	// ErrUnrelated means that two commits have no ancestor in common.
	ErrUnrelated = errors.New("no merge base")
)

// An ID is an object's full hash. Only IDs reach git's command line as
// revisions, and a caller's text becomes one only through [Repository.Resolve].
type ID string

// Short is long enough to be unambiguous in the largest repositories.
func (id ID) Short() string { return string(id[:min(len(id), 12)]) }

// parseID returns "" for what is no hash, and for git's hash of zeros.
func parseID(text string) ID {
	if len(text) != 40 && len(text) != 64 || strings.Trim(text, "0123456789abcdef") != "" || strings.Trim(text, "0") == "" {
		return ""
	}
	return ID(text)
}

// Resolve returns the commit that a revision names. It refuses the forms that
// name a path or search messages, which could tell of what is hidden.
func (r *Repository) Resolve(ctx context.Context, revision string) (ID, error) {
	if strings.HasPrefix(revision, "-") || strings.ContainsAny(revision, ":\x00") || strings.Contains(revision, "^{/") {
		return "", ErrNoCommit
	}
	out, err := r.command("rev-parse", "--verify", "--quiet", revision+"^{commit}").line(ctx)
	if err != nil && !errors.Is(err, ErrUnreadable) {
		return "", err
	}
	if id := parseID(out); err == nil && id != "" {
		return id, nil
	}
	return "", errors.Join(ErrNoCommit, err)
}

// Head returns the commit that is checked out, or "" if there is none yet.
func (r *Repository) Head(ctx context.Context) (ID, error) {
	id, err := r.Resolve(ctx, "HEAD")
	if !errors.Is(err, ErrNoCommit) {
		return id, err
	}
	switch _, err := r.command("rev-parse", "--verify", "--quiet", "HEAD").line(ctx); {
	case saysNo(err):
		return "", nil
	case err != nil:
		return "", err
	}
	return "", fmt.Errorf("%w: HEAD is missing or is no commit", ErrUnreadable)
}

// Branch returns the branch that is checked out, or "" if the head is detached.
func (r *Repository) Branch(ctx context.Context) (string, error) {
	ref, err := r.command("symbolic-ref", "--quiet", "HEAD").line(ctx)
	if saysNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// MergeBase returns the best common ancestor of two commits.
func (r *Repository) MergeBase(ctx context.Context, a, b ID) (ID, error) {
	out, err := r.command("merge-base", string(a), string(b)).line(ctx)
	if saysNo(err) {
		return "", ErrUnrelated
	}
	return parseID(out), err
}

// empty returns the ID of the empty tree or blob.
func (r *Repository) empty(kind string) ID {
	object := []byte(kind + " 0\x00")
	if r.settings.last("extensions.objectformat") == "sha256" {
		return ID(fmt.Sprintf("%x", sha256.Sum256(object)))
	}
	return ID(fmt.Sprintf("%x", sha1.Sum(object)))
}
