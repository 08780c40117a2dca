package timeline

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	clockSkew, requestTimeout = record.ClockSkew, record.RequestTimeout
	// restoreDelay is the least time after which a falling resourceVersion is read
	// as a restored or rebuilt cluster, and not as a slow request.
	restoreDelay = 10 * time.Minute
)

// event is an observation in its place in the object's history.
type event struct {
	*model.Observation
	// at is when it took effect. It never falls from one event to the next.
	at time.Time
	// lastReceived is the latest Received among the copies that it stands for.
	lastReceived time.Time
	// placed is set once placeFloating has settled its place.
	placed bool
}

// anchored reports whether a resourceVersion fixes the event's place.
func (e event) anchored() bool {
	return e.ResourceVersion != 0 && (e.Kind == model.Snapshot || e.Kind == model.Request && e.Succeeded() && !e.DryRun)
}

// order drops repeats, and puts the rest in the order of storage: by resourceVersion
// where there is one, with the others fitted in by time.
func order(observations []model.Observation) []event {
	events := joinReviews(distinct(observations))
	slices.SortFunc(events, byTime)
	awaitOverlapping(events)
	var anchors, floating []event
	for _, e := range events {
		if e.anchored() {
			anchors = append(anchors, e)
		} else {
			floating = append(floating, e)
		}
	}
	slices.SortStableFunc(floating, byTime)
	sortAnchors(anchors)
	events = events[:0]
	for len(anchors) > 0 && len(floating) > 0 {
		if byTime(floating[0], anchors[0]) < 0 {
			events, floating = append(events, floating[0]), floating[1:]
		} else {
			events, anchors = append(events, anchors[0]), anchors[1:]
		}
	}
	events = append(append(events, anchors...), floating...)
	placeDeletes(events)
	return events
}

// Stored yields the snapshots and the writes that took effect, each once, in the order of storage.
func Stored(observations []model.Observation) iter.Seq2[time.Time, *model.Observation] {
	return func(yield func(time.Time, *model.Observation) bool) {
		for _, e := range order(observations) {
			if (e.Kind == model.Snapshot || e.Succeeded() && !e.DryRun) && !yield(e.at, e.Loaded()) {
				return
			}
		}
	}
}

func byTime(a, b event) int {
	if byClock := a.at.Compare(b.at); byClock != 0 {
		return byClock
	}
	return cmp.Or(
		cmp.Compare(kindRank(a.Kind), kindRank(b.Kind)), cmp.Compare(a.ResourceVersion, b.ResourceVersion),
		a.Received.Compare(b.Received), cmp.Compare(a.AuditID, b.AuditID), cmp.Compare(a.Username, b.Username), cmp.Compare(a.Verb, b.Verb),
	)
}

// kindRank puts a write before the sight of its result.
func kindRank(kind model.ObservationKind) int {
	kinds := []model.ObservationKind{model.Request, model.Member, model.Snapshot, model.Absence, model.Listing, model.Manifest}
	return slices.Index(kinds, kind)
}

// awaitOverlapping holds a snapshot back until the writes in flight have completed:
// a watch can deliver a revision before its audit event is written.
func awaitOverlapping(events []event) {
	const mostInFlight = 32
	for i, sight := range events {
		if sight.Kind != model.Snapshot && sight.Kind != model.Absence {
			continue
		}
		for _, later := range events[i+1 : min(i+1+mostInFlight, len(events))] {
			if later.Kind == model.Request && !later.anchored() && !later.Received.After(sight.Received) &&
				later.at.Sub(sight.Received) < clockSkew && (later.Level == "Metadata" || sight.Kind == model.Absence) {
				events[i].at = later.at
			}
		}
	}
}

// sortAnchors takes anchors in order of time.
func sortAnchors(anchors []event) {
	for rest := anchors; len(rest) > 0; {
		epoch := rest[:epochLength(rest)]
		slices.SortStableFunc(epoch, func(a, b event) int {
			return cmp.Compare(a.ResourceVersion, b.ResourceVersion)
		})
		writersFirst(epoch)
		rest = rest[len(epoch):]
	}
	// A snapshot's time is less sure than a request's, so it gives way.
	var nextRequest time.Time
	for i := len(anchors) - 1; i >= 0; i-- {
		if anchors[i].Kind == model.Request {
			nextRequest = anchors[i].at
		} else if !nextRequest.IsZero() && anchors[i].at.After(nextRequest) {
			anchors[i].at = nextRequest
		}
	}
	for i := 1; i < len(anchors); i++ {
		anchors[i].at = clock.Later(anchors[i].at, anchors[i-1].at)
	}
}

// writersFirst moves a write before the snapshots that show its result, whose times may be guesses.
// A write long after such a snapshot stored nothing, and stays.
func writersFirst(anchors []event) {
	start := 0
	for i, e := range anchors {
		if e.ResourceVersion != anchors[start].ResourceVersion {
			start = i
		}
		first := anchors[start]
		if e.Kind == model.Request && first.Kind == model.Snapshot && e.Received.Sub(first.Received) < clockSkew {
			copy(anchors[start+1:i+1], anchors[start:i])
			anchors[start] = e
		}
	}
}

// epochLength counts the anchors up to the point where resourceVersions start again from lower down.
func epochLength(anchors []event) int {
	highest := anchors[0]
	lives := map[string]bool{}
	for i, e := range anchors {
		trusted := e.Kind == model.Request && highest.Kind == model.Request || !lives[e.UID]
		if e.ResourceVersion < highest.ResourceVersion && e.at.Sub(highest.at) > restoreDelay && trusted {
			return i
		}
		lives[e.UID] = true
		if e.ResourceVersion > highest.ResourceVersion {
			highest = e
		}
	}
	return len(anchors)
}

// placeDeletes moves each delete to the end of the life that it names, past
// neighbours that a skewed clock put on the wrong side.
func placeDeletes(events []event) {
	const mostNeighbours = 16
	for i := len(events) - 1; i >= 0; i-- {
		deletion := events[i]
		if !deletion.Removed || deletion.UID == "" {
			continue
		}
		place := i
		for j := i + 1; j < min(i+mostNeighbours, len(events)); j++ {
			if events[j].anchored() && events[j].UID == deletion.UID {
				place = j
			}
		}
		for j := i - 1; place <= i && j >= max(i-mostNeighbours, 0) && deletion.at.Sub(events[j].at) < clockSkew; j-- {
			if events[j].UID == deletion.UID || events[j].Removed {
				break
			}
			if events[j].anchored() && events[j].UID != "" {
				place = j
			}
		}
		deletion.at = events[place].at
		if place > i {
			copy(events[i:], events[i+1:place+1])
		} else {
			copy(events[place+1:i+1], events[place:])
		}
		events[place] = deletion
	}
}
