package command

import (
	"strings"
	"testing"

	"openprogram.internal/runtime/tool"
)

func TestValidate(t *testing.T) {
	const program, code = "choose the program", "is in code"
	for want, lines := range map[string][]string{
		"argv is empty": {"", "|x"},
		program: {
			"{x}", "/opt/{x}/run|a", "env|{x}", "env|-i|A=1|{x}", "env|-u|A|{x}", "env|{x}=1|ls",
			"env|-S|sh -c {x}", "env|--split-string={x}|ls", "timeout|5|nice|-n|5|{x}", "sudo|-u|bob|{x}",
		},
		code: {
			"sh|-c|echo {x}", "/bin/bash|-lc|{x}", "zsh|-ec|{x}", "dash|-ce|{x}", "sh|-c|-e|{x}", "sh|-c|--|{x}", "BASH|-c|{x}",
			"bash|--norc|-o|pipefail|-c|{x}", "bash|-euo|pipefail|-c|{x}", "bash|-c|-o|pipefail|{x}", "bash|-co|pipefail|{x}",
			"bash|+x|-c|{x}", "sh|{x}", "sh|-{x}|a", "fish|--command={x}", "busybox|sh|-c|{x}",
			"/usr/bin/env|sh|-c|{x}", "env|-i|A=1|bash|-lc|{x}", "docker|exec|app|sh|-c|{x}", "find|.|-exec|sh|-c|{x}|;",
			"python3.12|-c|print({x})", "python|-W|ignore|-uc|{x}", "python3|-m|{x}", "python|{x}", "uv|run|python|-c{x}",
			"node|-e|{x}", "node|--eval={x}", "node|-r|mod|-p|{x}", "deno|eval|{x}", "perl|-ne|{x}", "perl|-e|1;|-e|{x}",
			"ruby|-e|{x}", "php|-r|{x}", "pwsh|-Command|{x}", "awk|-F|,|/{x}/", "awk|{print}", "sed|-n|s/a/{x}/",
			"awk|-F|{x}|{print $1}|{y}", "node|--import|{x}|app.js",
			"pwsh|-Command|Get-Item|{x}", "pwsh|-ep|Bypass|-c|{x}", "pwsh|-COMM|Get-Item|{x}", "pwsh|-File|{x}", "pwsh|{x}",
			"pwsh|-c|./run.ps1|{x}", "powershell|run.ps1|{x}", "docker|exec|app|pwsh|-c|Get-Item|{x}",
		},
		"": {
			"git|diff|{x}", "git|-c|color.ui={x}|log", "grep|-c|{x}", "grep|bash|{x}", "rg|-t|sh|-e|{x}", "env", "env|A={x}|ls|{y}",
			"timeout|5|grep|{x}", `sh|-c|wc "$1"|sh|{x}`, "sh|-c|echo ${HOME} {{x}}", "bash|run.sh|-c|{x}",
			"python|-u|run.py|-c|{x}", "python|-m|pytest|-c|{x}", "node|app.js|-e|{x}", "perl|-ne|print|{x}",
			"awk|-F|,|{print $1}|n={x}|{y}", "awk|{{print}}|{x}", "sed|-n|1p|{x}", "pwsh|-ep|Bypass|-file|run.ps1|-c|{x}", "grep|pwsh|{x}",
		},
	} {
		for _, line := range lines {
			var spec Spec
			if line != "" {
				spec.Argv = strings.Split(line, "|")
			}
			if err := spec.Validate(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%q: error = %v, want %q", spec.Argv, err, want)
			}
		}
	}
}

func TestValidateAgainstSchema(t *testing.T) {
	const rev = `{"type":"object","properties":{"rev":{"type":"string"}}}`
	for _, tt := range []struct{ line, schema, want string }{
		{"git|log|{rev}..@{upstream}", rev, ""},
		{"git|log|{ref}", rev, `add "ref" to its properties, or write {{ref}}`},
		{"sh|-c|echo ${rev}", rev, "is in code"},
		{"git|log", `{"type":"string"}`, "input_schema is not a usable"},
	} {
		err := Spec{Argv: strings.Split(tt.line, "|"), Schema: tool.NewSchema(tt.schema)}.Validate()
		if (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: error = %v, want %q", tt.line, err, tt.want)
		}
	}
}
