package reliability

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// defectMark ends a line that a healthy model reports.
const defectMark = "// BUG"

// A version is a file's lines, or none if there is no such file. No line is ever
// written twice, so two versions differ by just the lines that only one has.
type version []string

// marksFrom returns the lines of a diff from an older version, each with its sign.
func (v version) marksFrom(old version) (marks []string) {
	for _, line := range v {
		if !slices.Contains(old, line) {
			marks = append(marks, "+"+line)
		}
	}
	for _, line := range old {
		if !slices.Contains(v, line) {
			marks = append(marks, "-"+line)
		}
	}
	return marks
}

// A tree has the files of a repository, by name.
type tree map[string]version

// changedFrom returns the names of the files that differ, in order.
func (t tree) changedFrom(base tree) []string {
	return slices.DeleteFunc(fileNames(), func(name string) bool { return slices.Equal(t[name], base[name]) })
}

// fileNames are all that a repository can have. Only the first half is tracked.
func fileNames() []string {
	return strings.Fields("a.go c.go e.go g.go i.go b.go d.go f.go h.go j.go")
}

// A scratchRepo is a repository with one commit, whose contents the test knows
// without asking git.
type scratchRepo struct {
	dir       string
	base, now tree
	// trial and lines make each line unique.
	trial, lines int
}

func newScratchRepo(dir string) (*scratchRepo, error) {
	r := &scratchRepo{dir: dir, now: tree{}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for i, length := range []int{3, 5, 12, 30, 60} {
		var v version
		for range length {
			v = append(v, r.newLine("// OLD"))
		}
		if err := r.write(fileNames()[i], v); err != nil {
			return nil, err
		}
	}
	r.base = maps.Clone(r.now)
	return r, r.sh("git init -q -b main && git add . && git -c user.name=test -c user.email=test@example.com commit -qm Start")
}

func (r *scratchRepo) sh(script string) error {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = r.dir, []string{"HOME=" + r.dir, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, out)
	}
	return nil
}

// begin makes a new change of several files, on a branch of its own.
func (r *scratchRepo) begin(rng *rand.Rand, trial int) error {
	r.trial, r.lines = trial+1, 0
	err := r.putBack()
	for files := 2 + rng.IntN(5); err == nil && len(r.now.changedFrom(r.base)) < files; {
		_, err = r.edit(rng, pick(rng, fileNames()...))
	}
	if err != nil {
		return err
	}
	return r.sh(fmt.Sprint("git branch -m trial-", trial))
}

func (r *scratchRepo) putBack() error {
	for _, name := range r.now.changedFrom(r.base) {
		if err := r.write(name, r.base[name]); err != nil {
			return err
		}
	}
	return nil
}

// revise is what an author does between rounds.
func (r *scratchRepo) revise(rng *rand.Rand) (what string, _ error) {
	if oneIn(rng, 10) {
		return "put every file back", r.putBack()
	}
	return r.edit(rng, pick(rng, fileNames()...))
}

// anyFile returns the name of a file that exists, or of one that does not.
func (r *scratchRepo) anyFile(rng *rand.Rand, exists bool) (name string, ok bool) {
	names := slices.DeleteFunc(fileNames(), func(name string) bool { return (r.now[name] != nil) != exists })
	if len(names) == 0 {
		return "", false
	}
	return pick(rng, names...), true
}

// edit changes a file, or makes it.
func (r *scratchRepo) edit(rng *rand.Rand, name string) (what string, _ error) {
	v := slices.Clone(r.now[name])
	at := rng.IntN(max(len(v), 1))
	switch {
	case v != nil && len(v) <= 5 && oneIn(rng, 4):
		what, v = "deleted", nil
	case !slices.Equal(v, r.base[name]) && oneIn(rng, 8):
		what, v = "put back", r.base[name]
	case len(v) > 1 && oneIn(rng, 6):
		what, v = "removed a line of", slices.Delete(v, at, at+1)
	case v != nil && oneIn(rng, 4):
		what, v[at] = "replaced a line of", r.newLine("// NEW") // The file's size stays the same.
	default:
		added := make(version, pick(rng, 1, 4, 20, 40, 120))
		for i := range added {
			added[i] = r.newLine("// NEW")
		}
		for range pick(rng, 0, 0, 0, 0, 1, 2) {
			added[rng.IntN(len(added))] = r.newLine(defectMark)
		}
		what, v = fmt.Sprint("added ", len(added), " lines to"), slices.Insert(v, at, added...)
	}
	return what + " " + name, r.write(name, v)
}

func (r *scratchRepo) newLine(comment string) string {
	r.lines++
	return fmt.Sprintf("var trial%05dLine%05d = compute(%05[2]d) %s", r.trial, r.lines, comment)
}

func (r *scratchRepo) write(name string, v version) error {
	path := filepath.Join(r.dir, name)
	if r.now[name] = v; v == nil {
		return os.Remove(path)
	}
	return os.WriteFile(path, []byte(strings.Join(v, "\n")+"\n"), 0o600)
}
