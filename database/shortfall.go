package database

import (
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

// shortfallNews is what one batch says of shortfalls.
type shortfallNews struct {
	opened        []string
	mended, added []model.Shortfall
}

// storeShortfalls applies the batches' news in order. A batch mends only what came before it.
func storeShortfalls(ctx context.Context, tx *store.Tx, batches []shortfallNews) error {
	if len(batches) == 0 {
		return nil
	}
	stored, err := tx.Shortfalls(ctx)
	all := slices.Clone(stored)
	for _, news := range batches {
		all = append(slices.DeleteFunc(all, func(s model.Shortfall) bool {
			// A name passes to a new file when a log is rotated, so lost records that have a time are mended only by that time.
			byName := s.Kind == model.ShortfallPartialExport || s.Kind == model.ShortfallUnreadable && s.To.IsZero()
			return byName && slices.Contains(news.opened, s.Source) ||
				slices.ContainsFunc(news.mended, func(whole model.Shortfall) bool { return whole.Mends(s) })
		}), news.added...)
	}
	if !slices.Equal(all, stored) {
		tx.SetShortfalls(ctx, all)
	}
	return err
}

// Cursor returns how far a log service has been read into the pipeline's cluster, or "" if not at all.
func (p *Pipeline) Cursor(ctx context.Context, source string) (position string, err error) {
	err = p.store.View(ctx, func(tx *store.Tx) error {
		position, err = tx.Setting(ctx, store.SettingCursor(p.options.Cluster, source))
		return err
	})
	return position, err
}

// AwaitAnalysis returns once all that a running server has acknowledged so far is
// either analyzed, or so long overdue that the relation shortfalls lists it.
func AwaitAnalysis(ctx context.Context, source query.Source) error {
	// The server's clock says when now is.
	for start := ""; ; {
		rows, err := query.Select[struct {
			Start   string
			Awaited bool
		}](ctx, source, query.Statement{Params: query.Params{"start": start}, SQL: `
			SELECT start::VARCHAR AS start, EXISTS (FROM internal.backlog WHERE awaited AND marked_at <= start) AS awaited
			FROM (SELECT coalesce(try_cast($start::VARCHAR AS TIMESTAMP), now()::TIMESTAMP) AS start)`})
		if err != nil || !rows[0].Awaited {
			return err
		}
		start = rows[0].Start
		if !clock.Pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}
