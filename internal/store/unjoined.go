package store

import (
	"context"
	"time"
)

// unjoined marks the objects whose rows are newer than what was joined from them.
var _ = declare("unjoined", func(r *row, _ *struct{}) {
	r.bigint("object_id", 0)
	r.timestamp("marked_at", time.Time{})
})

// MarkUnjoined says that the objects' rows have changed since the last join.
func (tx *Tx) MarkUnjoined(ctx context.Context, ids []int64) {
	tx.exec(ctx, `INSERT INTO internal.unjoined SELECT unnest(?::VARCHAR::BIGINT[]), now()`, idList(ids))
}

// Unjoined reports whether any object's rows have changed since the last join.
func (tx *Tx) Unjoined(ctx context.Context) (unjoined bool, err error) {
	err = tx.conn.QueryRowContext(ctx, `SELECT EXISTS (FROM internal.unjoined)`).Scan(&unjoined)
	return unjoined, err
}

// MarkJoined says that what is joined reflects the rows of every object.
func (tx *Tx) MarkJoined(ctx context.Context) { tx.exec(ctx, `DELETE FROM internal.unjoined`) }
