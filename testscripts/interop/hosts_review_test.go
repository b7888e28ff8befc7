//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/offline"
)

// faultFinder reports a function called broken, and closes that once it is gone.
func faultFinder(request *fakemodel.Request) fakemodel.Reply {
	switch {
	case strings.Contains(request.Prompt(), "+ func broken()"):
		return finishing(1, fakemodel.Call{Name: "report_finding", Arguments: `{"path": "main.go", "line": 1, "quote": "func broken()", "severity": "high",
			"title": "It is broken", "detail": "So says ` + request.Model + `."}`})
	case strings.Contains(request.Prompt(), "- func broken()"):
		return finishing(0, fakemodel.Call{Name: "close_finding", Arguments: `{"id": "finding_1"}`})
	}
	return finishing(0)
}

// finishing is a step that makes the calls, and ends the review.
func finishing(defects int, calls ...fakemodel.Call) fakemodel.Reply {
	finish := fakemodel.Call{Name: "finish_review", Arguments: fmt.Sprintf(`{"summary": "I read it all.", "defects": %d}`, defects)}
	return fakemodel.Reply{Calls: append(calls, finish)}
}

func TestHostReviewsWithTwoAgents(t *testing.T) {
	t.Parallel()
	offline.Run(t, "claude-code", func(t *testing.T) {
		d := newDesk(t, claudeCode(), faultFinder)
		d.serve("init", "--agent", "critic=local/large")
		d.change(d.repo, "broken")
		c := d.open()
		first := c.tool("review", `{"agents": ["main", "critic"]}`)
		wantInOrder(t, first, `"verdict":"findings"`, `"unreviewed":[]`, `"id":"finding_1","status":"open","severity":"high","path":"main.go","line":3`, "So says small.")
		wantInOrder(t, first, `"id":"finding_1"`, "So says large.")
		if strings.Contains(first, "finding_2") {
			t.Error("the two reports were not merged")
		}

		d.change(d.repo, "mended")
		id := regexp.MustCompile(`review_[0-9a-f]+`).FindString(first)
		wantInOrder(t, c.tool("review", fmt.Sprintf(`{"review_id": %q}`, id)), `"verdict":"clean"`, `"round":2`, `"id":"finding_1","status":"fixed"`)
		c.finish()
	})
}

// TestPrePushHook runs the hook just as the manual prints it.
func TestPrePushHook(t *testing.T) {
	t.Parallel()
	offline.Run(t, "git", func(t *testing.T) {
		d := newDesk(t, claudeCode(), faultFinder)
		d.Env = append(d.Env, "PATH="+build.Dir(t)+":"+os.Getenv("PATH"))
		remote := t.TempDir()
		d.git("init", "--bare", remote)
		d.git("remote", "add", "origin", remote)
		d.git("push", "origin", "HEAD:refs/heads/main")

		manual := readFile(t, filepath.Join(build.Checkout(t), "docs", "review.md"))
		hook := filepath.Join(d.repo, ".git", "hooks", "pre-push")
		d.write(hook, regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(manual)[1])
		must(t, os.Chmod(hook, 0o700))
		commitAndPush := func(function string) (string, error) {
			d.change(d.repo, function)
			d.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--all", "--allow-empty", "--message=Change")
			out, err := d.inRepo(t.Context(), "git", "push", "origin", "HEAD:refs/heads/topic").CombinedOutput()
			return string(out), err
		}

		out, err := commitAndPush("broken")
		if err == nil {
			t.Error("the hook let a finding through")
		}
		wantInOrder(t, out, "HIGH  It is broken", "main.go:3", "Fix or dismiss")
		d.serve("review", "dismiss", "finding_1", "It is meant to be.")
		out, err = commitAndPush("broken")
		wantInOrder(t, out, "Dismissed", "No open findings.")
		must(t, err)
	})
}
