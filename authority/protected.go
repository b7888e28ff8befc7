package authority

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Protected is the set of paths that no caller may name. The zero value holds
// the well-known homes of credentials and of settings that run code.
type Protected struct {
	roots []string
}

// Protect adds absolute files and directories to the well-known set.
func Protect(roots ...string) Protected {
	var p Protected
	for _, root := range roots {
		p.roots = append(p.roots, fold(root))
	}
	return p
}

// Covers reports whether the absolute, clean path is protected, in any letter
// case. It does not resolve symlinks.
func (p Protected) Covers(abs string) bool {
	abs = fold(abs)
	for name := range strings.SplitSeq(abs, "/") {
		if isProtectedName(name) {
			return true
		}
	}
	if within("/proc", abs) && path.Base(abs) == "environ" {
		return true // the server's own holds the token
	}
	return slices.ContainsFunc(p.roots, func(root string) bool { return within(root, abs) })
}

func isProtectedName(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", ".ssh", ".gnupg", ".aws", ".kube",
		".claude", ".codex", ".cursor", ".gemini", ".vscode", ".idea":
		return true
	case ".env", ".netrc", ".npmrc", ".pypirc", ".git-credentials", ".gitconfig",
		".mcp.json", ".claude.json", "opencode.json", "opencode.jsonc", "claude_desktop_config.json":
		return true
	case ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".envrc",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc", ".login", "config.fish":
		return true
	case ".env.example":
		return false
	}
	switch path.Ext(name) {
	case ".pem", ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore":
		return true
	}
	return strings.HasPrefix(name, ".env.") || isSSHKey(name)
}

// isSSHKey also knows names such as id_rsa_work and id_rsa.bak.
func isSSHKey(name string) bool {
	for _, usual := range []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"} {
		if strings.HasPrefix(name, usual) {
			return path.Ext(name) != ".pub"
		}
	}
	return false
}

// within reports whether abs is dir or lies below it.
func within(dir, abs string) bool {
	rest, ok := strings.CutPrefix(abs, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// fold maps the spellings that a forgiving file system treats as one name to
// one string. Going through upper case catches letters such as the long s.
func fold(s string) string {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return strings.ToLower(strings.ToUpper(norm.NFC.String(s)))
		}
	}
	return strings.ToLower(s)
}
