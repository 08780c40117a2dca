package store

import (
	"context"
	"errors"
	"fmt"
)

// allowForDeletes raises DuckDB's memory limit in step with the tables. For each
// row group with a deleted row, DuckDB holds a block of 256 KiB that it cannot
// spill. Replacing a few rows of every object would fail within any fixed limit.
func (s *Store) allowForDeletes(ctx context.Context, q querier) error {
	if s.options.MemoryLimit == 0 {
		return nil
	}
	var rows int64
	err := scan(ctx, q, `SELECT coalesce(sum(estimated_size), 0)::BIGINT FROM duckdb_tables() WHERE schema_name = 'internal'`,
		nil, []any{&rows}, func() {})
	if err != nil || rows <= s.rowsAllowedFor.Load() {
		return err
	}
	s.rowsAllowedFor.Store(rows)
	return s.limitMemory(ctx, 0)
}

// heldForDeletes is the most that DuckDB holds to remember deleted rows.
func (s *Store) heldForDeletes() int64 {
	const bytesPerRow = 24 // 16 in a full row group, and some are not full
	return bytesPerRow * s.rowsAllowedFor.Load()
}

// WorkingMemory is what deleted rows leave of DuckDB's limit. The limit is raised only once the spare part is used up.
func (s *Store) WorkingMemory() int64 {
	return s.options.MemoryLimit - min(s.heldForDeletes(), s.options.SpareMemory)
}

func (s *Store) memoryLimit() int64 { return s.WorkingMemory() + s.heldForDeletes() }

func (s *Store) limitMemory(ctx context.Context, extra int64) error {
	_, err := s.db.ExecContext(ctx, fmt.Sprintf("SET memory_limit = '%dB'", s.memoryLimit()+extra))
	return err
}

// withReserve ends a writer's transaction under a limit that is raised for the moment, because
// questions may hold all the rest. A commit that finds no memory cannot be rolled back either, and DuckDB aborts the process.
func (s *Store) withReserve(ctx context.Context, end func() error) error {
	if s.options.WriterShare > 0 && s.questions.Load() > 0 {
		// If the limit cannot be set, it stays at one that has worked.
		_ = s.limitMemory(ctx, s.options.WriterShare)
		defer func() { _ = s.limitMemory(ctx, 0) }()
	}
	return end()
}

// UnderMemoryPressure reports whether memory that DuckDB cannot spill, such as the state of
// list() and string_agg(), eats into Options.WriterShare. Whoever runs questions must then stop them.
func (s *Store) UnderMemoryPressure(ctx context.Context) bool {
	var used int64
	err := s.db.QueryRowContext(context.WithoutCancel(ctx),
		`SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'ALLOCATOR'`).Scan(&used)
	return errors.Is(s.Explain(err), ErrMemory) || s.options.MemoryLimit > 0 && used > s.options.MemoryLimit-s.options.WriterShare
}
