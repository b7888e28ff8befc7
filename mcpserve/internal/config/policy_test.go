package config

import (
	"os"
	"testing"

	"openprogram.internal/authority"
)

func TestRulesCoverRealPaths(t *testing.T) {
	o := newOptions(t)
	must(t, os.Mkdir(o.Home+"/real [1]", 0o700))
	must(t, os.Symlink("real [1]", o.Home+"/link"))
	private, public := o.Home+"/real [1]/private/plan.md", o.Home+"/real [1]/public/notes.md"

	for _, glob := range []string{
		"wiki/private/**", "WIKI/Private/**", "wiki/private/", "./wiki/private", "wiki/*/plan.md",
		"~/link/private/**", o.Home + "/link/private/**", "**/plan.md", "plan.*",
	} {
		c := loadText(t, o, `{"permission_rules": {"deny": ["shared_read(`+glob+`)"]}, "shared": {"wiki": "~/link"}}`)
		policy := authority.Policy{Deny: c.Deny}
		for path, want := range map[string]bool{private: true, public: false} {
			equal(t, glob+" covers "+path, policy.Restricts("shared_read", authority.Path{Named: path, Real: path}), want)
		}
	}
	equal(t, "working dirs", loadText(t, o, `{"working_dirs": ["~/link/new"]}`).WorkingDirs, []string{o.Home + "/real [1]/new"})
}

func TestUnresolvablePathsStopTheLoad(t *testing.T) {
	o := newOptions(t)
	must(t, os.Symlink("loop", o.Home+"/loop"))
	for _, text := range []string{`{"working_dirs": ["~/loop"]}`, `{"permission_rules": {"deny": ["shared_read(~/loop/**)"]}}`} {
		_, err := load(o, []byte(text))
		wantError(t, err, "cannot resolve")
	}
}
