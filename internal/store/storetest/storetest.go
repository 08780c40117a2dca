// Package storetest compares databases in tests.
package storetest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/fieldtrail/fieldtrail/internal/store"
)

// Open opens a database until the test ends.
func Open(t testing.TB, path string, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// New opens a database without evidence, in a folder of the test's. It is a copy, since to make the views takes longer than most tests.
func New(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	content, err := emptyFile()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "db")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	options.Create = true
	return Open(t, path, options)
}

var emptyFile = sync.OnceValues(func() (content []byte, err error) {
	err = store.WithScratch(func(path string) error {
		s, err := store.Open(context.Background(), path, store.Options{Create: true})
		if err != nil {
			return err
		}
		if err := s.Close(); err != nil {
			return err
		}
		content, err = os.ReadFile(path)
		return err
	})
	return content, err
})

// Rows runs a query, and returns its rows as sorted JSON texts.
func Rows(t testing.TB, s *store.Store, query string) (texts []string) {
	t.Helper()
	rows, err := s.DB().QueryContext(t.Context(), "SELECT to_json(r)::VARCHAR FROM ("+query+") r")
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(texts)
	return texts
}

// Everything returns all that a database holds, as text: the decompressed evidence and checkpoints, and every table.
func Everything(t testing.TB, s *store.Store) string {
	t.Helper()
	var frames []byte
	var tables []any
	err := s.DB().QueryRowContext(t.Context(),
		`SELECT (SELECT unhex(string_agg(hex(data), '' ORDER BY frame_id, part)) FROM internal.frames),
		(SELECT list(table_name) FROM duckdb_tables() WHERE schema_name = 'internal' AND table_name <> 'frames')`).Scan(&frames, &tables)
	if err != nil {
		t.Fatal(err)
	}
	decoder, _ := zstd.NewReader(nil) // only options can be wrong
	defer decoder.Close()
	text, err := decoder.DecodeAll(frames, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		text = fmt.Append(text, Rows(t, s, fmt.Sprint("FROM internal.", table)))
	}
	return string(text)
}

// Contents holds the rows of each relation.
type Contents map[string][]string

// ContentsOf reads every relation of the SQL contract, except what tells where in the input a row came from.
func ContentsOf(t testing.TB, s *store.Store) Contents {
	t.Helper()
	var views []any
	err := s.DB().QueryRowContext(t.Context(),
		`SELECT list(view_name) FROM duckdb_views() WHERE NOT internal AND schema_name = 'main' AND view_name <> 'rejects'`).Scan(&views)
	if err != nil {
		t.Fatal(err)
	}
	contents := Contents{}
	for _, view := range views {
		name := view.(string)
		contents[name] = Rows(t, s, "SELECT COLUMNS(lambda c: c <> 'source') FROM "+name)
	}
	return contents
}

// ContentsAt is ContentsOf for a database that is not open.
func ContentsAt(t testing.TB, path string) Contents {
	t.Helper()
	s := Open(t, path, store.Options{ReadOnly: true})
	defer s.Close()
	return ContentsOf(t, s)
}

// Equal fails the test if two databases differ, or if they hold no history to compare.
func Equal(t testing.TB, got, want Contents) {
	t.Helper()
	if len(want["field_changes"]) == 0 {
		t.Error("there are no field changes to compare")
	}
	for _, relation := range slices.Sorted(maps.Keys(want)) {
		EqualRows(t, relation, got[relation], want[relation])
	}
}

// EqualRows fails the test if two sorted sets of rows differ, and shows one row of each kind.
func EqualRows(t testing.TB, what string, got, want []string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	firstOnlyIn := func(rows, others []string) string {
		for _, row := range rows {
			if _, found := slices.BinarySearch(others, row); !found {
				return row
			}
		}
		return "none"
	}
	t.Errorf("%s has %d rows, want %d\n  unwanted: %.900s\n   missing: %.900s", what, len(got), len(want), firstOnlyIn(got, want),
		firstOnlyIn(want, got))
}
