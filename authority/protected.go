package authority

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Protected is the set of paths that no caller may name. The zero value holds
// the well-known homes of credentials and of settings that run code.
type Protected struct {
	roots []string
	// shared are directories whose own paths have been judged already.
	shared []string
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
	judged := 0
	for _, dir := range p.shared {
		if within(dir, abs) {
			judged = max(judged, len(dir))
		}
	}
	return p.covers(abs, judged, judged)
}

// Sharing returns what stays protected once the owner shares dir. It is false,
// with nothing changed, if dir may not be shared. The owner may share a
// folder below a host's own directory, such as ~/.claude/plans, but neither
// that directory itself nor anything else that is protected.
func (p Protected) Sharing(dir string) (Protected, bool) {
	dir = fold(dir)
	if p.covers(dir, 0, strings.LastIndexByte(dir, '/')) {
		return p, false
	}
	p.shared = append(slices.Clip(p.shared), dir)
	return p, true
}

// covers takes a folded path. It looks for secrets' names from one offset in
// it, and for hosts' directories from another.
func (p Protected) covers(abs string, secretsFrom, hostsFrom int) bool {
	end := secretsFrom
	for name := range strings.SplitSeq(abs[secretsFrom:], "/") {
		start := end
		end += len(name) + 1
		if isSecret(abs[:start], name) || start >= hostsFrom && isHostDir(name) {
			return true
		}
	}
	if within("/proc", abs) && path.Base(abs) == "environ" {
		return true // The server's own holds the token.
	}
	return slices.ContainsFunc(p.roots, func(root string) bool { return within(root, abs) })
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

// The functions from here on take names that are folded to lower case.

// isHostDir reports whether a host or an editor keeps its settings under name.
func isHostDir(name string) bool {
	switch name {
	case ".claude", ".codex", ".cursor", ".gemini", ".vscode", ".idea":
		return true
	}
	return false
}

// isSecret reports whether the entry name in dir, which ends in a slash,
// usually holds credentials or settings that run code, or is a backup of one
// that does.
func isSecret(dir, name string) bool {
	for name != "" {
		if isSecretName(name) || isEnvFile(name) || isSSHKey(name) || isLoginOfTool(dir, name) {
			return true
		}
		name = originalOf(name)
	}
	return false
}

func isSecretName(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".mcp-serve":
		return true
	case ".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".gitconfig", ".pgpass", ".my.cnf",
		".vault-token", ".terraformrc", "credentials.tfrc.json", ".dockercfg", ".s3cfg", ".boto":
		return true
	case ".mcp.json", ".claude.json", "opencode.json", "opencode.jsonc", "claude_desktop_config.json":
		return true
	case ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".envrc",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc", ".login", "config.fish":
		return true
	case ".histfile", ".zhistory", "fish_history":
		return true
	}
	switch path.Ext(name) {
	case ".pem", ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".tfstate":
		return true
	}
	return name[0] == '.' && strings.HasSuffix(name, "_history")
}

// isEnvFile knows names such as .env.local, .env-local and prod.env.
func isEnvFile(name string) bool {
	switch name {
	case ".env.example", ".env-example", ".env_example", "example.env":
		return false
	}
	rest, ok := strings.CutPrefix(name, ".env")
	return strings.HasSuffix(name, ".env") || ok && strings.ContainsAny(rest[:1], ".-_")
}

// isSSHKey also knows names such as id_rsa_work.
func isSSHKey(name string) bool {
	for _, usual := range []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"} {
		if strings.HasPrefix(name, usual) {
			return path.Ext(name) != ".pub"
		}
	}
	return false
}

// isLoginOfTool knows the ordinary names that hold credentials only in a
// certain directory.
func isLoginOfTool(dir, name string) bool {
	in := func(parent string) bool { return strings.HasSuffix(dir, parent) }
	switch name {
	case "config.json":
		return in("/.docker/")
	case "auth.json":
		return in("/.config/containers/")
	case "hosts.yml":
		return in("/.config/gh/")
	case "gcloud", "glab-cli", "hub":
		return in("/.config/")
	case "credentials", "credentials.toml":
		return in("/.cargo/") || in("/.gem/") || in("/.config/git/")
	}
	return false
}

// originalOf returns the name that a backup or an editor's copy was made
// from, or "" if name is not that of a copy.
func originalOf(name string) string {
	if last := name[len(name)-1]; last == '~' || last == '#' {
		return strings.Trim(name, "~#")
	}
	ext := path.Ext(name)
	original := strings.TrimSuffix(name, ext)
	switch ext {
	case "":
		return ""
	case ".bak", ".backup", ".old", ".orig", ".save", ".tmp", ".swp", ".swo":
		return original
	}
	if !strings.ContainsFunc(ext[1:], unicode.IsLetter) { // It is a number or a date.
		return original
	}
	return ""
}
