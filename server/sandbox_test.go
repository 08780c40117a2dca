package server

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/query"
)

func holder(t *testing.T, f *fixture) *Client {
	t.Helper()
	f.start(t)
	client, ok := Holder(t.Context(), f.config.Database)
	if !ok {
		t.Fatal("the server was not found")
	}
	return client
}

func TestOrdinarySQLGivesTheSameAnswerFromAfar(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	client := holder(t, f)
	for _, sql := range []string{
		`SELECT 12345678901234567890123 AS big, '<a> & b' AS text, NULL AS nothing, {'a': [1.5]} AS nested, TIMESTAMP '2026-03-04 14:30:00' AS ts`,
		`SELECT i, i, lpad(i::VARCHAR, 5, '0') FROM range(5000) t(i) ORDER BY i DESC;`,
		`WITH "a.b" AS (SELECT unnest([1, 2]) AS x) FROM "a.b" -- read_blob('x')`,
		`DESCRIBE main.writes`,
		`SHOW TABLES`,
		`SELECT count(*) FROM findings JOIN information_schema.tables ON false`,
		`SELECT no_such_column FROM writes`,
		`SELEKT 1`,
	} {
		want, wantErr := f.config.Source.AdHoc(t.Context(), sql)
		got, err := client.AdHoc(t.Context(), sql)
		if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) || err != nil && err.Error() != strings.TrimSpace(wantErr.Error()) {
			t.Errorf("%s\n got %.200v, %v\nwant %.200v, %v", sql, got, err, want, wantErr)
		}
	}
	result, err := client.AdHoc(t.Context(), "SELECT i AS n FROM range(5000) t(i) ORDER BY i DESC")
	if err != nil || result.Columns[0] != "n" || result.Rows[0][0] != "4999" || result.Rows[4999][0] != "0" {
		t.Errorf("the limit on size changed a result's names or order: %v", err)
	}
}

func TestResultsBeyondTheServersMemoryComeWhole(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	client := holder(t, f)
	const sql = `SELECT i AS n, 'a "b",' || chr(10) AS text, NULL AS nothing, '{"a": 1}'::JSON AS value FROM range(40000) t(i) ORDER BY i DESC`
	want := must(f.config.Source.Bounded(0).AdHoc(t.Context(), sql))
	if got, err := client.AdHoc(t.Context(), sql); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %.300v, %v", got, err)
	}
	next := 39999
	for row, err := range query.Stream[struct{ N int }](t.Context(), client, query.Statement{SQL: sql}) {
		if err != nil || row.N != next {
			t.Fatalf("got row %d (%v), want %d", row.N, err, next)
		}
		next--
	}
	if next != -1 {
		t.Errorf("the stream ended before row %d", next)
	}
	if _, err := client.Spool(t.Context(), query.Statement{SQL: "FROM read_blob('x')"}); err == nil || !strings.Contains(err.Error(), "does not allow") {
		t.Errorf("a stream is not held to the sandbox: %v", err)
	}
}

func TestHarmfulSQLIsRefused(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	client, database := holder(t, f), f.config.Database
	for sql, want := range map[string]string{
		"DROP VIEW writes":                                 "SELECT",
		"SELECT 1; DROP VIEW writes":                       "SELECT",
		"COPY (SELECT 1) TO '" + database + ".csv'":        "SELECT",
		"FROM read_blob('" + database + "')":               "read_blob()",
		"SELECT (FROM system.main.READ_TEXT('x') LIMIT 1)": "read_text()",
		"FROM unnest((SELECT list(file) FROM glob('*')))":  "glob()",
		"DESCRIBE FROM read_csv('" + database + ".wal')":   "read_csv()",
		"FROM '" + database + "'":                          "reading the file",
		"FROM query('FROM ' || 'checkpoint()')":            "query()",
		"FROM enable_logging()":                            "enable_logging()",
		"SELECT sleep_ms(100)":                             "sleep_ms()",
		"SELECT repeat('x', 20000)":                        "repeat()",
		"SELECT s.repeat(20000) FROM (SELECT 'x' AS s)":    "repeat()",
		"SELECT len(range(20000))":                         "range()",
		"FROM range(1000000)":                              "too large",
	} {
		if _, err := client.AdHoc(t.Context(), sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error about %s", sql, err, want)
		}
		wrapped := query.Statement{SQL: "FROM query($sql::VARCHAR)", Params: query.Params{"sql": sql}}
		if _, err := client.Select(t.Context(), wrapped); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s, as a parameter: got %v, want an error about %s", sql, err, want)
		}
	}
	if _, err := client.Select(t.Context(), query.Statement{SQL: "FROM query($sql::VARCHAR)", Params: query.Params{"sql": "FROM writes"}}); err != nil {
		t.Errorf("an ordinary query afterwards: %v", err)
	}
}

func TestEndlessSQLIsStopped(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	f.config.QueryTimeout = 200 * time.Millisecond
	_, err := holder(t, f).AdHoc(t.Context(), "SELECT sum(hash(i)) FROM range(1_000_000_000_000) t(i)")
	if err == nil || !strings.Contains(err.Error(), "ran for more than 200ms") {
		t.Errorf("got %v", err)
	}
}

// The list grows slowly, so that the server stops it well before DuckDB would.
func TestGreedySQLIsStoppedBeforeItStarvesTheWriter(t *testing.T) {
	_, err := holder(t, newFixture(t, EndpointOptions{})).AdHoc(t.Context(), "SELECT len(list(sha256(i::VARCHAR))) FROM range(100_000_000) t(i)")
	if err == nil || !strings.Contains(err.Error(), "more memory than a running server can spare") {
		t.Errorf("got %v", err)
	}
}
