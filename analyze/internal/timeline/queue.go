package timeline

import (
	"iter"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// queue holds an object's events in the order of storage, and how far the fold has come.
type queue struct {
	events []event
	next   int // the event being taken, or about to be
	// Events before examined have their final place, and those before displaced may have had another.
	examined, displaced int
	// reach is the state's bounds, which each look ahead widens.
	reach *bounds
}

func (q *queue) done() bool { return q.next == len(q.events) }

// maxLookahead bounds how far the present may depend on the future, and so what a late event costs.
const maxLookahead = 16

// lookahead yields the events that follow the present one, and notes that the state now depends on them.
func (q *queue) lookahead() iter.Seq[*model.Observation] {
	return func(yield func(*model.Observation) bool) {
		for i := q.next + 1; i <= q.next+maxLookahead; i++ {
			if i == len(q.events) {
				q.reach.Unsettled = true
				return
			}
			e := q.events[i]
			q.reach.dependOn(clock.Later(e.at, e.Time()))
			if e.Kind != model.Manifest && !yield(e.Loaded()) {
				return
			}
		}
	}
}

// nextBody returns the object as later evidence first shows it, or nothing.
func (q *queue) nextBody() model.Value {
	for o := range q.lookahead() {
		if showsObject(o) {
			return object.Split(o.Response).Body
		}
	}
	return model.Absent
}

// overtook reports whether a write that completes later was already in flight, and so may have been stored first.
func (q *queue) overtook(r *Request) bool {
	for _, later := range q.events[q.next+1 : min(q.next+maxLookahead, len(q.events))] {
		if later.Kind == model.Request && later.Succeeded() && !later.DryRun && later.Received.Before(r.Received) {
			return true
		}
	}
	return false
}

// move gives an event another index, and the time of the event that had it.
func (q *queue) move(from, to int) {
	moved := q.events[from]
	moved.at = q.events[to].at
	if to > from {
		copy(q.events[from:], q.events[from+1:to+1])
	} else {
		copy(q.events[to+1:from+1], q.events[to:])
	}
	q.events[to] = moved
}

// rivalsForVersion returns the positions of the writes, from the one at start, that all
// answered with one resourceVersion too close together for the clocks to order them.
func (q *queue) rivalsForVersion(start int) []int {
	const mostRivals = 8
	first := q.events[start]
	if first.Kind != model.Request || !first.anchored() {
		return nil
	}
	var rivals []int
	for i := start; i < min(start+mostRivals, len(q.events)); i++ {
		e := q.events[i]
		if e.at.Sub(first.at) >= clockSkew || e.anchored() && e.ResourceVersion != first.ResourceVersion {
			break
		}
		if e.anchored() && e.Kind == model.Request && e.Verb != model.VerbDelete {
			rivals = append(rivals, i)
		}
	}
	return rivals
}
