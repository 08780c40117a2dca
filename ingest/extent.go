package ingest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// extent is what an export says of being whole, and what it held.
type extent struct {
	partial string // the cause
	whole   bool
	// ids are those of the clusters that it names, or empty for events that name none.
	ids      map[string]bool
	from, to time.Time
}

func (e *extent) add(y *yield) {
	e.partial, e.whole = cmp.Or(e.partial, y.partial), e.whole || y.whole
	e.cover("", y.activity)
	for id, events := range y.named {
		e.cover(id, events.activity)
	}
}

func (e *extent) cover(id string, minutes activity) {
	for _, span := range minutes {
		e.ids[id], e.to = true, clock.Later(e.to, span.Last)
		if e.from.IsZero() || span.First.Before(e.from) {
			e.from = span.First
		}
	}
}

// reportExtents marks the periods of the exports that say that they are partial,
// and clears those that lie within one that says that it is whole.
func (c *collector) reportExtents() {
	var partial, whole []model.Shortfall
	for _, f := range c.answers {
		if len(f.extent.ids) == 0 && f.extent.partial != "" {
			f.extent.ids[""] = true
		}
		for _, id := range slices.Sorted(maps.Keys(f.extent.ids)) {
			s := c.shortfallOf(f, id, model.ShortfallPartialExport)
			if f.extent.partial == "" {
				whole = append(whole, s)
				continue
			}
			s.Source, s.Detail = f.sourceName(), f.extent.partial
			partial = append(partial, s)
		}
	}
	whole = joinAdjacent(whole)
	c.batch.Mended = append(c.batch.Mended, whole...)
	for _, s := range partial {
		if !slices.ContainsFunc(whole, func(period model.Shortfall) bool { return period.Mends(s) }) {
			c.batch.Shortfalls = append(c.batch.Shortfalls, s)
			c.remarks.add("partial", s.String())
		}
	}
}

// shortfallOf spans a file's events, in the cluster that it names by an id, or else in the one that was given.
func (c *collector) shortfallOf(f *fileState, id string, kind model.ShortfallKind) model.Shortfall {
	s := model.Shortfall{Kind: kind, Cluster: c.opts.Cluster, From: f.extent.from, To: f.extent.to}
	if id != "" {
		s.Cluster = c.clusters.decided[id]
	}
	return s
}

// sourceName is no file's for standard input: reading a file again forgets its shortfalls, but the next input is other input.
func (f *fileState) sourceName() string {
	if f.name == stdinName {
		return "standard input"
	}
	return f.name
}

// joinAdjacent makes one period of the pieces in which it was exported. A cluster
// writes all the time, so the events of one piece end just before those of the next begin.
func joinAdjacent(pieces []model.Shortfall) (periods []model.Shortfall) {
	const longestPause = time.Minute
	slices.SortFunc(pieces, func(a, b model.Shortfall) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), a.From.Compare(b.From))
	})
	for _, piece := range pieces {
		last := len(periods) - 1
		if last >= 0 && periods[last].Cluster == piece.Cluster && piece.From.Sub(periods[last].To) <= longestPause {
			periods[last].To = clock.Later(periods[last].To, piece.To)
		} else {
			periods = append(periods, piece)
		}
	}
	return periods
}
