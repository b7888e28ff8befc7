package reliability

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A workplace is a repository in which an author and a colleague work on the same files.
// Each file has numbered slots with a fixed line between them, and each person keeps to
// their own, so a rebase never conflicts.
type workplace struct {
	dir string
	rng *rand.Rand
	// lines makes each line unique.
	lines    int
	branches []string
	// undo has what each file held before each of its edits.
	undo map[string][]string
}

const slots = 6

// workFiles are all that there can be. The last is not in the first commit.
func workFiles() []string { return []string{"a.txt", "b.txt", "c.txt", "new.txt"} }

func emptySlots() (text string) {
	for slot := range slots + 1 {
		text += fmt.Sprintf("slot %d\n", slot)
	}
	return text
}

func newWorkplace(dir string, rng *rand.Rand) (*workplace, error) {
	w := &workplace{dir: dir, rng: rng, branches: []string{"topic"}, undo: map[string][]string{}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range workFiles()[:3] {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(emptySlots()), 0o600); err != nil {
			return nil, err
		}
	}
	_, err := w.sh("git init -q -b main && git add . && git commit -qm Start && git switch -qc topic && git worktree add -q ../colleague main")
	return w, err
}

func (w *workplace) sh(script string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Stderr = w.dir, &stderr
	cmd.Env = []string{"HOME=" + w.dir, "PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com"}
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", script, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// step does something that an author does, and says what.
func (w *workplace) step() (what string, err error) {
	name := pick(w.rng, workFiles()...)
	switch n := w.rng.IntN(20); {
	case n < 9:
		return w.edit(name)
	case n < 10:
		w.lines++
		theirs := filepath.Join(w.dir, "../colleague", pick(w.rng, workFiles()[:3]...))
		text, _ := os.ReadFile(theirs) // It is in every commit.
		err = os.WriteFile(theirs, []byte(withSlot(string(text), pick(w.rng, 0, 3), fmt.Sprintf("theirs %d\n", w.lines))), 0o600)
		what = "git -C ../colleague commit -qam Theirs && git rebase -q --autostash main"
	case n < 11:
		w.branches = append(w.branches, fmt.Sprint("topic", len(w.branches)))
		what = "git switch -qc " + w.branches[len(w.branches)-1] + pick(w.rng, "", " main || git switch -qc "+w.branches[len(w.branches)-1])
	default:
		what = pick(w.rng,
			"git add -A", "git add "+name+" || true",
			"git commit -q --allow-empty -m Staged", "git add -A && git commit -q --allow-empty -m All",
			"git merge-base --is-ancestor HEAD main || git commit -qa --amend --allow-empty -m Amended",
			"git stash -qu", "git stash pop -q || { git reset -q --hard && git clean -qf && git stash clear; }",
			"git switch -q "+pick(w.rng, w.branches...)+" || true",
			"git checkout -q -- "+name+" || true",
		)
	}
	if err == nil {
		_, err = w.sh(what)
	}
	return what, err
}

// edit adds a line or a defect, or fixes one by rewriting, removing or guarding it. It may
// also put the file back as it once was.
func (w *workplace) edit(name string) (what string, _ error) {
	before := emptySlots()
	if text, err := os.ReadFile(filepath.Join(w.dir, name)); err == nil {
		before = string(text)
	}
	w.lines++
	slot := pick(w.rng, 1, 2, 4, 5)
	if defects := defectsIn(before); len(defects) > 0 && oneIn(w.rng, 2) {
		head, _, _ := strings.Cut(before, pick(w.rng, defects...)+"\n")
		slot = strings.Count(head, "slot ") - 1
	}
	content := pick(w.rng, fmt.Sprintf("plain %d\n", w.lines), fmt.Sprintf("defect %d\n", w.lines), "")
	switch defects, earlier := defectsIn(slotOf(before, slot)), w.undo[name]; {
	case len(defects) > 0 && oneIn(w.rng, 3):
		content = "guard against " + defects[0] + ".\n" + defects[0] + "\n"
	case len(earlier) > 0 && oneIn(w.rng, 4):
		content = slotOf(pick(w.rng, earlier...), slot)
	}
	w.undo[name] = append(w.undo[name], before)
	return fmt.Sprintf("%s, slot %d: %q", name, slot, content), os.WriteFile(filepath.Join(w.dir, name), []byte(withSlot(before, slot, content)), 0o600)
}

func slotOf(text string, slot int) string {
	_, rest, _ := strings.Cut(text, fmt.Sprintf("slot %d\n", slot))
	content, _, _ := strings.Cut(rest, "slot ")
	return content
}

func withSlot(text string, slot int, content string) string {
	label := fmt.Sprintf("slot %d\n", slot)
	return strings.Replace(text, label+slotOf(text, slot), label+content, 1)
}

// defectsIn returns the marked lines that have no guard.
func defectsIn(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "defect ") || strings.Contains(text, "guard against "+line+".")
	})
}

// texts returns each file as a commit has it, or with ":0" the index, or with "" the working tree.
func (w *workplace) texts(revision string) map[string]string {
	texts := map[string]string{}
	for _, name := range workFiles() {
		script := fmt.Sprintf("git show %s:%s", revision, name)
		if revision == "" {
			script = "cat " + name
		}
		texts[name], _ = w.sh(script) // One that is not there is empty.
	}
	return texts
}
