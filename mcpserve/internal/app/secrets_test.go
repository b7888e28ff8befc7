package app

import (
	"path/filepath"
	"testing"

	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/mcptoken"
	"openprogram.internal/runtime/tools/command"
)

func TestOnlyKeysArePassableAndNeverTheToken(t *testing.T) {
	dir := mcptoken.Dir(filepath.Join(t.TempDir(), "state"))
	token, err := dir.Create()
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{
		"api_key": "made-up0123456789", "OUR_TOKEN": token, "HEADER_SECRET": "scheme0123456789 " + token,
		"AUTHOR": "Somebody Long-Named", "SSH_KEY": "/keys/deploy0123456789", "PGPASSWORD": "postgres", "PARTITION_KEY": "customer_account_id_v2",
	}
	passable := passableKeys(dir, &config.Config{Commands: []command.Spec{{Env: env}}})
	for name, value := range env {
		if got := passable.In(value); got != (name == "api_key") {
			t.Errorf("%s is passable: %t", name, got)
		}
	}
}
