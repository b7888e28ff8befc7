package search

import (
	"cmp"
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// SQLite has its own implementation of the algorithm, without the amendments.
func TestStemAgreesWithSQLite(t *testing.T) {
	amended := map[string]string{"skys": "ski", "skyed": "ski", "skying": "ski", "skyy": "skyy"}
	var words []string
	for root := range strings.FieldsSeq("cat hop fil relat condit agr sky siz fall controll gener adopt box databas troubl") {
		for suffix := range strings.FieldsSeq("s e es ies sses ed eed ing ping y ion ions") {
			words = append(words, root+suffix)
		}
		for _, rules := range [][]rule{doubleSuffixes[:], derivations[:], endings[:]} {
			for _, r := range rules {
				words = append(words, root+r.suffix)
			}
		}
	}
	conn, err := sqlite.OpenConn(":memory:")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	compared := 0
	err = sqlitex.ExecuteScript(conn, `CREATE VIRTUAL TABLE t USING fts5 (x, tokenize = porter);
		CREATE VIRTUAL TABLE v USING fts5vocab (t, instance);
		INSERT INTO t VALUES ('`+strings.Join(words, " ")+`')`, nil)
	if err == nil {
		err = sqlitex.Execute(conn, "SELECT offset, term FROM v", &sqlitex.ExecOptions{ResultFunc: func(row *sqlite.Stmt) error {
			compared++
			word := words[row.ColumnInt(0)]
			if want := cmp.Or(amended[word], dropFalsePlural(row.ColumnText(1))); stem(word) != want {
				t.Errorf("stem(%q) = %q, want %q", word, stem(word), want)
			}
			return nil
		}})
	}
	if err != nil || compared != len(words) {
		t.Errorf("compared %d words of %d: %v", compared, len(words), err)
	}
}

// Stems are stored: after a release, a change to one needs a migration.
func TestStemsArePinned(t *testing.T) {
	for want, words := range map[string]string{
		"deploy": "deploy deploys deployed deploying deployment deployments",
		"key":    "key keys keyed",
		"tri":    "try tries tried trying",
		"retri":  "retry retries retried",
		"ski":    "sky skies",
		"tie":    "tie ties tied",
		"add":    "add adds added adding",
		"ad":     "ad ads",
		"diff":   "diff diffs diffed diffing",
		"log":    "log logs logged logging",
		"statu":  "status statuses",
		"alia":   "alias aliases aliased aliasing",
		"focu":   "focus focuses focused",
		"databa": "database databases",
		"cpu":    "cpu cpus",
		"pars":   "parse parses parsed",
		"case":   "case cases",
		"queue":  "queue queues queued queuing queueing",
		"issu":   "issue issues issued",
		"emb":    "embed embeds embedded embedding embeddings",
		"succe":  "succeed succeeds succeeded succeeding",
		"exce":   "exceed exceeds exceeded",
		"need":   "need needs needed",
		"preced": "precede preceded",
		"cach":   "cache cached caching",
		"string": "string strings",
		"utf8s":  "utf8s",
	} {
		for word := range strings.FieldsSeq(words) {
			if got := stem(word); got != want {
				t.Errorf("stem(%q) = %q, want %q", word, got, want)
			}
		}
	}
}
