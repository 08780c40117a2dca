package cloud

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

// tick is the finest time that every service can be asked about. Periods begin and end on one.
const tick = time.Millisecond

// period includes its start and leaves out its end.
type period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

func (p period) length() time.Duration { return p.Until.Sub(p.Since) }

// periods is a set of moments, as periods that are in order and do not touch.
type periods []period

func (set periods) with(added ...period) periods {
	all := slices.Concat(set, added)
	slices.SortFunc(all, func(a, b period) int { return a.Since.Compare(b.Since) })
	var joined periods
	for _, p := range all {
		switch last := len(joined) - 1; {
		case p.length() <= 0:
		case last < 0 || p.Since.After(joined[last].Until):
			joined = append(joined, p)
		case p.Until.After(joined[last].Until):
			joined[last].Until = p.Until
		}
	}
	return joined
}

func (set periods) without(removed ...period) periods {
	for _, hole := range periods(nil).with(removed...) {
		var rest periods
		for _, p := range set {
			rest = append(rest, period{p.Since, clock.Earlier(p.Until, hole.Since)}, period{clock.Later(p.Since, hole.Until), p.Until})
		}
		set = rest.with()
	}
	return set
}

func (set periods) before(end time.Time) periods {
	if len(set) == 0 {
		return nil
	}
	return set.without(period{end, set[len(set)-1].Until})
}

func (set periods) since(start time.Time) periods { return set.without(period{Until: start}) }

func (set periods) length() (total time.Duration) {
	for _, p := range set {
		total += p.length()
	}
	return total
}
