//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/host"
)

// TestGuides does what docs/guides.md says, from top to bottom. Every command
// must succeed, unless its comment names the refusal that it gets.
func TestGuides(t *testing.T) {
	t.Parallel()
	model := fakemodel.Start(t, contented, fakemodel.Options{})
	r := newReader(t)
	guides := readFile(t, filepath.Join(build.Checkout(t), "docs", "guides.md"))
	guides = strings.ReplaceAll(guides, "http://127.0.0.1:8080", model.URL)

	blocks := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(guides, -1)
	if len(blocks) == 0 {
		t.Fatal("the guides have no code blocks")
	}
	for _, block := range blocks {
		switch language, text := block[1], block[2]; language {
		case "jsonc":
			r.mergeIntoConfig(text)
		case "sh":
			for line := range strings.Lines(text) {
				r.run(strings.TrimSpace(line))
			}
		default:
			t.Fatalf("a block in %q would go unchecked:\n%s", language, text)
		}
	}
}

// contented finds nothing wrong, in a review or in a conversation.
func contented(request *fakemodel.Request) fakemodel.Reply {
	if slices.ContainsFunc(request.Tools, func(t fakemodel.Tool) bool { return t.Name == "finish_review" }) {
		return finishing(0)
	}
	return fakemodel.Reply{Text: "Looks fine."}
}

// A reader follows the guides in one shell, and keeps the ids that it is shown.
type reader struct {
	*host.Home
	t                  *testing.T
	dir, session, note string
}

func newReader(t *testing.T) *reader {
	home := host.NewHome(t, build.Dir(t))
	r := &reader{Home: home, t: t, dir: home.Dir}
	r.run(`mkdir -p wiki/private src/app && echo Welcome >wiki/index.md && echo Secret >wiki/private/diary.md`)
	r.run(`git -C src/app init -q -b main && echo 'package app' >src/app/app.go && git -C src/app add . && ` +
		`git -C src/app -c user.name=test -c user.email=test@example.com commit -qm Start && echo 'func F() {}' >>src/app/app.go`)
	return r
}

func (r *reader) run(line string) {
	r.t.Helper()
	if dir, ok := strings.CutPrefix(line, "cd ~/"); ok {
		r.dir = filepath.Join(r.Dir, dir)
		return
	}
	if strings.HasPrefix(line, "npm install --prefix ~/mcp-servers ") { // The pinned copy stands in for a download.
		line = "mkdir ~/mcp-servers && ln -s '" + npmPath(r.t, "") + "' ~/mcp-servers/node_modules"
	}
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = []string{"HOME=" + r.Dir, "PATH=" + build.Dir(r.t) + ":" + os.Getenv("PATH"), "SESSION=" + r.session, "NOTE=" + r.note}
	out, err := cmd.CombinedOutput()
	_, refusal, refused := strings.Cut(line, " # ")
	if (err != nil) != refused || !strings.Contains(string(out), refusal) {
		r.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	if id := regexp.MustCompile(`mcp_[0-9a-f]{32}`).Find(out); id != nil {
		r.session = string(id)
	}
	if id := regexp.MustCompile(`note_\d+`).Find(out); id != nil {
		r.note = string(id)
	}
}

func (r *reader) mergeIntoConfig(fragment string) {
	decode := func(text string) (value any) {
		standard, err := hujson.Standardize([]byte(text))
		must(r.t, err)
		must(r.t, json.Unmarshal(standard, &value))
		return value
	}
	config, err := json.MarshalIndent(merge(decode(readFile(r.t, filepath.Join(r.StateDir(), "config.json"))), decode(fragment)), "", "  ")
	must(r.t, err)
	r.WriteConfig(string(config))
}

// merge adds to the keys and lists that are there, as the guides ask.
func merge(into, addition any) any {
	switch into := into.(type) {
	case map[string]any:
		for key, value := range addition.(map[string]any) {
			into[key] = merge(into[key], value)
		}
		return into
	case []any:
		return append(into, addition.([]any)...)
	}
	return addition
}
