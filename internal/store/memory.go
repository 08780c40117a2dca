package store

import (
	"context"
	"errors"
	"fmt"
)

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
