package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const (
	// However large a model's context, it reads a smaller part more closely.
	maxRoom = 200_000 // bytes
	// A model with less room is tried all the same, since its turn says what is wrong.
	minRoom = 1500
	// maxFailures is how many parts in a row may fail before a reviewer gives up.
	maxFailures = 2
)

// A round is one pass of the reviewers over a change. It holds the review's
// claim from its preparation to its end.
type round struct {
	Options
	call  *tool.Call
	claim *sessions.ReviewClaim

	change      *change
	conventions []agent.Attachment
	dismissals  []sessions.Dismissal // the owner's
	// earlier are the findings of earlier rounds. No reviewer is shown those of
	// this one, so that agreement means something.
	earlier   []sessions.Finding
	reviewers []*reviewer
	// starting waits until each reviewer has a session, or has given up.
	starting sync.WaitGroup

	mu     sync.Mutex
	review sessions.Review
}

// start runs the reviewers side by side. The round can outlast ctx as a turn can.
func (r *round) start(ctx context.Context) *agent.Job {
	r.call.Progress(tool.Message(fmt.Sprintf("%s: round %d, %s changed", r.review.ID, r.review.Round, count(r.review.Files, "file"))))
	lasting := context.WithoutCancel(ctx)
	var tasks []func(*agent.Job)
	for _, v := range r.reviewers {
		r.starting.Add(1)
		v.started = sync.OnceFunc(r.starting.Done)
		tasks = append(tasks, func(job *agent.Job) { v.run(lasting, job) })
	}
	return r.Runner.StartJob(ctx, r.Store, r.review.ID, tasks, func(complete bool) {
		defer r.claim.Close()
		if !complete || tasks == nil {
			return
		}
		if err := r.update(lasting, nil, r.end); err != nil {
			r.Runner.Log.Error("the end of a review was not stored", "review", r.review.ID, "error", err)
		}
	})
}

// end lets the last round stand if no file was small enough to send.
func (r *round) end(review *sessions.Review) {
	review.Ended = true
	if review.Round > 1 && !slices.ContainsFunc(r.reviewers, func(v *reviewer) bool { return v.asked }) {
		review.Round--
	}
}

// underWay is closed once each reviewer has a session or, if there is nothing to
// send, once the round has ended.
func (r *round) underWay(job *agent.Job) <-chan struct{} {
	if len(r.reviewers) == 0 {
		return job.Done()
	}
	started := make(chan struct{})
	go func() {
		r.starting.Wait()
		close(started)
	}()
	return started
}

// stillShared reports whether the config of the moment lets the caller see
// what the round read under an earlier one.
func (r *round) stillShared() bool {
	now, err := r.Runner.Settings()
	if err != nil || now == r.Settings {
		return err == nil
	}
	diff := r.change.diff
	isRestricted := func(f *file) bool {
		abs := filepath.Join(diff.Top, f.Path)
		return slices.ContainsFunc([]string{"shared_read", "shared_diff", reviewName}, func(name string) bool {
			return now.Gate.Restricts(name, authority.Path{Named: abs, Real: abs})
		})
	}
	return now.Gate.OffersBuiltin(r.call.Caller.Identity, "shared_diff") &&
		slices.Contains(now.Shares, diff.Folder.Name()) && !slices.ContainsFunc(r.change.files, isRestricted)
}

// update changes the review and stores it, with the texts that it now needs.
func (r *round) update(ctx context.Context, texts map[string]string, change func(*sessions.Review)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.review)
	return r.claim.Save(ctx, &r.review, texts)
}

// finding must be called with mu held, once the round has started.
func (r *round) finding(id string) *sessions.Finding {
	if i := slices.IndexFunc(r.review.Findings, func(f sessions.Finding) bool { return f.ID == id }); i >= 0 {
		return &r.review.Findings[i]
	}
	return nil
}

// A reviewer is one agent's share of a round. It takes its parts in order, each
// in a new session, so that none crowds out another and no round pays for the last.
type reviewer struct {
	*round
	agent   string
	patches []patch
	// resumes means that it has finished some files in earlier rounds.
	resumes bool
	started func()
	// asked is set once it has a turn in this round. mu guards it.
	asked bool
	// spoilt are the files of which some piece was not finished.
	spoilt []*file
	// lost is why a report of the current part could not be stored. mu guards it.
	lost error
}

// errOverflow means that the model's context is smaller than was thought.
var errOverflow = errors.New("the part does not fit")

