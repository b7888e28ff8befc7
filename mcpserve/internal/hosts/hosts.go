// Package hosts writes the entry that makes an MCP host start the server.
package hosts

import "time"

// A host is what differs between one MCP host and the next.
type host struct {
	name string
	// file is the user-level config, below the home directory. macFile, if
	// set, replaces it on macOS.
	file, macFile string
	format        func(launch) string

	// patience, if set, is how long it waits for a call; no entry changes that.
	patience time.Duration
	// quietCancel is for a host that chokes on the answer to a cancelled request.
	quietCancel bool
	// expands lists what starts a variable in its config.
	expands []string
	// keys completes "…, and HOST …" for a provider's key variable.
	keys  string
	notes []string
}

const (
	keysFromShell   = "passes that on only if it is set where the host itself starts"
	keysFromDesktop = "may not have your shell's variables to pass on"
	keysByName      = "passes on only the variables that the entry names, and only if they are set where the host itself starts"
)

func known() []host {
	return []host{
		{
			name: "claude-code", file: ".claude.json", format: claudeCodeEntry,
			quietCancel: true, expands: []string{"${"}, keys: keysFromShell,
		},
		{
			name: "claude-desktop", format: plainEntry,
			file:     ".config/Claude/claude_desktop_config.json",
			macFile:  "Library/Application Support/Claude/claude_desktop_config.json",
			patience: time.Minute, keys: "does not pass your shell's variables on",
			notes: []string{"Its PATH is not your shell's: name commands and upstreams by absolute path in config.json."},
		},
		{
			name: "cursor", file: ".cursor/mcp.json", format: plainEntry,
			patience: time.Minute, expands: []string{"${"}, keys: keysFromDesktop,
		},
		{
			name: "vscode", format: vscodeEntry,
			file:    ".config/Code/User/mcp.json",
			macFile: "Library/Application Support/Code/User/mcp.json",
			expands: []string{"${"}, keys: keysFromDesktop,
			notes: []string{`The command "MCP: Open User Configuration" opens that file for the current profile.`},
		},
		{
			name: "codex", file: ".codex/config.toml", format: codexEntry, keys: keysByName,
			notes: []string{`Unattended, Codex runs only the read-only tools. To let it send prompts too, add default_tools_approval_mode = "approve" below "command".`},
		},
		{
			name: "gemini", file: ".gemini/settings.json", format: geminiEntry,
			expands: []string{"$"}, keys: keysByName,
		},
		{
			name: "opencode", file: ".config/opencode/opencode.json", format: opencodeEntry,
			expands: []string{"{env:", "{file:"}, keys: keysFromShell,
		},
	}
}

// Names lists the hosts that [Render] knows.
func Names() []string {
	var names []string
	for _, h := range known() {
		names = append(names, h.name)
	}
	return names
}
