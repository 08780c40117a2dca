package cause

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// placeBlockedEviction finds the workload of a pod that a disruption budget keeps in its place. The pod itself is well.
func (q *inquiry) placeBlockedEviction(d *damage) *damage {
	profile := d.hit.lastBy(d.StartedAt)
	if profile == nil {
		return nil
	}
	d.workload = q.thing(q.place(d.hit.Namespace).workloadOf(d.hit.Object, profile.References))
	// Somebody else may evict or delete the pod, which no answer to the one who was refused shows.
	if d.lasts() && profile.Ending != nil && profile.Ending.At.After(d.StartedAt) {
		d.EndedAt, d.Passed = profile.Ending.At, true
	}
	if d.lasts() {
		d.lapsesAt = d.Refusals.LastAt.Add(longestRetry)
	}
	return d
}

// isPacedDrain reports whether a budget only had a pod wait its turn: not for long, and with no write needed to let it go.
func (d *damage) isPacedDrain() bool {
	neededRepair := d.cause != nil && d.recovery != nil
	tookLong := d.Refusals.LastAt.Sub(d.StartedAt) > symptom.Of(d.Effect).Patience
	return !d.episode.isPersistent() || !neededRepair && !tookLong
}

// troubleBehindBudget lists what kept the workload's other pods from being ready, so that the budget had none to spare.
func (q *inquiry) troubleBehindBudget(d *damage) []*damage {
	return where(q.survey(d.hit.Namespace).ofWorkload[d.workload.Object], func(other *damage) bool {
		if !isSetback(other) || !other.overlaps(d.Refusals.LastAt, d.Refusals.LastAt) {
			return false
		}
		q.explain(other)
		return !q.isOrdinary(other)
	})
}

// budgetsAmong keeps what can block an eviction.
func budgetsAmong(links []link) []link {
	return slices.DeleteFunc(links, func(l link) bool { return l.Resource != "poddisruptionbudgets" })
}

func (d *damage) isBlockedEviction() bool { return d.Effect == model.EffectEvictionBlocked }