func (v *reviewer) run(ctx context.Context, job *agent.Job) {
	defer v.started()
	var pieces []piece
	for i := range v.patches {
		pieces = append(pieces, v.patches[i].piece())
	}
	room := min(max(job.Room(v.prompt(0, 0, nil)), minRoom), maxRoom)
	parts := v.split(pieces, room)
	for done, failures := 0, 0; len(parts) > 0 && failures < maxFailures && !job.Stopped(); {
		if !v.stillShared() {
			job.Fail(errors.New("the config no longer shares all that the review read"))
			break
		}
		prompt := v.prompt(done+1, done+len(parts), v.attachments(parts[0], room))
		finished, err := v.take(ctx, job, prompt, parts[0], size(prompt.Attachments)/2 >= minRoom)
		switch {
		case errors.Is(err, errOverflow):
			room = size(prompt.Attachments) / 2
			parts = v.split(slices.Concat(parts...), room)
			continue
		case err != nil:
			job.Fail(err)
		case finished:
			failures = 0
		default:
			failures++
		}
		parts, done = parts[1:], done+1
	}
	v.progress("done")
}

// split also records why a file will not be sent.
func (v *reviewer) split(pieces []piece, room int) []part {
	parts, leftOut := split(pieces, room-v.briefingSize(room))
	why := map[string]string{}
	for f, reason := range leftOut {
		v.spoilt, why[f.Path] = append(v.spoilt, f), reason
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, u := range v.review.Unreviewed {
		v.review.Unreviewed[i].Why = cmp.Or(why[u.Path], u.Why)
	}
	return parts
}

// take runs one part's turn and records how it ended. A part is finished only
// if the turn gave an answer that did not fail, and all its reports were stored.
func (v *reviewer) take(ctx context.Context, job *agent.Job, prompt agent.Prompt, p part, canShrink bool) (finished bool, _ error) {
	answer, err := job.Run(prompt, func(sessionID string) error {
		defer v.started()
		return v.update(ctx, nil, func(review *sessions.Review) {
			if !v.asked { // Until now, its last round's answers stood.
				review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.Agent == v.agent })
				v.asked = true
			}
			review.Parts = append(review.Parts, sessions.Part{Agent: v.agent, SessionID: sessionID})
			review.Sessions = append(review.Sessions, sessionID)
		})
	})
	if err != nil {
		return false, err
	}
	isThis := func(p sessions.Part) bool { return p.SessionID == answer.SessionID }
	if canShrink && answer.Overflowed() {
		err := v.update(ctx, nil, func(review *sessions.Review) { review.Parts = slices.DeleteFunc(review.Parts, isThis) })
		return false, cmp.Or(err, errOverflow)
	}
	texts := map[string]string{}
	err = v.update(ctx, texts, func(review *sessions.Review) {
		finished = !answer.Failed && v.lost == nil && !spellsOutAReport(answer.Text)
		record := &review.Parts[slices.IndexFunc(review.Parts, isThis)]
		record.AnswerID, record.Failed = answer.MessageID, !finished
		for _, piece := range p {
			if !finished {
				v.spoilt = append(v.spoilt, piece.file)
			} else if !piece.continues && !slices.Contains(v.spoilt, piece.file) {
				v.markSeen(review, piece.file, texts)
			}
		}
		v.lost = nil
	})
	return finished, err
}

// spellsOutAReport reports whether an answer holds a call of report_finding, which
// was then never run. Weak models do that, and it must not pass for a clean review.
func spellsOutAReport(answer string) bool {
	_, arguments, _ := strings.Cut(answer, "report_finding")
	has := func(name string) bool { return regexp.MustCompile(name + `["']?\s*[:=>]`).MatchString(arguments) }
	return has("quote") && has("severity")
}

// markSeen adds to texts the one that the next round will start from.
func (v *reviewer) markSeen(review *sessions.Review, f *file, texts map[string]string) {
	if review.Seen[v.agent] == nil {
		review.Seen[v.agent] = map[string]sessions.Version{}
	}
	if f.Status == "" {
		delete(review.Seen[v.agent], f.Path)
		return
	}
	review.Seen[v.agent][f.Path], texts[f.version.New] = f.version, f.Texts.New
	review.Unreviewed = slices.DeleteFunc(review.Unreviewed, func(u sessions.Unreviewed) bool { return u.Path == f.Path })
}

func (v *reviewer) progress(message string) { v.call.Progress(tool.Message(v.agent + ": " + message)) }

func size(attachments []agent.Attachment) (bytes int) {
	for _, a := range attachments {
		bytes += len(a.Content[0].Text)
	}
	return bytes
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
