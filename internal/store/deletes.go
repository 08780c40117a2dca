package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// For each row group in which a row was deleted, DuckDB holds a block of 256 KiB that it cannot spill. A checkpoint
// packs that into a bit for each row. So replacing a few rows of every object at once would fail within any fixed limit.
const (
	// heldPerRow is the most that this comes to for each stored row: 16 bytes in a full row group, and some are not full.
	heldPerRow = 24
	// regionRows is about the most rows that a region of the file has. Deleting among them holds 64 MiB.
	regionRows = 64 << 20 / heldPerRow
)

// allowForDeletes raises DuckDB's memory limit by as much as deletes can hold.
func (s *Store) allowForDeletes(ctx context.Context, q querier) error {
	if s.options.MemoryLimit == 0 {
		return nil
	}
	rows, _, err := storedRows(ctx, q)
	if err != nil || rows <= s.rowsAllowedFor.Load() {
		return err
	}
	s.rowsAllowedFor.Store(rows)
	return s.limitMemory(ctx, 0)
}

func (s *Store) heldForDeletes() int64 { return heldPerRow * s.rowsAllowedFor.Load() }

func storedRows(ctx context.Context, q querier) (all, steps int64, _ error) {
	err := scan(ctx, q, `
		SELECT coalesce(sum(estimated_size), 0)::BIGINT, coalesce(sum(estimated_size) FILTER (table_name = 'steps'), 0)::BIGINT
		FROM duckdb_tables() WHERE schema_name = 'internal'`, nil, []any{&all, &steps}, func() {})
	return all, steps, err
}

// ByRegion divides objects by where their latest rows lie, and keeps their order within each part.
// A server has one region, since its questions may hold the memory that ReleaseDeletes would take back.
func (s *Store) ByRegion(ctx context.Context, ids []int64) ([][]int64, error) {
	whole := [][]int64{ids}
	if len(ids) == 0 || s.options.MemoryLimit == 0 || s.options.WriterShare > 0 {
		return whole, nil
	}
	rows, steps, err := storedRows(ctx, s.db)
	if err != nil || rows <= regionRows || steps == 0 {
		return whole, s.Explain(err)
	}

	// The tables are written side by side, so an object's last step tells where its other rows lie too.
	var id, rowGroup int64
	lastIn := map[int64]int64{}
	query := fmt.Sprintf(`SELECT object_id, max(rowid) // %d FROM internal.steps WHERE %s GROUP BY ALL`, rowGroupSize, amongObjects)
	err = scan(ctx, s.db, query, []any{idList(ids)}, []any{&id, &rowGroup}, func() { lastIn[id] = rowGroup })
	rowGroupsEach := max(steps*regionRows/rows/rowGroupSize, 1)
	return intoRegions(ids, lastIn, int(rowGroupsEach)), s.Explain(err)
}

// intoRegions counts only the row groups that the objects lie in. Those that have no rows yet join the last region.
func intoRegions(ids []int64, lastIn map[int64]int64, rowGroupsEach int) [][]int64 {
	touched := slices.Compact(slices.Sorted(maps.Values(lastIn)))
	last := max(len(touched)-1, 0) / rowGroupsEach
	regions := make([][]int64, last+1)
	for _, id := range ids {
		region := last
		if rowGroup, hasRows := lastIn[id]; hasRows {
			place, _ := slices.BinarySearch(touched, rowGroup)
			region = place / rowGroupsEach
		}
		regions[region] = append(regions[region], id)
	}
	return regions
}

// ReleaseDeletes frees what the deletes so far hold, and puts the memory limit back. It does nothing while the file is frozen.
func (s *Store) ReleaseDeletes(ctx context.Context) error {
	if !s.image.taken.TryLock() {
		return nil
	}
	defer s.image.taken.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	defer trimHeap()
	if _, err := s.db.ExecContext(ctx, "CHECKPOINT"); err != nil {
		return s.explainWrite(err)
	}
	s.rowsAllowedFor.Store(0)
	return s.Explain(s.limitMemory(ctx, 0))
}
