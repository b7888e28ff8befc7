package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/tools/command"
)

func checkShares(_ context.Context, s *app.Snapshot) (findings []Finding) {
	for _, share := range s.Config.Shares {
		check := "share " + share.Name
		if err := canList(share.Dir); err != nil {
			findings = append(findings, finding(Fail, check, "%v; correct or remove shared.%s in %s", err, share.Name, s.Config.File))
		} else if !mayShare(s, share.Dir) {
			findings = append(findings, finding(Fail, check, "%s is a protected path, so nothing in it can be read; share another folder", share.Dir))
		} else {
			findings = append(findings, finding(OK, check, "%s", share.Dir))
		}
	}
	return findings
}

// checkProject shows the project that a host would get in the same directory.
// Having none there is no fault, since doctor is run from anywhere.
func checkProject(_ context.Context, s *app.Snapshot) (findings []Finding) {
	for _, dir := range s.Config.Projects {
		if err := canList(dir); err != nil {
			findings = append(findings, finding(Fail, "projects", "%v; correct or remove it under projects in %s", err, s.Config.File))
		} else if !mayShare(s, dir) {
			findings = append(findings, finding(Fail, "projects", "%s is a protected path, so nothing in it can be read; approve another folder", dir))
		}
	}
	switch project := s.Project; {
	case project != nil:
		detail := fmt.Sprintf("%s, as the share %q", project.Dir(), project.Name())
		if branch := project.Branch(); branch != "" {
			detail += ", on the branch " + branch
		}
		if project.Repository() != project.Dir() {
			detail += ", a worktree of " + project.Repository()
		}
		findings = append(findings, finding(OK, "project", "%s", detail))
	case len(s.Config.Projects) > 0:
		findings = append(findings, finding(OK, "project", "none in %s; work in a directory below %s, or name one with --project",
			cmp.Or(s.HostDir, "an unknown directory"), strings.Join(s.Config.Projects, " or ")))
	}
	return findings
}

func canList(dir string) error {
	f, err := os.Open(dir + "/.") // With "/.", a FIFO is refused without waiting.
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		pathErr.Path = dir
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Readdirnames(1); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// mayShare judges dir by both of its names.
func mayShare(s *app.Snapshot, dir string) bool {
	resolved, _ := gate.RealPath(dir) // Listing it gives the better error.
	_, asWritten := s.Gate.Policy.Protected.Sharing(dir)
	_, asResolved := s.Gate.Policy.Protected.Sharing(resolved)
	return asWritten && asResolved
}

// checkReach warns of settings that work, but show callers more than the owner
// is likely to mean.
func checkReach(_ context.Context, s *app.Snapshot) (findings []Finding) {
	home, _ := os.UserHomeDir() // Without one, no share holds it.
	sharedDirs := slices.Clone(s.Config.Projects)
	for _, share := range s.Config.Shares {
		sharedDirs = append(sharedDirs, share.Dir)
		if holds(share.Dir, home) {
			findings = append(findings, finding(Warn, "share "+share.Name,
				"it takes in your whole home directory, where only well-known secrets are hidden; remove shared.%s from %s, and run `mcp-serve init --share DIR` for each folder that is needed",
				share.Name, s.Config.File))
		}
	}
	for _, spec := range s.Config.Commands {
		if !slices.Contains(s.Config.ExposedTools, spec.Name) || !runsGit(spec) {
			continue
		}
		if i := slices.IndexFunc(sharedDirs, func(dir string) bool { return mayWorkIn(spec, home, dir) }); i >= 0 {
			findings = append(findings, finding(Warn, "command "+spec.Name,
				"it runs git round the rules of %s, so it can show what is hidden there, such as a committed .env; run `mcp-serve expose shared_diff shared_log`, which keep to those rules, and remove %q from commands, exposed_tools and permission_rules in %s",
				sharedDirs[i], spec.Name, s.Config.File))
		}
	}
	return findings
}

// runsGit also looks behind a program such as env, and into a shell's text.
func runsGit(spec command.Spec) bool {
	words := strings.FieldsFunc(strings.Join(spec.Argv, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";&|()`", r) })
	return filepath.Base(spec.Argv[0]) == "git" ||
		slices.ContainsFunc(words, func(word string) bool { return word == "git" || strings.HasSuffix(word, "/bin/git") })
}

// mayWorkIn reports whether a git command names dir, or starts in or above it.
func mayWorkIn(spec command.Spec, home, dir string) bool {
	start := cmp.Or(spec.Dir, home)
	if i := slices.Index(spec.Argv[:len(spec.Argv)-1], "-C"); i >= 0 {
		fixed, _, _ := strings.Cut(spec.Argv[i+1], "{") // The caller chooses the rest.
		if !filepath.IsAbs(fixed) {
			fixed = filepath.Join(start, fixed)
		}
		start = fixed
	}
	return holds(dir, start) || holds(start, dir) ||
		slices.ContainsFunc(spec.Argv, func(arg string) bool { return strings.Contains(arg+"/", dir+"/") || strings.Contains(arg, dir+" ") })
}

// holds reports whether inner is outer or lies below it, once links are followed.
func holds(outer, inner string) bool {
	if outer == "" || inner == "" {
		return false
	}
	realOuter, _ := gate.RealPath(outer) // A path that does not resolve has its own finding.
	realInner, _ := gate.RealPath(inner)
	below, err := filepath.Rel(cmp.Or(realOuter, outer), cmp.Or(realInner, inner))
	return err == nil && filepath.IsLocal(below)
}

// checkRules warns of a deny or ask rule whose path does not exist. If the path
// is misspelt, the rule protects nothing.
func checkRules(_ context.Context, s *app.Snapshot) (findings []Finding) {
	for _, rule := range slices.Concat(s.Config.Deny, s.Config.Ask) {
		if rule.Root() != "" && pathOnDisk(rule.Root()) == "" {
			findings = append(findings, finding(Warn, "rule "+rule.String(), "%s does not exist; check its spelling in permission_rules", rule.Root()))
		}
	}
	return findings
}

// pathOnDisk returns an absolute path in the letter case that it has on disk, or
// "" if it is certainly not there.
func pathOnDisk(path string) string {
	if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
		return path
	}
	dir := pathOnDisk(filepath.Dir(path))
	entries, _ := os.ReadDir(dir) // A directory that cannot be listed offers no match.
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), filepath.Base(path)) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}
