package mcptoken

import "strings"

// ExportLine returns a POSIX shell command that sets [EnvVar] from the token's
// file, so that the token stays out of the shell's history.
func (d Dir) ExportLine() string {
	return "export " + EnvVar + `="$(cat ` + quote(d.TokenFile()) + `)"`
}

// command spells an mcp-token command that acts on d, in backquotes.
func (d Dir) command(name string) string {
	if usual, _ := Locate(""); d != usual {
		name += " --state-dir " + quote(string(d))
	}
	return "`mcp-token " + name + "`"
}

// quote makes a path one word for a POSIX shell.
func quote(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
