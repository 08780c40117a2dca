package store

import (
	"context"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

var addShortfall = declare("shortfalls", func(r *row, s *model.Shortfall) {
	r.name("cluster", s.Cluster)
	r.name("kind", string(s.Kind))
	r.name("source", s.Source)
	r.timestamp("since", s.From)
	r.timestamp("until", s.To)
	r.name("detail", s.Detail)
})

// Shortfalls lists those that came with the evidence.
func (tx *Tx) Shortfalls(ctx context.Context) (all []model.Shortfall, err error) {
	var s model.Shortfall
	err = scan(ctx, tx.conn, `
		SELECT cluster, kind, source, coalesce(since, TIMESTAMP '0001-01-01'), coalesce(until, TIMESTAMP '0001-01-01'), detail
		FROM internal.shortfalls`,
		nil, []any{&s.Cluster, &s.Kind, &s.Source, &s.From, &s.To, &s.Detail}, func() { all = append(all, s) })
	return all, err
}

// SetShortfalls replaces those that came with the evidence.
func (tx *Tx) SetShortfalls(ctx context.Context, all []model.Shortfall) {
	tx.exec(ctx, `DELETE FROM internal.shortfalls`)
	for i := range all {
		addShortfall(tx, &all[i])
	}
}
