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
	Account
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
	// Paths and Exclude are relative to the top of the work tree.
	Paths   Paths    `json:"path"`
	Exclude []string `json:"exclude"`

	Base   string `json:"base"`
	Head   string `json:"head"`
	Commit string `json:"commit"`
	Branch bool   `json:"branch"`
	Staged bool   `json:"staged"`
	// Pinned, unless empty, is the commit that stands in for Base. PinnedAt is the
	// one that was checked out when it came to.
	Pinned   string `json:"pinned"`
	PinnedAt string `json:"pinned_at"`
}

// Paths are a list in JSON, or a single string.
type Paths []string

// UnmarshalJSON takes both forms.
func (p *Paths) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(p))
	}
	*p = Paths{""}
	return json.Unmarshal(data, &(*p)[0])
}

// An Account says what the last round made of each changed path. Those that it does
// not list were reviewed.
type Account struct {
	// Compared says in one line what the change is. Head is the last commit in it,
	// or the one that uncommitted work is on top of.
	Compared string `json:"compared"`
	Head     string `json:"head"`
	// Files counts the reviewed and the unreviewed.
	Files      int          `json:"files"`
	Unreviewed []Unreviewed `json:"unreviewed"`
	Skipped    []Skipped    `json:"skipped"`
	// Hidden counts the files that may not be seen. Only the owner may be told
	// HiddenPaths, which a review from schema 2 lacks.
	Hidden      int      `json:"hidden"`
	HiddenPaths []string `json:"hidden_paths"`

	// NotUTF8 are the files whose letters were guessed.
	NotUTF8 []string `json:"not_utf8"`
	// Uncovered means that only uncommitted work was read, and that the branch has
	// commits which no round has covered.
	Uncovered bool `json:"uncovered"`
}

// Skipped is a changed file that needs no reviewer.
type Skipped struct {
	Path   string     `json:"path"`
	Reason SkipReason `json:"reason"`
	// Hidden means that only the owner may be told of it.
	Hidden bool `json:"hidden,omitempty"`
}

// A SkipReason says why a file needs no reviewer.
type SkipReason string

// The reasons.
const (
	Media     SkipReason = "media"
	Generated SkipReason = "generated"
	Vendored  SkipReason = "vendored"
	Excluded  SkipReason = "excluded"
	Submodule SkipReason = "submodule"
)

// Unreviewed is a changed file that no reviewer has finished.
type Unreviewed struct {
	Path string `json:"path"`
	// Why says what to do, too. It is empty if a reviewer just did not finish.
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
	// Withheld means that the answer may quote a file that has since been hidden.
	Withheld bool `json:"withheld,omitempty"`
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

// RecentReviews returns the last hundred reviews of a work tree, with only what is
// in their own records: no findings, answers, state or spending.
func (v *View) RecentReviews(ctx context.Context, workTree string) ([]Review, error) {
	return read(ctx, v, func(tx *db.Tx) (list []Review, _ error) {
		for row := range tx.Rows("SELECT project, record FROM reviews WHERE work_tree = ? ORDER BY key DESC LIMIT 100", workTree) {
			if !v.Sees(row.Text()) {
				continue
			}
			var r Review
			if err := decodeRecord(row.Bytes(), &r); err != nil {
				return nil, err
			}
			list = append(list, r)
		}
		return list, nil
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
		// A global review takes in a project's files, so it becomes the project's as a session does.
		tx.Exec("UPDATE reviews SET project = ? WHERE key = ? AND project = ''", c.view.project, key)
		work(tx, int64(key))
		return nil
	})
	c.isNew = c.isNew && err != nil
	return err
}
