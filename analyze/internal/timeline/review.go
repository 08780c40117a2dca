package timeline

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// joinReviews matches each AdmissionReview to the audited request that it was a
// step of, so that the write counts once. If that succeeded without a logged result,
// the reviewed object follows it as a snapshot, the only kind that stays marked as Reviewed.
// A review without a match remains a request that was never seen to complete.
func joinReviews(events []event) []event {
	if !slices.ContainsFunc(events, func(e event) bool { return e.Reviewed }) {
		return events
	}
	slices.SortFunc(events, byTime)
	var requests, reviews, joined []event
	previous := map[string]event{}
	for _, e := range events {
		switch {
		case e.Reviewed && e.Kind == model.Snapshot:
			previous[e.AuditID] = e
		case e.Reviewed:
			reviews = append(reviews, e)
		case e.Kind == model.Request && !e.Completed.IsZero():
			requests = append(requests, e)
		default:
			joined = append(joined, e)
		}
	}
	// The server may try a write several times, and the last review shows what it stored.
	lastReview := map[int]event{}
	for _, review := range reviews {
		stored, hasStored := previous[review.AuditID]
		if i := requestOf(review, requests); i < 0 {
			// Its body is no patch, and must not be read as one.
			dropBody := func(o *model.Observation) { o.Reviewed, o.Bodies, o.Deferred = false, model.Bodies{}, nil }
			joined = append(joined, review.with(dropBody))
		} else {
			lastReview[i] = review
			requests[i].lastReceived = clock.Later(requests[i].lastReceived, review.Received)
			if hasStored {
				stored = stored.with(func(o *model.Observation) { o.Received = requests[i].Received.Add(-time.Microsecond) })
				stored.lastReceived = requests[i].lastReceived
			}
		}
		if hasStored {
			joined = append(joined, stored.with(func(o *model.Observation) { o.Reviewed, o.AuditID = false, "" }))
		}
	}
	for i, request := range requests {
		review, reviewed := lastReview[i]
		if !reviewed || !request.Succeeded() || request.DryRun || request.Subresource != "" && request.Subresource != "status" {
			continue
		}
		result := review.Loaded().Request
		if result != model.Absent && request.Loaded().Response == model.Absent {
			joined = append(joined, request.with(func(o *model.Observation) {
				*o = model.Observation{
					Object: o.Object, Kind: model.Snapshot, Reviewed: true, Source: review.Source, Received: o.Completed,
					Version: review.Version, Bodies: model.Bodies{Response: result},
				}
			}))
		}
	}
	return append(joined, requests...)
}

// with returns the event of a changed copy of the observation.
func (e event) with(change func(*model.Observation)) event {
	o := *e.Observation
	change(&o)
	return event{Observation: &o, at: o.Time(), lastReceived: e.lastReceived}
}

// requestOf finds, among requests in order of completion, the same user's that was
// in flight at the review or nearest to it. It returns -1 if there is none.
func requestOf(review event, requests []event) int {
	const mostInFlight = 64
	first, _ := slices.BinarySearchFunc(requests, review.Received, func(e event, at time.Time) int { return e.at.Compare(at) })
	found, nearest := -1, clockSkew
	for i := max(first-mostInFlight, 0); i < min(first+mostInFlight, len(requests)); i++ {
		r := requests[i]
		alike := r.Username == review.Username && r.Subresource == review.Subresource && r.DryRun == review.DryRun &&
			(r.Verb == model.VerbDelete) == (review.Verb == model.VerbDelete)
		distance := max(r.Received.Sub(review.Received), review.Received.Sub(r.Completed), 0)
		if alike && distance < nearest {
			found, nearest = i, distance
		}
	}
	return found
}
