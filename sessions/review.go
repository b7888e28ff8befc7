package sessions

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"openprogram.internal/sessions/internal/db"
	"openprogram.internal/sessions/internal/filelock"
)

// A Review is the work of some agents on one change, over any number of rounds.
// It is erased with the last of its sessions.
type Review struct {
	ID string `json:"-"`
	// WorkTree is the top of the work tree that the last round read.
	WorkTree string `json:"-"`
	// Repository is the directory that all of its work trees have in common.
	Repository string `json:"repository"`

	Subject Subject  `json:"subject"`
	Focus   string   `json:"focus"`
	Agents  []string `json:"agents"`
	Effort  string   `json:"effort"`

	Round int `json:"round"`
	// Ended is false while the round runs, and after it was stopped.
	Ended bool `json:"ended"`
	// Files and Hidden count the changed files that may and may not be seen.
	Files      int          `json:"files"`
	Hidden     int          `json:"hidden"`
	Unreviewed []Unreviewed `json:"unreviewed"`
	// Parts are those of the last round that each agent took part in.
	Parts []Part `json:"parts"`
	// Sessions are those of all rounds, deleted ones too.
	Sessions []string `json:"sessions"`
	// Seen holds, by agent and then by path, the version that it last finished.
	Seen map[string]map[string]Version `json:"seen"`

	Findings []Finding `json:"-"` // oldest first
	State    State     `json:"-"`
	Spent    Total     `json:"-"` // in all rounds
}

// A Subject says which change a review is of.
type Subject struct {
	// Path is relative to the top of the work tree.
	Path   string `json:"path"`
	Base   string `json:"base"`
	Head   string `json:"head"`
	Staged bool   `json:"staged"`
	// Pinned, unless empty, is the commit that stands in for Base.
	Pinned string `json:"pinned"`
}

// Unreviewed is a changed file that no reviewer has finished.
type Unreviewed struct {
	Path string `json:"path"`
	// Why is empty unless the file could not be sent.
	Why string `json:"why"`
}

// A Version identifies a changed file by the digests of its two texts.
type Version struct {
	Old string `json:"old"`
	New string `json:"new"`
	// Notes are what changed besides the text, such as the mode.
	Notes string `json:"notes"`
}

// A Part is one turn of a reviewer, in a session of its own.
type Part struct {
	Agent     string `json:"agent"`
	SessionID string `json:"session_id"`
	// AnswerID is empty until the turn has an answer.
	AnswerID string `json:"answer_id"`
	Failed   bool   `json:"failed"`
	// Answer is read from the session, and so goes with it.
	Answer string `json:"-"`
}

// Review returns a review and its state, whichever process runs it. It may
// return [ErrNotFound].
func (v *View) Review(ctx context.Context, id string) (Review, error) {
	// As with a turn, a round is running for as long as someone holds its lock.
	for wasUnlocked := false; ; wasUnlocked = true {
		r, err := read(ctx, v, func(tx *db.Tx) (Review, error) { return v.findReview(tx, id) })
		if err != nil {
			return r, err
		}
		held, err := v.ReviewIsRunning(r)
		switch {
		case held || err != nil:
			r.State = Running
		case r.Ended:
			r.State = Finished
		case wasUnlocked:
			r.State = Stopped
		default:
			continue // The round may have ended and let go since it was read.
		}
		return r, err
	}
}

// ReviewIsRunning reports whether any process has claimed a review that
// [View.Review] has returned.
func (v *View) ReviewIsRunning(r Review) (bool, error) { return v.db.Claimed(r.ID) }

// LastReview returns the id of the review of a work tree that was begun last,
// or [ErrNotFound]. One that had nothing to review counts only if all had none.
func (s *Store) LastReview(ctx context.Context, workTree string) (string, error) {
	return read(ctx, s.All(), func(tx *db.Tx) (string, error) {
		for row := range tx.Rows(`SELECT id FROM reviews WHERE work_tree = ?
			ORDER BY EXISTS (SELECT 1 FROM review_sessions WHERE review = reviews.key) DESC, key DESC LIMIT 1`, workTree) {
			return row.Text(), nil
		}
		return "", notFound("review")
	})
}

func (v *View) findReview(tx *db.Tx, id string) (Review, error) {
	for row := range tx.Rows("SELECT key, created_at, project, work_tree, record FROM reviews WHERE id = ?", id) {
		key, created, project, r := row.Key(), row.Time(), row.Text(), Review{ID: id, WorkTree: row.Text()}
		if !v.Sees(project) {
			break
		}
		err := decodeRecord(row.Bytes(), &r)
		if err != nil {
			return r, err
		}
		for i, part := range r.Parts {
			for row := range tx.Rows("SELECT text FROM messages WHERE key = ?", messageIDs.key(part.AnswerID)) {
				r.Parts[i].Answer = row.Text()
			}
		}
		r.Spent = sessionSpending(tx, created.AddDate(0, 0, -1), r.Sessions) // The clock may have been put back since.
		r.Findings, err = findFindings(tx, key)
		return r, err
	}
	return Review{}, notFound("review")
}

func encodeRecord(v any) []byte {
	encoded, _ := json.Marshal(v) // Records hold only strings, numbers and truth values.
	return encoded
}

