package hosts

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"openprogram.internal/mcpserve/internal/suggest"
	"openprogram.internal/mcptoken"
)

// A Server is the installation that a host is to start.
type Server struct {
	// Command is the absolute path of mcp-serve.
	Command string
	// StateDir and ConfigFile are empty when they are the defaults.
	StateDir, ConfigFile string
	// Token, if empty, leaves a placeholder.
	Token string
	// KeyVars are the variables that hold the keys of the agents' providers.
	KeyVars []string
	// TurnTimeout is the longest of any agent, or zero if there is none.
	TurnTimeout time.Duration

	Home, GOOS string
}

// An Entry is the server as one host's config spells it.
type Entry struct {
	// Text is a whole JSON or TOML document, ending in a newline.
	Text string
	// Notes tell the owner where it goes and what to expect. None holds the token.
	Notes []string
}

const (
	tokenPlaceholder = "PASTE_YOUR_TOKEN_HERE"
	usualTurnTimeout = 10 * time.Minute
	// margin lets a turn that has timed out answer before the host gives up.
	margin = 10 * time.Second
)

// Render returns the entry for the named host.
func Render(name string, s Server) (Entry, error) {
	hosts := known()
	i := slices.IndexFunc(hosts, func(h host) bool { return h.name == name })
	if i < 0 {
		return Entry{}, unknownHost(name)
	}
	h := hosts[i]

	turn := cmp.Or(s.TurnTimeout, usualTurnTimeout)
	l := launch{
		command:     s.Command,
		token:       cmp.Or(s.Token, tokenPlaceholder),
		keyVars:     slices.Compact(slices.Sorted(slices.Values(s.KeyVars))),
		callTimeout: (turn + margin).Round(time.Second),
	}
	var err error
	if l.args, err = s.pathFlags(); err != nil {
		return Entry{}, err
	}

	notes := append([]string{
		fmt.Sprintf("Merge this into %s, then restart %s.", h.configFile(s), name),
		"The token is a secret: keep the entry out of a project's own config, and of anything else that gets committed.",
	}, h.notes...)
	if s.Token == "" {
		notes = append(notes, fmt.Sprintf("Replace %s with the token that `mcp-token create` printed, or export %s and run this again.", tokenPlaceholder, mcptoken.EnvVar))
	}
	if limit := h.patience - margin; h.patience > 0 && turn > limit {
		l.args = append(l.args, "--turn-timeout", limit.String())
		notes = append(notes, fmt.Sprintf(`%s can give up on a call after %.0f s, so a turn stops at %s with its answer so far. Send "continue" to its session for the rest.`, name, h.patience.Seconds(), limit))
	}
	if h.quietCancel {
		l.args = append(l.args, "--quiet-cancel")
		notes = append(notes, fmt.Sprintf("--quiet-cancel is there because %s can drop a server that answers a cancelled request.", name))
	}
	if len(l.keyVars) > 0 {
		notes = append(notes, fmt.Sprintf(`Your agents read a key from %s, and %s %s. To be sure of it, put each key in a file of mode 0600 and name that in its provider's "api_key_file".`,
			strings.Join(l.keyVars, " and "), name, h.keys))
	}
	for _, word := range l.argv() {
		if !utf8.ValidString(word) {
			return Entry{}, fmt.Errorf("%q is not UTF-8, so no host's config can hold it; rename it, or use a symlink", word)
		}
		if slices.ContainsFunc(h.expands, func(start string) bool { return strings.Contains(word, start) }) {
			notes = append(notes, fmt.Sprintf("%s may take part of %q for a variable. If the server does not start, move it or use a symlink.", name, word))
		}
	}
	return Entry{Text: h.format(l), Notes: notes}, nil
}

// pathFlags are absolute, as a host starts the server in a directory of its own choosing.
func (s Server) pathFlags() (args []string, err error) {
	if !filepath.IsAbs(s.Command) {
		return nil, fmt.Errorf("a host needs the absolute path of mcp-serve, not %q", s.Command)
	}
	for _, flag := range []struct{ name, path string }{{"--state-dir", s.StateDir}, {"--config", s.ConfigFile}} {
		if flag.path == "" {
			continue
		}
		abs, err := filepath.Abs(flag.path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag.name, err)
		}
		args = append(args, flag.name, abs)
	}
	return args, nil
}

func (h host) configFile(s Server) string {
	file := h.file
	if s.GOOS == "darwin" {
		file = cmp.Or(h.macFile, file)
	}
	return filepath.Join(cmp.Or(s.Home, "~"), file)
}

func unknownHost(name string) error {
	all := strings.Join(Names(), ", ")
	if closest, ok := suggest.Closest(name, Names()); ok {
		return fmt.Errorf("unknown host %q; did you mean %q? The hosts are %s", name, closest, all)
	}
	return fmt.Errorf("unknown host %q; use one of %s", name, all)
}
