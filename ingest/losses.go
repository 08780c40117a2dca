package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// losses are the rejected records that may have been writes. A line that is cut short
// loses its time with its end, so the events on either side of it say when it was.
type losses struct {
	count int
	first model.Reject
	// ofEvents is set if a record showed that it was an audit event.
	ofEvents bool
	from, to time.Time
}

func (l *losses) widen(at time.Time) {
	if at.IsZero() {
		return
	}
	if l.from.IsZero() || at.Before(l.from) {
		l.from = at
	}
	l.to = clock.Later(l.to, at)
}

func (l *losses) add(other losses) {
	l.count += other.count
	l.first = cmp.Or(l.first, other.first)
	l.ofEvents = l.ofEvents || other.ofEvents
	l.widen(other.from)
	l.widen(other.to)
}

var verbOfEvent = regexp.MustCompile(`"verb\\*": ?\\*"(\w+)`)

// isRead reports whether damaged text is one event, and enough of it is left to show that it changed nothing.
func isRead(damaged []byte) bool {
	verbs := verbOfEvent.FindAllSubmatch(damaged, 2)
	return len(verbs) == 1 && slices.Contains([]string{"get", "list", "watch"}, string(verbs[0][1]))
}

func (p *parser) noteLoss(rejected model.Reject) {
	reason, damaged := reject.Reason(rejected.Reason), p.walker.Damaged()
	if !reason.IsDamage() || reason == reject.NoKind || reason == reject.OtherKey || isRead(damaged) {
		return
	}
	y := p.yield
	y.lost.add(losses{count: 1, first: rejected, ofEvents: bytes.Contains(damaged, []byte("auditID")), from: y.lastEvent})
	y.awaitsEvent = true
}

// reportLosses marks the period of each file's lost records. Reading a file whole clears the marks of its earlier readings.
func (c *collector) reportLosses() {
	for _, f := range c.logs {
		ids := slices.Sorted(maps.Keys(f.extent.ids))
		if len(ids) == 0 {
			ids = []string{""}
		}
		for _, id := range ids {
			s := c.shortfallOf(f, id, model.ShortfallUnreadable)
			s.Source = f.sourceName()
			if f.opens && f.events > 0 && f.name != stdinName {
				c.batch.Mended = append(c.batch.Mended, s)
			}
			if f.lost.count == 0 {
				continue
			}
			s.From, s.To = cmp.Or(f.lost.from, s.From), cmp.Or(f.lost.to, s.To)
			if f.live && s.To.IsZero() { // no stream is read again under its name, so only time can clear this
				s.To = time.Now().UTC()
			}
			s.Detail = fmt.Sprintf("%s, the first at line %d: %s", spell.Count(f.lost.count, "record"), f.lost.first.Source.Line,
				f.lost.first.Reason)
			c.batch.Shortfalls = append(c.batch.Shortfalls, s)
		}
	}
}

// isLog reports whether a file holds audit events, or may have before it was damaged.
func (f *fileState) isLog() bool {
	isClosed := f.objects == 0 && f.reasons[reject.Compression]+f.reasons[reject.Unreadable] > 0
	return f.events > 0 || f.lost.ofEvents || isClosed
}
