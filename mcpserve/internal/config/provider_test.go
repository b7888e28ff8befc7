package config

import (
	"encoding/binary"
	"strings"
	"syscall"
	"testing"

	"openprogram.internal/runtime/provider"
)

func TestOverridingAPreset(t *testing.T) {
	const usual, moved = "https://api.anthropic.com", "http://127.0.0.1:9"
	for entry, want := range map[string]Provider{
		``:                                    {BaseURL: usual, KeyEnv: "ANTHROPIC_API_KEY"},
		`"api_key_env": "MINE"`:               {BaseURL: usual, KeyEnv: "MINE"},
		`"api_key_file": "/k"`:                {BaseURL: usual, KeyFile: "/k"},
		`"api_key": " k "`:                    {BaseURL: usual, inlineKey: "k"},
		`"api_key": ""`:                       {BaseURL: usual},
		`"base_url": "` + usual + `/v1/"`:     {BaseURL: usual + "/v1/", KeyEnv: "ANTHROPIC_API_KEY"},
		`"base_url": "` + usual + `.invalid"`: {BaseURL: usual + ".invalid"},
		`"base_url": "` + moved + `"`:         {BaseURL: moved},
		`"base_url": "` + moved + `", "api_key_env": "ANTHROPIC_API_KEY"`: {BaseURL: moved, KeyEnv: "ANTHROPIC_API_KEY"},
	} {
		c := loadText(t, newOptions(t), `{"agents": {"main": {"model": "anthropic/m"}}, "providers": {"anthropic": {`+entry+`}}}`)
		want.Name, want.API = "anthropic", provider.Anthropic
		equal(t, entry, c.Providers, []Provider{want})
		equal(t, entry, c.Agents[0].Provider, want)
	}
}

func TestKey(t *testing.T) {
	dir := t.TempDir()
	inFile := func(name, text string) Provider {
		write(t, dir+"/"+name, text)
		return Provider{KeyFile: dir + "/" + name}
	}
	must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	env := map[string]string{"SET": " " + secret + "\n", "BRACES": "${env:KEY}", "BARE": "$KEY", "TWO": secret + "\n" + secret}

	for name, test := range map[string]struct {
		provider     Provider
		key, problem string
	}{
		"none needed":  {},
		"inline":       {provider: Provider{inlineKey: secret}, key: secret},
		"variable":     {provider: Provider{KeyEnv: "SET"}, key: secret},
		"file":         {provider: inFile("plain", secret+"\r\n"), key: secret},
		"UTF-16 file":  {provider: inFile("wide", inUTF16("\uFEFF"+secret, binary.LittleEndian)), key: secret},
		"unset":        {provider: Provider{KeyEnv: "UNSET"}, problem: "UNSET is unset or empty"},
		"unexpanded":   {provider: Provider{KeyEnv: "BRACES"}, problem: "unexpanded"},
		"no braces":    {provider: Provider{KeyEnv: "BARE"}, problem: "unexpanded"},
		"two lines":    {provider: Provider{KeyEnv: "TWO"}, problem: "control character"},
		"empty file":   {provider: inFile("empty", "\n"), problem: "is empty"},
		"huge file":    {provider: inFile("huge", strings.Repeat(secret, 4096)), problem: "larger than"},
		"missing file": {provider: Provider{KeyFile: dir + "/missing"}, problem: "no such file"},
		"FIFO":         {provider: Provider{KeyFile: dir + "/fifo"}, problem: "not a regular file"},
	} {
		t.Run(name, func(t *testing.T) {
			key, err := test.provider.Key(func(name string) string { return env[name] })
			equal(t, "key", key, test.key)
			if test.problem == "" {
				must(t, err)
				return
			}
			wantError(t, err, test.problem, "; ")
			equal(t, "repeats the key", strings.Contains(err.Error(), secret), false)
		})
	}
}
