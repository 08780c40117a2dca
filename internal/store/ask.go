package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
)

// Ask lends a connection on which nothing can be written: even a SELECT could, through functions such as nextval.
func (s *Store) Ask(ctx context.Context, question func(*sql.Conn) error) (err error) {
	s.questions.Add(1)
	defer s.questions.Add(-1)
	defer trimHeap()
	for setting := range s.attempts(ctx) {
		if err = s.Explain(s.ask(ctx, setting, question)); !errors.Is(err, ErrMemory) {
			break
		}
	}
	return err
}

// attempts yields the settings under which to try a question that keeps running out of memory.
func (s *Store) attempts(ctx context.Context) iter.Seq[string] {
	return func(yield func(string) bool) {
		// Joins and a sort that each fit may not fit together, and DuckDB finds that out too late to spill.
		if !yield("") || !yield("SET debug_force_external = true") || !s.options.SoftLimit {
			return
		}
		// DuckDB fills whatever it is given, so a limit in step with the tables comes before all of the machine's memory.
		const bytesPerRow = 24
		rows, _, err := storedRows(ctx, s.db)
		if err == nil && rows > 0 && !yield(fmt.Sprintf("SET memory_limit = '%dB'", s.options.MemoryLimit+bytesPerRow*rows)) {
			return
		}
		yield("SET memory_limit = " + literal(s.machineMemory))
	}
}

func (s *Store) ask(ctx context.Context, setting string, question func(*sql.Conn) error) (err error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { release(conn, err != nil || setting != "") }()
	uninterrupted := context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(uninterrupted, setting+"; BEGIN TRANSACTION READ ONLY"); err != nil {
		return err
	}
	if err := question(conn); err != nil {
		return err
	}
	_, err = conn.ExecContext(uninterrupted, "ROLLBACK")
	return err
}

// Spool writes a query's rows as CSV, with a header and with null for NULL, to a file that has no name.
// The driver would build the whole result in memory, outside DuckDB's limit.
func (s *Store) Spool(ctx context.Context, query string, args ...any) (*os.File, error) {
	if err := os.MkdirAll(s.spillFolder, 0o700); err != nil {
		return nil, fmt.Errorf("no room for a long answer: %w; TMPDIR names a folder for it", err)
	}
	path := filepath.Join(s.spillFolder, rand.Text()+".csv")
	defer os.Remove(path)
	err := s.Ask(ctx, func(conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx,
			fmt.Sprintf("COPY (%s) TO %s (FORMAT csv, NULLSTR 'null', USE_TMP_FILE false)", query, literal(path)), args...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
