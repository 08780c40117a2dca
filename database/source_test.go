package database

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/query"
)

// emptySource is a new database, open for writing as it is under serve.
func emptySource(t *testing.T) Source { return NewSource(newDatabase(t, Options{}).store) }

func TestSourceCannotWriteEvenToAWritableDatabase(t *testing.T) {
	t.Parallel()
	source := emptySource(t)
	file := filepath.Join(t.TempDir(), "out.csv")
	const insert = "INSERT INTO internal.rejects VALUES ('f', 1, 'r')"
	for _, sql := range []string{
		insert, "SELECT 1; " + insert, insert + "; SELECT 1", "SELECT 1); " + insert + "; SELECT (1", "EXPLAIN ANALYZE " + insert,
		"EXPLAIN SELECT 1; " + insert,
		"DROP VIEW rejects", "USE memory", "COPY (SELECT 1) TO '" + file + "'", "FROM read_text('source_test.go')", "-- nothing",
	} {
		if _, err := source.AdHoc(t.Context(), sql); err == nil {
			t.Errorf("AdHoc ran %s", sql)
		}
		if _, err := source.Select(t.Context(), query.Statement{SQL: sql}); err == nil {
			t.Errorf("Select ran %s", sql)
		}
	}
	if result, err := source.AdHoc(t.Context(), "FROM rejects"); err != nil || len(result.Rows) > 0 {
		t.Errorf("rejects is now %v, %v", result, err)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a file was written")
	}
}

func TestCellsAreExactJSON(t *testing.T) {
	t.Parallel()
	source := emptySource(t)
	for expression, want := range map[string]string{
		`9007199254740993`:                       `9007199254740993`,
		`'{"n": 12345678901234567890123}'::JSON`: `{"n":12345678901234567890123}`,
		`sum(2)`:                                 `2`,
		`true`:                                   `true`,
		`NULL`:                                   ``,
		`'NaN'::DOUBLE`:                          `"NaN"`,
		`'2026-03-04 14:30:00'`:                  `"2026-03-04 14:30:00"`,
		`TIMESTAMP '2026-03-04 14:30:00.25'`:     `"2026-03-04T14:30:00.25Z"`,
		`TIMESTAMPTZ '2026-03-04 14:30:00+02'`:   `"2026-03-04T12:30:00Z"`,
		`[{since: TIMESTAMP '2026-03-04 14:30:00'}]`: `[{"since":"2026-03-04T14:30:00Z"}]`,
	} {
		result, err := source.AdHoc(t.Context(), "SELECT "+expression+"; -- a comment")
		if err != nil || string(result.Rows[0][0]) != want {
			t.Errorf("%s gives %v, %v; want %s", expression, result, err, want)
		}
	}
	if _, err := source.AdHoc(t.Context(), "SELECT usrname FROM writes"); err == nil || !strings.Contains(err.Error(), "LINE 1: SELECT usrname") {
		t.Errorf("the error does not point into the user's SQL: %v", err)
	}
}

func TestAServerRunsNothingThroughExplain(t *testing.T) {
	t.Parallel()
	if _, err := emptySource(t).Bounded(1<<20).AdHoc(t.Context(), "EXPLAIN ANALYZE SELECT 1"); err == nil {
		t.Error("a statement ran that the server could not vet")
	}
}
