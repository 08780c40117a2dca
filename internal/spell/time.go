package spell

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// zone is where the reader is. Like time.Local, it is one for the process.
var zone atomic.Pointer[time.Location]

// SetZone chooses the zone in which times are spelt. Call it before anything is.
func SetZone(location *time.Location) { zone.Store(location) }

// Local is a moment in the reader's zone.
func Local(at time.Time) time.Time { return at.In(cmp.Or(zone.Load(), time.UTC)) }

// Zone names the reader's zone at a moment: UTC, or an offset, which unlike an abbreviation means one thing.
func Zone(at time.Time) string { return strings.Replace(Local(at).Format("Z07:00"), "Z", "UTC", 1) }

// Moment spells a time exactly, in a form that the time flags accept.
func Moment(at time.Time) string { return Local(at).Format(time.DateTime) + " " + Zone(at) }

// Span spells a stretch of time, and gives the date and the zone only once if it can.
func Span(from, to time.Time) string {
	switch start, end := Moment(from), Moment(to); {
	case start == end:
		return start
	case Zone(from) != Zone(to):
		return start + " to " + end
	default:
		return Local(from).Format(time.DateTime) + " to " + strings.TrimPrefix(end, Local(from).Format(time.DateOnly+" "))
	}
}

// Duration spells a duration in at most two units.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(big, small time.Duration, bigUnit, smallUnit string) string {
		d = d.Round(small)
		if d%big == 0 {
			return fmt.Sprintf("%d%s", d/big, bigUnit)
		}
		return fmt.Sprintf("%d%s %d%s", d/big, bigUnit, d%big/small, smallUnit)
	}
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d, 0).Round(time.Millisecond).Milliseconds())
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return pair(time.Minute, time.Second, "m", "s")
	case d < day:
		return pair(time.Hour, time.Minute, "h", "m")
	}
	return pair(day, time.Hour, "d", "h")
}
