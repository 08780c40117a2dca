package cloud

import (
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

// firstPeriod is how far back the first fetch goes, if it is not told.
const firstPeriod = 24 * time.Hour

// cursor is what a database remembers of a source. It holds times and no page
// tokens, which expire.
type cursor struct {
	// Newest is the time of the newest entry. It is zero until the source has given one.
	Newest time.Time `json:"newest"`
	// Settled was read when it lay so far behind Newest that only a lagging stream can still add to it.
	// Going by Newest and not by the clock, the cursor waits for a shipper that has stalled.
	Settled periods `json:"settled,omitempty"`
	// Open was read before it had settled, and will be read again.
	Open periods `json:"open,omitempty"`
	// Unread was asked for, and not reached.
	Unread periods `json:"unread,omitempty"`
	// Cut holds more entries than the service would give.
	Cut periods `json:"cut,omitempty"`

	// Streams are the senders that were heard from lately, by name.
	Streams map[string]*stream `json:"streams,omitempty"`
	// Arrived is the time by the clock until which the late arrivals have been searched for.
	Arrived time.Time `json:"arrived,omitzero"`
}

// plan returns what must be read for a period, and notes what is new of it as unread. A period without a
// start goes on from the earlier fetches: it makes up what they missed, and reads what is open before reopenBefore again.
func (c *cursor) plan(asked period, overlap time.Duration, reopenBefore time.Time, again bool) periods {
	var wanted periods
	switch {
	case !asked.Since.IsZero():
	case c.Newest.IsZero():
		asked.Since = asked.Until.Add(-firstPeriod)
	default:
		asked.Since = c.Newest.Add(-overlap)
		wanted = c.Unread.with(c.Open.before(reopenBefore)...).before(asked.Until)
	}
	wanted = wanted.with(asked)
	if again {
		c.Settled = c.Settled.without(wanted...)
	}
	wanted = wanted.without(c.Settled...)
	c.Unread = c.Unread.with(wanted.without(c.Open...)...)
	return wanted
}

// advance takes in the page of a span. read is all that this fetch has read, the page included.
func (c *cursor) advance(span period, p page, read periods, settling time.Duration) {
	c.Unread, c.Cut = c.Unread.without(span), c.Cut.without(span)
	c.note(span, p)
	if !c.Newest.IsZero() {
		c.Settled = c.Settled.with(read.before(c.Newest.Add(-settling))...)
	}
	c.Open = c.Open.with(span).without(c.Settled...)
}

// note takes in what any page shows, even one that holds only some of its period's entries.
func (c *cursor) note(span period, p page) {
	for _, e := range p.entries {
		at := clock.Earlier(e.at, p.end).UTC().Truncate(tick)
		c.Newest = clock.Later(c.Newest, at)
		if e.stream != "" {
			c.hear(e.stream, at)
		}
	}
	if p.cut {
		c.Cut = c.Cut.with(span)
	}
}
