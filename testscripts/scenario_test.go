// Package testscripts holds the acceptance tests, which see only the two real
// binaries.
package testscripts

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/programs"
	"openprogram.internal/testscripts/internal/scenario"
)

var update = flag.Bool("update", false, "rewrite the files that scenarios pin with cmp")

func TestMain(m *testing.M) { testscript.Main(withBinaries{m}, programs.All()) }

type withBinaries struct{ *testing.M }

func (m withBinaries) Run() int { return build.Main(m.M) }

func TestScenarios(t *testing.T) {
	t.Parallel()
	run(t, fakemodel.Chat, scenarios(t, false))
}

func TestScenariosOnEachAPI(t *testing.T) {
	t.Parallel()
	for _, api := range []fakemodel.API{fakemodel.Chat, fakemodel.Responses, fakemodel.Anthropic} {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			run(t, api, scenarios(t, true))
		})
	}
}

// scenarios lists the files named api_*, or all the others.
func scenarios(t *testing.T, perAPI bool) (files []string) {
	all, err := filepath.Glob("scenarios/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range all {
		if strings.HasPrefix(filepath.Base(file), "api_") == perAPI {
			files = append(files, file)
		}
	}
	return files
}

func run(t *testing.T, api fakemodel.API, files []string) {
	params := scenario.Params(build.Dir(t), api)
	params.Files, params.UpdateScripts = files, *update
	testscript.Run(t, params)
}
