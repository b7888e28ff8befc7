package agent

import (
	"context"
	"errors"
	"strings"
	"testing"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// One process has two views when its config changes.
func TestATurnInAnAdoptedSessionIsOutOfOthersReach(t *testing.T) {
	r := newRig(t)
	r.script(model.Reply{Text: "ok"})
	id := r.ask("", "hello").SessionID
	asked := make(chan struct{})
	r.config.Store = r.store.For("/a")
	r.config.Agents[0].Client = clientFunc(func(ctx context.Context, _ model.Request) (model.Reply, error) {
		close(asked)
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	})
	turn, err := r.Start(t.Context(), Prompt{Caller: r.caller, SessionID: id, Text: "again", Attachments: []Attachment{{"plan.md", tool.Text("The plan.")}}})
	if err != nil {
		t.Fatal(err)
	}
	<-asked

	other, timeUp := r.store.For(""), make(chan struct{})
	close(timeUp)
	if _, err := r.Await(t.Context(), other, id, timeUp); !errors.Is(err, sessions.ErrNotFound) {
		t.Errorf("waiting: %v", err)
	}
	if _, err := r.Start(t.Context(), Prompt{Store: other, SessionID: id}); !errors.Is(err, sessions.ErrNotFound) {
		t.Errorf("prompting: %v", err)
	}
	if r.CancelIn(other, id) != nil || r.CancelIn(r.config.Store, id) == nil {
		t.Error("only its own project should be able to cancel it")
	}
	if _, err := turn.Wait(); !errors.Is(err, ErrCancelled) {
		t.Errorf("the turn: %v", err)
	}
}

// A panel or a review keeps its view, though the config may gain a project
// before one of its turns starts.
func TestOnlyAProjectsOwnTurnIsToldOfIt(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	project := share.New(share.Options{Shares: []share.Spec{{Name: "app", Dir: dir}}, HostDir: dir}).Project()
	r.config.Project, r.config.Store = project, r.store.For(project.Repository())
	r.expose("shared_read", nil)
	r.script(model.Reply{Text: "ok"})
	for view, want := range map[*sessions.View]bool{r.config.Store: true, r.store.For(""): false, r.store.All(): false} {
		turn, err := r.Start(t.Context(), Prompt{Caller: r.caller, Store: view, Text: "hello"})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := turn.Wait(); err != nil {
			t.Fatal(err)
		}
		if system := r.lastRequest().System; strings.Contains(system, project.Dir()) != want {
			t.Errorf("a turn of %q was told %q", view.Project(), system)
		}
	}
}
