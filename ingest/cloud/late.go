package cloud

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/clock"
)

const (
	// patience is how long a silent stream is asked after, and how far back a new one or a late arrival is searched for.
	patience = 24 * time.Hour
	// streamMemory is how long a silent stream's place is kept, in case it comes back with a backlog.
	streamMemory = 14 * 24 * time.Hour
	// mostSearches bounds the streams that one fetch asks after. They take turns.
	mostSearches = 32
)

// stream is one sender's entries, which arrive in order but may lag far behind those of the others.
type stream struct {
	// Newest is the time of its newest entry.
	Newest time.Time `json:"newest"`
	// Whole is the time until which all of its entries were read. It is zero for a stream that was never searched.
	Whole time.Time `json:"whole,omitzero"`
	// Searched is when that was, by the clock.
	Searched time.Time `json:"searched,omitzero"`
}

func (c *cursor) hear(name string, at time.Time) {
	if c.Streams == nil {
		c.Streams = map[string]*stream{}
	}
	if c.Streams[name] == nil {
		c.Streams[name] = &stream{}
	}
	c.Streams[name].Newest = clock.Later(c.Streams[name].Newest, at)
}

// searchLate looks for entries that have turned up in the periods which earlier fetches read, and this one did not.
func (f *fetch) searchLate(ctx context.Context, earlier periods) error {
	passed := earlier.without(f.read...)
	search := f.searchStreams
	if f.service.delivery().byArrival {
		search = f.searchArrivals
	}
	err := search(ctx, passed)
	if _, stale := errors.AsType[staleError](err); stale {
		if err = f.connect(ctx); err == nil {
			err = search(ctx, passed)
		}
	}
	if err != nil {
		return err
	}
	return f.send(f.stamp(ingest.Batch{}, false))
}

func (f *fetch) searchArrivals(ctx context.Context, passed periods) error {
	// The overlap allows for the service's clock, and for the time until an entry that has arrived can be found.
	only := narrowing{arrivedSince: f.cursor.Arrived.Add(-f.service.delivery().overlap)}
	if err := f.search(ctx, passed.since(f.newestBefore.Add(-patience)), only); err != nil {
		return err
	}
	f.cursor.Arrived, f.cursor.Streams = f.started, nil
	return nil
}

func (f *fetch) searchStreams(ctx context.Context, passed periods) error {
	streams := f.cursor.Streams
	maps.DeleteFunc(streams, func(_ string, s *stream) bool { return f.cursor.Newest.Sub(s.Newest) > streamMemory })
	inTurn := slices.SortedFunc(maps.Keys(streams), func(a, b string) int {
		return cmp.Or(streams[a].Searched.Compare(streams[b].Searched), cmp.Compare(a, b))
	})
	searches := 0
	for _, name := range inTurn {
		s := streams[name]
		if missed := f.mayHaveMissed(s, passed); len(missed) > 0 {
			if searches == mostSearches {
				continue
			}
			searches++
			if err := f.search(ctx, missed, narrowing{stream: name}); err != nil {
				return err
			}
			s.Searched = f.started
		}
		s.Whole = s.Newest
	}
	return nil
}

// mayHaveMissed picks the periods in which to search a stream.
func (f *fetch) mayHaveMissed(s *stream, passed periods) periods {
	isNew, isSilent := s.Whole.IsZero(), !s.Newest.After(s.Whole)
	switch billed := f.service.delivery().billed; {
	case billed && (isNew || isSilent):
		return nil // it is searched once it is heard from again
	case billed:
		return passed.since(s.Whole).without(f.cursor.Open...)
	case isNew:
		return passed.since(f.newestBefore.Add(-patience))
	case isSilent && f.newestBefore.Sub(s.Newest) > patience:
		return nil
	default:
		return passed.since(s.Whole)
	}
}

func (f *fetch) search(ctx context.Context, within periods, only narrowing) error {
	for _, p := range within {
		start := p.Since
		err := f.connection(only)(ctx, p, func(next page) error {
			span := period{start, next.end}
			start = next.end
			if len(next.entries) == 0 && !next.cut {
				return nil
			}
			if next.cut {
				f.earliest = clock.Earlier(f.earliest, span.Since)
			}
			return f.take(ctx, span, next, func() { f.cursor.note(span, next) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