func decodeRecord(stored []byte, into any) error {
	if err := json.Unmarshal(stored, into); err != nil {
		return fmt.Errorf("a review's record is damaged: %w", err)
	}
	return nil
}

// A review that never asked a model has no session to be erased with, so it is
// kept only this long.
const emptyReviewLife = 24 * time.Hour

// A ReviewClaim is the sole right, among all processes, to change a review. It
// ends with [ReviewClaim.Close] or with the process. Each of its changes is one
// synced commit, and returns [ErrNotFound] if the review has been erased.
type ReviewClaim struct {
	view *View
	lock *filelock.Lock
	id   string
	// isNew is set until the review is first stored.
	isNew bool
}

// ClaimReview returns a review, without its State, and the claim on it. An empty
// id makes a new review, which is stored with the claim's first change. It may
// return [ErrNotFound] or [ErrBusy].
func (v *View) ClaimReview(ctx context.Context, id string) (*ReviewClaim, Review, error) {
	if id == "" {
		var random [8]byte
		rand.Read(random[:])
		id = "review_" + hex.EncodeToString(random[:])
		lock, err := v.lockSession(ctx, id)
		if err != nil {
			return nil, Review{}, err
		}
		return &ReviewClaim{view: v, lock: lock, id: id, isNew: true}, Review{ID: id, Seen: map[string]map[string]Version{}}, nil
	}
	find := func(tx *db.Tx) (Review, error) { return v.findReview(tx, id) }
	// Another project's review must not look busy, nor be locked from here.
	if _, err := read(ctx, v, find); err != nil {
		return nil, Review{}, err
	}
	lock, err := v.lockSession(ctx, id)
	if err != nil {
		return nil, Review{}, err
	}
	r, err := read(ctx, v, find)
	if err != nil {
		lock.Release()
		return nil, r, err
	}
	return &ReviewClaim{view: v, lock: lock, id: id}, r, nil
}

// Close ends the claim.
func (c *ReviewClaim) Close() { c.lock.Release() }

// Save stores r, along with any of its findings that have changed. Texts are by
// their digests. A text is kept for as long as it is the new side of a version
// in r.Seen.
func (c *ReviewClaim) Save(ctx context.Context, r *Review, texts map[string]string, changed ...Finding) error {
	return c.write(ctx, func(tx *db.Tx, key int64) {
		tx.Exec("UPDATE reviews SET work_tree = ?, record = ? WHERE key = ?", r.WorkTree, encodeRecord(r), key)
		for _, part := range r.Parts {
			tx.Exec("INSERT OR IGNORE INTO review_sessions (session, review) SELECT key, ? FROM sessions WHERE id = ?", key, part.SessionID)
		}
		for i := range changed {
			saveFinding(tx, key, &changed[i])
		}
		for digest, text := range texts {
			tx.Exec("INSERT OR IGNORE INTO review_texts (review, digest, text) VALUES (?, ?, ?)", key, digest, text)
		}
		wanted := []string{}
		for _, versions := range r.Seen {
			for _, v := range versions {
				wanted = append(wanted, v.New)
			}
		}
		tx.Exec("DELETE FROM review_texts WHERE review = ? AND digest NOT IN (SELECT value FROM json_each(?))", key, string(encodeRecord(wanted)))
	})
}

// SaveFinding stores f, and gives it an id if it has none. It deletes the
// findings that f has absorbed.
func (c *ReviewClaim) SaveFinding(ctx context.Context, f *Finding, absorbed ...string) error {
	return c.write(ctx, func(tx *db.Tx, key int64) {
		saveFinding(tx, key, f)
		for _, id := range absorbed {
			tx.Exec("DELETE FROM findings WHERE key = ? AND review = ?", findingIDs.key(id), key)
		}
	})
}

// Texts returns those of the texts that are kept, by their digests.
func (c *ReviewClaim) Texts(ctx context.Context, digests []string) (map[string]string, error) {
	return read(ctx, c.view, func(tx *db.Tx) (map[string]string, error) {
		texts := map[string]string{}
		for _, digest := range digests {
			for row := range tx.Rows("SELECT text FROM review_texts WHERE review = (SELECT key FROM reviews WHERE id = ?) AND digest = ?", c.id, digest) {
				texts[digest] = row.Text()
			}
		}
		return texts, nil
	})
}

func (c *ReviewClaim) write(ctx context.Context, work func(tx *db.Tx, review int64)) error {
	err := c.view.db.Write(ctx, func(tx *db.Tx) error {
		if c.isNew {
			tx.Exec("DELETE FROM reviews WHERE created_at < ? AND key NOT IN (SELECT review FROM review_sessions)", now().Add(-emptyReviewLife))
			tx.Exec("INSERT INTO reviews (id, created_at, project, work_tree, record) VALUES (?, ?, ?, '', ?)",
				c.id, now(), c.view.project, encodeRecord(Review{}))
		}
		key := tx.Int("SELECT key FROM reviews WHERE id = ?", c.id)
		if key == 0 {
			return notFound("review")
		}
		work(tx, int64(key))
		return nil
	})
	c.isNew = c.isNew && err != nil
	return err
}
