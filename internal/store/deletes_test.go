package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

const smallLimit, smallLimitSpelt = 24 << 20, "24.0 MiB"

// withRowGroups makes a database whose steps fill some row groups, each with those of one object that is numbered like it.
func withRowGroups(t *testing.T, count int) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "db")
	s := mustOpen(t, path, Options{Create: true})
	mustExec(t, s, fmt.Sprintf(`INSERT INTO internal.steps (object_id, seq) SELECT i // %d, i %% %[1]d FROM range(%d) t(i)`,
		rowGroupSize, count*rowGroupSize))
	check(t, s.Close())
	return path
}

func limitOf(t *testing.T, s *Store) string {
	t.Helper()
	return column(t, s, `SELECT current_setting('memory_limit')`)[0]
}

func TestDeletesAllOverALargeDatabaseHoldMemoryOnlyUntilTheyAreReleased(t *testing.T) {
	const objects = 200 // a block for each is twice the limit
	path := withRowGroups(t, objects)
	writer := mustOpen(t, path, Options{MemoryLimit: smallLimit})
	ids := make([]int64, objects)
	for i := range ids {
		ids[i] = int64(i)
	}
	regions, err := writer.ByRegion(t.Context(), ids)
	check(t, err)
	if len(regions) != 2 || !slices.Equal(slices.Concat(regions...), ids) {
		t.Fatalf("the regions are %v", regions)
	}
	if few, err := writer.ByRegion(t.Context(), []int64{objects - 1, 0}); err != nil || len(few) != 1 {
		t.Errorf("two objects at the ends of the file make the regions %v (%v)", few, err)
	}

	for _, region := range regions {
		allButLast := Positions{}
		for _, id := range region {
			allButLast[id] = rowGroupSize - 2
		}
		check(t, writer.Update(t.Context(), func(tx *Tx) error { tx.Rewind(t.Context(), allButLast); return nil }))
		if limitOf(t, writer) == smallLimitSpelt {
			t.Error("the deletes were allowed no memory")
		}
		check(t, writer.ReleaseDeletes(t.Context()))
		if limit := limitOf(t, writer); limit != smallLimitSpelt {
			t.Errorf("the limit stayed at %s", limit)
		}
	}
	check(t, writer.Close())

	reader, left := mustOpen(t, path, Options{ReadOnly: true, MemoryLimit: smallLimit}), 0
	check(t, reader.Ask(t.Context(), func(conn *sql.Conn) error {
		return conn.QueryRowContext(t.Context(), `SELECT count(*) FILTER (seq % 1 = 0) FROM internal.steps`).Scan(&left)
	}))
	if limit := limitOf(t, reader); left != objects*(rowGroupSize-1) || limit != smallLimitSpelt {
		t.Errorf("a question counted %d rows under a limit of %s", left, limit)
	}
}

func TestRegionsKeepTheOrderAndTakeNewObjectsLast(t *testing.T) {
	lastIn := map[int64]int64{1: 90, 2: 3, 3: 40, 4: 3}
	if got := intoRegions([]int64{5, 4, 3, 2, 1}, lastIn, 2); !reflect.DeepEqual(got, [][]int64{{4, 3, 2}, {5, 1}}) {
		t.Errorf("got %v", got)
	}
	if got := intoRegions([]int64{2, 1}, nil, 2); !reflect.DeepEqual(got, [][]int64{{2, 1}}) {
		t.Errorf("without rows, got %v", got)
	}
}
