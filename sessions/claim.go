package sessions

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"time"

	"openprogram.internal/sessions/internal/db"
	"openprogram.internal/sessions/internal/filelock"
)

// keptFor is how long a copy of a file is kept, and an idle review that has no session
// to be erased with.
const keptFor = 30 * 24 * time.Hour

// A ReviewClaim is the sole right, among all processes, to change a review. It
// ends with [ReviewClaim.Close] or with the process. Each of its changes is one
// synced commit, and returns [ErrNotFound] if the review has been erased.
type ReviewClaim struct {
	view  *View
	locks []*filelock.Lock
	id    string
	// isNew is set until the review is first stored.
	isNew bool
}

// ClaimReview returns the review of a site, without its State, and the claim on it.
// A site that has none gets a new one, which is stored with the claim's first change.
// An id names another to take, such as one from schema 2. That becomes the site's if it has none.
//
// It may return [ErrNotFound], or [ErrBusy] with only the id of the review, which is
// empty if that is not stored yet.
func (v *View) ClaimReview(ctx context.Context, at Site, id string) (_ *ReviewClaim, r Review, err error) {
	c := &ReviewClaim{view: v}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	// The lock on the site keeps two processes from each giving it a review.
	site := fmt.Sprintf("%q %q %q", v.project, at.Repository, at.Branch)
	if at.Branch == Detached {
		site += at.WorkTree
	}
	busy := c.lock(ctx, site)
	own, err := v.ReviewAt(ctx, at)
	if c.id = cmp.Or(id, own); err != nil || busy != nil {
		return nil, Review{ID: own}, cmp.Or(err, busy)
	}
	if c.isNew = c.id == ""; c.isNew {
		var random [8]byte
		rand.Read(random[:])
		c.id = "review_" + hex.EncodeToString(random[:])
	}
	if err := c.lock(ctx, c.id); err != nil {
		return nil, Review{ID: c.id}, err
	}
	if r, err = c.review(ctx, at.Repository); own != "" && own != c.id {
		at.Branch = r.Branch
	}
	r.Site = at
	return c, r, err
}

// PeekAtReview returns what [View.ClaimReview] would, without the claim. A new review has no id.
func (v *View) PeekAtReview(ctx context.Context, at Site, id string) (Review, error) {
	own, err := v.ReviewAt(ctx, at)
	if err != nil {
		return Review{}, err
	}
	id = cmp.Or(id, own)
	r, err := (&ReviewClaim{view: v, id: id, isNew: id == ""}).review(ctx, at.Repository)
	r.Site = at
	return r, err
}

func (c *ReviewClaim) lock(ctx context.Context, name string) error {
	lock, err := c.view.lockSession(ctx, name)
	if err == nil {
		c.locks = append(c.locks, lock)
	}
	return err
}

func (c *ReviewClaim) review(ctx context.Context, repository string) (Review, error) {
	return read(ctx, c.view, func(tx *db.Tx) (Review, error) {
		if !c.isNew {
			return c.view.findReview(tx, c.id)
		}
		dismissals, err := findDismissals(tx, repository)
		return Review{ID: c.id, Dismissals: dismissals}, err
	})
}

// Close ends the claim.
func (c *ReviewClaim) Close() {
	for _, lock := range c.locks {
		lock.Release()
	}
}

// An Update is what is stored together with a review's own record.
type Update struct {
	// Findings have changed, and Absorbed are the ids of those that have become part of one.
	Findings []Finding
	Absorbed []string
	// Readings are new. Void are to be forgotten, whichever review has them.
	Readings, Void []Reading
	// Branches, unless nil, are all that the repository has. The copies of any other
	// are dropped, and so are all that are old.
	Branches []string
}

// Save stores r, but none of its findings that the update lacks.
func (c *ReviewClaim) Save(ctx context.Context, r *Review, u Update) error {
	return c.write(ctx, func(tx *db.Tx, key int64) {
		tx.Exec("UPDATE reviews SET repository = ?, branch = ?, work_tree = ?, updated_at = ?, record = ? WHERE key = ?",
			r.Repository, r.Branch, r.WorkTree, now(), encodeRecord(r), key)
		for _, part := range r.Parts {
			tx.Exec("INSERT OR IGNORE INTO review_sessions (session, review) SELECT key, ? FROM sessions WHERE id = ?", key, part.SessionID)
		}
		for i := range u.Findings {
			saveFinding(tx, key, &u.Findings[i])
		}
		for _, id := range u.Absorbed {
			tx.Exec("DELETE FROM findings WHERE number = ? AND review = ?", findingIDs.key(id), key)
		}
		for _, reading := range u.Void {
			forgetReading(tx, reading)
		}
		for _, reading := range u.Readings {
			saveReading(tx, key, reading)
		}
		if u.Branches != nil {
			sweep(tx, r.Repository, append(u.Branches, r.Branch, Detached, ""))
		}
	})
}

// sweep leaves the findings of a branch that has gone, and what was finished on it.
func sweep(tx *db.Tx, repository string, branches []string) {
	old := now().Add(-keptFor)
	tx.Exec("DELETE FROM reviews WHERE updated_at < ? AND key NOT IN (SELECT review FROM review_sessions)", old)
	tx.Exec("DELETE FROM copies WHERE created_at < ?", old)
	tx.Exec(`DELETE FROM copies WHERE review IN
		(SELECT key FROM reviews WHERE repository = ? AND branch NOT IN (SELECT value FROM json_each(?)))`, repository, string(encodeRecord(branches)))
}

// SaveFinding stores f, and gives it an id if it has none.
func (c *ReviewClaim) SaveFinding(ctx context.Context, f *Finding) error {
	return c.write(ctx, func(tx *db.Tx, key int64) { saveFinding(tx, key, f) })
}

func (c *ReviewClaim) write(ctx context.Context, work func(tx *db.Tx, review int64)) error {
	err := c.view.db.Write(ctx, func(tx *db.Tx) error {
		if c.isNew {
			tx.Exec("INSERT INTO reviews (id, created_at, project, work_tree, record) VALUES (?, ?, ?, '', ?)",
				c.id, now(), c.view.project, encodeRecord(Review{}))
		}
		key := tx.Int("SELECT key FROM reviews WHERE id = ?", c.id)
		if key == 0 {
			return notFound("review")
		}
		// A global review takes in a project's files, so it becomes the project's as a session does.
		tx.Exec("UPDATE reviews SET project = ? WHERE key = ? AND project = ''", c.view.project, key)
		work(tx, int64(key))
		return nil
	})
	c.isNew = c.isNew && err != nil
	return err
}
