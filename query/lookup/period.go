package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Period is a stretch of time as a user wrote it. Any part may be missing.
type Period struct{ Since, Until, Around *Moment }

// aroundMargin is how far Around looks either way.
const aroundMargin = 30 * time.Minute

// ErrBackwards is wrapped by the error for a period that ends before it starts.
var ErrBackwards = errors.New("swap --since and --until")

// Narrow gives a filter the period. It first gives each time of day its date.
func (p Period) Narrow(ctx context.Context, source query.Source, filter query.Filter) (query.Filter, error) {
	if err := p.settleDays(ctx, source, filter.Cluster); err != nil {
		return filter, err
	}
	filter.Since, filter.Until = p.Since.Time, p.Until.End()
	if !p.Around.IsZero() {
		filter.Since = cmp.Or(filter.Since, p.Around.Add(-aroundMargin))
		filter.Until = cmp.Or(filter.Until, p.Around.End().Add(aroundMargin))
		// What has not happened yet is no gap in the log.
		now := p.Around.Now().UTC()
		if p.Until.IsZero() && filter.Until.After(now) && !p.Around.After(now) {
			filter.Until = now
		}
	}
	if !filter.Until.IsZero() && filter.Until.Before(filter.Since) {
		return filter, fmt.Errorf("the period ends at %s, before it starts at %s; %w",
			spell.Moment(filter.Until), spell.Moment(filter.Since), ErrBackwards)
	}
	return filter, nil
}

// settleDays takes the dates from the period's other parts if it can, and else from the log.
func (p Period) settleDays(ctx context.Context, source query.Source, cluster string) error {
	const almostADay = 24*time.Hour - time.Microsecond
	// settle puts a time of day as late as it can be, up to some way ahead of a moment that is known.
	settle := func(m *Moment, known time.Time, ahead time.Duration) error {
		if !m.IsClock || known.IsZero() {
			return m.SettleDay(ctx, source, cluster)
		}
		return m.setLatest(known.Add(ahead))
	}
	anchor, ahead := p.Since.dated(), almostADay
	if anchor.IsZero() {
		anchor, ahead = p.Until.dated(), 0
	}
	if err := settle(p.Around, anchor, ahead); err != nil {
		return err
	}
	if err := settle(p.Since, cmp.Or(p.Around.Time, p.Until.dated()), 0); err != nil {
		return err
	}
	return settle(p.Until, cmp.Or(p.Around.Time, p.Since.Time), almostADay)
}

// dated is zero unless the user gave the day.
func (m *Moment) dated() time.Time {
	if m.IsClock {
		return time.Time{}
	}
	return m.Time
}

// SettleDay puts a time of day in the last 24 hours if the log reaches into them, and else as late in the log as it fits.
func (m *Moment) SettleDay(ctx context.Context, source query.Source, cluster string) error {
	if !m.IsClock {
		return nil
	}
	logs, err := query.LogPeriods(ctx, source, query.Filter{Cluster: cluster})
	if err != nil || len(logs) == 0 {
		return err
	}
	first, last := query.Extent(logs)
	if m.Now().Sub(last) < 24*time.Hour && !m.Before(first.Add(-aroundMargin)) {
		return nil
	}
	if err := m.setLatest(last.Add(aroundMargin)); err != nil {
		return err
	}
	// A log of a few hours may miss it on either side.
	next := m.Add(24 * time.Hour)
	if next.Sub(last) < first.Sub(m.Time) {
		return m.setLatest(next.Add(time.Hour))
	}
	return nil
}
