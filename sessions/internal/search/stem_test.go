package search

import (
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// SQLite has its own implementation of the algorithm.
func TestStemAgreesWithSQLite(t *testing.T) {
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
			if word, want := words[row.ColumnInt(0)], row.ColumnText(1); stem(word) != want {
				t.Errorf("stem(%q) = %q, want %q", word, stem(word), want)
			}
			return nil
		}})
	}
	if err != nil || compared != len(words) {
		t.Errorf("compared %d words of %d: %v", compared, len(words), err)
	}
}
