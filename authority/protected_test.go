package authority

import (
	"strings"
	"testing"
)

func TestProtectedNames(t *testing.T) {
	var wellKnown Protected
	for name := range strings.FieldsSeq(`.git .hg .svn .ssh .gnupg .aws .kube .claude .codex .cursor .gemini .vscode .idea
		.env .env.local .env.example.bak .netrc .npmrc .pypirc .git-credentials .gitconfig .mcp.json .claude.json opencode.json
		.profile .bashrc .bash_profile .zshrc .zshenv config.fish id_rsa id_ed25519 server.pem tls.key me.p12
		id_ed25519_sk id_ecdsa-deploy id_rsa_work id_rsa.bak id_dsa~ id_rsa2 id_ed25519sk
		.ſsh .` + "\u212a" + `ube`) {
		for _, path := range []string{"/" + name, "/src/app/" + name, "/src/" + name + "/below", "/src/" + strings.ToUpper(name)} {
			if !wellKnown.Covers(path) {
				t.Errorf("%s is not protected", path)
			}
		}
	}
	for name := range strings.FieldsSeq(`.env.example .ENV.EXAMPLE .gitignore .github env env.go .environment id_rsa.pub
		id_rsa_work.pub id_generator.go keys.go repo.git environ`) {
		if path := "/src/app/" + name; wellKnown.Covers(path) {
			t.Errorf("%s is protected", path)
		}
	}
}

func TestProtectedRoots(t *testing.T) {
	p := Protect("/home/Ann/state", "/etc/caf\u00e9/key", "/slash/")
	for path, want := range map[string]bool{
		"/home/Ann/state":          true,
		"/HOME/ann/State/state.db": true,
		"/etc/CAFE\u0301/key":      true,
		"/slash":                   true,
		"/src/.git":                true,
		"/proc/self/environ":       true,
		"/proc/7/task/8/environ":   true,
		"/proc/cpuinfo":            false,
		"/home/Ann/state-2":        false,
		"/home/Ann":                false,
		"/":                        false,
	} {
		if got := p.Covers(path); got != want {
			t.Errorf("Covers(%q) = %v", path, got)
		}
	}
}
