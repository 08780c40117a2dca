package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mustOpen(t *testing.T, path string, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func mustExec(t *testing.T, s *Store, statement string) {
	t.Helper()
	if _, err := s.DB().ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

func column(t *testing.T, s *Store, query string) (values []string) {
	t.Helper()
	var value string
	if err := scan(t.Context(), s.DB(), query, nil, []any{&value}, func() { values = append(values, value) }); err != nil {
		t.Fatal(err)
	}
	return values
}

func TestNewDatabaseIsPrivateAndDescribed(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "it's 100% #1.duckdb")
	if err := mustOpen(t, path, Options{Create: true}).Close(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want mode 0600", info, err)
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 1 {
		t.Errorf("the folder holds %v; want the database alone", entries)
	}

	s := mustOpen(t, path, Options{ReadOnly: true})
	for _, view := range column(t, s, `SELECT view_name FROM duckdb_views() WHERE NOT internal AND schema_name = 'main'`) {
		mustExec(t, s, "FROM "+view)
	}
	if bare := column(t, s, `
		SELECT view_name FROM duckdb_views() WHERE NOT internal AND coalesce(comment, '') = '' UNION ALL
		SELECT table_name || '.' || column_name FROM duckdb_columns()
		WHERE NOT internal AND schema_name = 'main' AND coalesce(comment, '') = ''`); len(bare) > 0 {
		t.Errorf("the glossary lacks %v", bare)
	}
}

func TestReadersCannotReachOut(t *testing.T) {
	folder := t.TempDir()
	path, other := filepath.Join(folder, "db"), filepath.Join(folder, "other.csv")
	if err := errors.Join(mustOpen(t, path, Options{Create: true}).Close(), os.WriteFile(other, []byte("a\n1\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	s := mustOpen(t, path, Options{ReadOnly: true})
	s.DB().SetMaxIdleConns(0) // each statement gets a new connection
	mustExec(t, s, "FROM writes")
	for _, statement := range []string{
		"DELETE FROM internal.settings", "FROM read_csv(" + literal(other) + ")", "SET enable_external_access = true",
	} {
		if _, err := s.DB().ExecContext(t.Context(), statement); err == nil {
			t.Errorf("%s was allowed", statement)
		}
	}
	mustExec(t, mustOpen(t, path, Options{ReadOnly: true, AllowExternalAccess: true}), "FROM read_csv("+literal(other)+")")
}

func TestRefusedFilesStayUntouched(t *testing.T) {
	altered := func(statement string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			s := mustOpen(t, path, Options{Create: true})
			mustExec(t, s, statement)
			if err := s.Close(); err != nil {
				t.Fatal(err)
			}
		}
	}
	holding := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, test := range map[string]struct {
		prepare func(*testing.T, string)
		want    string
	}{
		"newer.duckdb":   {altered(`UPDATE internal.settings SET value = '99' WHERE key = 'format'`), "format 99"},
		"foreign.duckdb": {altered(`DROP TABLE internal.settings`), "not a fieldtrail database"},
		"audit.json":     {holding(strings.Repeat(`{"kind":"Event"}`+"\n", 1000)), "not a fieldtrail database"},
		"short.log":      {holding("{}"), "not a fieldtrail database"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			test.prepare(t, path)
			before, _ := os.ReadFile(path)
			if _, err := Open(t.Context(), path, Options{Create: true}); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v; want %q", err, test.want)
			}
			if after, _ := os.ReadFile(path); string(after) != string(before) {
				t.Error("the file changed")
			}
		})
	}
}

func TestEmptyFileBecomesTheDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tmp.1234")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	mustExec(t, mustOpen(t, path, Options{Create: true}), "FROM writes")
}

func TestOnlyAnEmptyDatabaseIsDiscarded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := mustOpen(t, path, Options{Create: true})
	mustExec(t, s, "INSERT INTO internal.activity VALUES ('', now(), now())")
	discardErr := s.DiscardIfEmpty(t.Context())
	if _, err := os.Stat(path); errors.Join(discardErr, err) != nil {
		t.Fatal(discardErr, err)
	}
	mustExec(t, s, "DELETE FROM internal.activity")
	if err := s.DiscardIfEmpty(t.Context()); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestRowsCanBeReplacedAllOverALargeTable(t *testing.T) {
	const objects, rowsEach = 3000, 2000
	s := mustOpen(t, filepath.Join(t.TempDir(), "db"), Options{Create: true, MemoryLimit: 40 << 20, Threads: 1})
	mustExec(t, s, fmt.Sprintf(`INSERT INTO internal.rollouts (object_id, emitted_at)
		SELECT i // %d, (i %% %[1]d = 0)::INTEGER FROM range(%d) rows(i)`, rowsEach, objects*rowsEach))
	all := Positions{}
	for id := range int64(objects) {
		all[id] = 0
	}
	if err := s.Update(t.Context(), func(tx *Tx) error { tx.Rewind(t.Context(), all); return nil }); err != nil {
		t.Fatal(err)
	}
	if got, want := column(t, s, "SELECT count(*) FROM internal.rollouts")[0], fmt.Sprint(objects*(rowsEach-1)); got != want {
		t.Errorf("%s rows are left, want %s", got, want)
	}
}

func TestMissingDatabaseSaysHowToMakeOne(t *testing.T) {
	_, err := Open(t.Context(), filepath.Join(t.TempDir(), "db"), Options{ReadOnly: true})
	if !errors.Is(err, ErrMissing) || !strings.Contains(err.Error(), "fieldtrail ingest") {
		t.Errorf("got %v", err)
	}
}

func TestEveryEighthWriterVacuums(t *testing.T) {
	path, vacuums := filepath.Join(t.TempDir(), "paced.duckdb"), ""
	for range vacuumEvery + 1 {
		s := mustOpen(t, path, Options{Create: true})
		if err := s.PaceVacuum(t.Context()); err != nil {
			t.Fatal(err)
		}
		vacuums += column(t, s, `SELECT if(current_setting('max_vacuum_tasks') > 0, 'v', '-')`)[0]
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if vacuums != "-------v-" {
		t.Errorf("the writers went %s", vacuums)
	}
}
