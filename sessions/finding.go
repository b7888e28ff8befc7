package sessions

import (
	"context"
	"slices"

	"openprogram.internal/sessions/internal/db"
)

const findingIDs idPrefix = "finding_"

// A Finding is a place in the code, and all that reviewers have reported there.
type Finding struct {
	ID       string        `json:"-"`
	Status   FindingStatus `json:"status"`
	Severity Severity      `json:"severity"`
	Place
	// Stale is set once the quoted code has changed.
	Stale bool `json:"stale"`
	// Hidden is set while its file may not be seen, or one of those that its
	// reports tell of, which are in Mentions.
	Hidden   bool     `json:"hidden,omitempty"`
	Mentions []string `json:"mentions,omitempty"`
	Reports  []Report `json:"reports"`
	// Change is the digest of the change in which it was last reported.
	Change string `json:"change"`
	// Reason is why it was dismissed. ByOwner means that a [Dismissal] did that.
	Reason  string `json:"reason"`
	ByOwner bool   `json:"by_owner"`
}

// A FindingStatus says what has become of a finding.
type FindingStatus string

// Only a reviewer makes a finding Fixed.
const (
	Open      FindingStatus = "open"
	Dismissed FindingStatus = "dismissed"
	Fixed     FindingStatus = "fixed"
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// Rank is higher for what is worse, and 0 for what is no severity.
func (s Severity) Rank() int { return slices.Index([]Severity{Low, Medium, High}, s) + 1 }

// A Report is what one reviewer said.
type Report struct {
	Agent  string `json:"agent"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// A Place is some quoted code, with enough around it to find it again.
type Place struct {
	// Path is relative to the top of the repository.
	Path string `json:"path"`
	// Line is where the quote starts, or where it stood if it was removed.
	Line  int    `json:"line"`
	Quote string `json:"quote"`
	// Removed means that the quote is of the old version of the file.
	Removed bool `json:"removed"`
	// Transient means that only an earlier round had the removed code, not the base.
	Transient bool `json:"transient"`
	// First and Last span the lines of every report, in the quote's version.
	First int `json:"first"`
	Last  int `json:"last"`
	// Outside means that the change neither adds nor removes any quoted line.
	Outside bool `json:"outside,omitempty"`
	// Repeated means that the file has the same code elsewhere.
	Repeated bool       `json:"repeated"`
	Excerpt  []CodeLine `json:"excerpt"`
}

// EndLine is where the quote ends. Removed code takes up only the line that has
// come in its place.
func (p Place) EndLine() int {
	end := p.Line - 1
	for _, line := range p.Excerpt {
		if line.Quoted && !p.Removed {
			end++
		}
	}
	return max(end, p.Line)
}

// A CodeLine is one line of an excerpt.
type CodeLine struct {
	// Number is 0 for a line that was removed.
	Number int    `json:"number"`
	Text   string `json:"text"`
	Quoted bool   `json:"quoted"`
}

// A Dismissal is the owner's word that some code of a repository is as it
// should be. It outlasts the review in which it was given.
type Dismissal struct {
	Place
	Title  string `json:"title"`
	Reason string `json:"reason"`
}

// Dismissals returns the owner's dismissals in a repository, oldest first.
func (v *View) Dismissals(ctx context.Context, repository string) ([]Dismissal, error) {
	return read(ctx, v, func(tx *db.Tx) (list []Dismissal, _ error) {
		for row := range tx.Rows("SELECT record FROM dismissals WHERE repository = ? ORDER BY finding", repository) {
			var d Dismissal
			if err := decodeRecord(row.Bytes(), &d); err != nil {
				return nil, err
			}
			list = append(list, d)
		}
		return list, nil
	})
}

// DismissFinding dismisses a finding in the owner's name, in its review and in
// later ones of that repository. It may return [ErrNotFound], or [ErrBusy]
// during a round.
func (s *Store) DismissFinding(ctx context.Context, id, reason string) error {
	reviewID, err := read(ctx, s.All(), func(tx *db.Tx) (string, error) {
		for row := range tx.Rows("SELECT id FROM reviews WHERE key = (SELECT review FROM findings WHERE key = ?)", findingIDs.key(id)) {
			return row.Text(), nil
		}
		return "", notFound("finding")
	})
	if err != nil {
		return err
	}
	claim, r, err := s.ClaimReview(ctx, reviewID)
	if err != nil {
		return err
	}
	defer claim.Close()
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.ID == id })
	if i < 0 {
		return notFound("finding")
	}
	f := r.Findings[i]
	outlasts := !f.Stale && !f.Transient // Otherwise no other review could find its code.
	if f.Status != Fixed {
		f.Status, f.Reason, f.ByOwner = Dismissed, reason, outlasts
	}
	if !outlasts {
		return claim.SaveFinding(ctx, &f)
	}
	return claim.write(ctx, func(tx *db.Tx, review int64) {
		saveFinding(tx, review, &f)
		tx.Exec("INSERT OR REPLACE INTO dismissals (finding, repository, record) VALUES (?, ?, ?)",
			findingIDs.key(id), r.Repository, encodeRecord(Dismissal{f.Place, f.Reports[0].Title, reason}))
	})
}

// ForgetDismissal withdraws the owner's dismissal of a finding, from the next
// round on. It may return [ErrNotFound].
func (s *Store) ForgetDismissal(ctx context.Context, findingID string) error {
	return s.db.Erase(ctx, func(tx *db.Tx) error {
		if tx.Exec("DELETE FROM dismissals WHERE finding = ?", findingIDs.key(findingID)) == 0 {
			return notFound("dismissal")
		}
		return nil
	})
}

func findFindings(tx *db.Tx, review int64) (list []Finding, _ error) {
	for row := range tx.Rows("SELECT key, record FROM findings WHERE review = ? ORDER BY key", review) {
		f := Finding{ID: findingIDs.id(row.Key())}
		if err := decodeRecord(row.Bytes(), &f); err != nil {
			return nil, err
		}
		list = append(list, f)
	}
	return list, nil
}

// saveFinding gives a new finding its id.
func saveFinding(tx *db.Tx, review int64, f *Finding) {
	if f.ID == "" {
		f.ID = findingIDs.id(tx.Insert("INSERT INTO findings (review, record) VALUES (?, ?)", review, encodeRecord(f)))
		return
	}
	tx.Exec("UPDATE findings SET record = ? WHERE key = ? AND review = ?", encodeRecord(f), findingIDs.key(f.ID), review)
}
