package store

import (
	"context"
	"strconv"
)

// vacuumEvery is how many writers that only add evidence share one vacuum. DuckDB would otherwise merge row groups
// at each checkpoint, and so rewrite tens of megabytes to free the room of a few rows.
const vacuumEvery = 8

// PaceVacuum is for a writer that adds evidence and then ends. It turns DuckDB's vacuum off, unless it is this one's turn.
func (s *Store) PaceVacuum(ctx context.Context) error {
	return s.Update(ctx, func(tx *Tx) error {
		recorded, err := tx.Setting(ctx, settingUnvacuumed)
		writers, _ := strconv.Atoi(recorded) // none at first
		writers = (writers + 1) % vacuumEvery
		if writers > 0 {
			tx.exec(ctx, "SET max_vacuum_tasks = 0")
		}
		tx.Set(ctx, settingUnvacuumed, strconv.Itoa(writers))
		return err
	})
}
