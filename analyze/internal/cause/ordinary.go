package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// isOrdinary recognises what a healthy application also goes through.
func (q *inquiry) isOrdinary(d *damage) bool {
	kind := symptom.Of(d.Effect)
	switch {
	case d.ordinary:
		return true
	case d.vital:
		return false
	case q.awaitedRestOfInstall(d):
		return true
	case d.isBlockedEviction():
		return d.isPacedDrain()
	case d.Refusals != nil:
		return !d.episode.isPersistent()
	case d.Effect == model.EffectCrashed && q.wasRetriedWell(d):
		return true
	case !kind.IsWait() || d.lasts():
		return false
	case d.Passed:
		return d.EndedAt.Sub(d.StartedAt) <= kind.Patience && (d.cause == nil || d.recovery == nil)
	}
	return kind.Startup && d.EndedAt.Before(q.overdueAt(d))
}

// awaitedRestOfInstall recognises a new workload that could not start until the same run, or an operator, had made what it needs.
func (q *inquiry) awaitedRestOfInstall(d *damage) bool {
	if d.workload == nil || d.cause == nil || d.recovery == nil || d.lasts() {
		return false
	}
	isNew := d.cause.Creates && d.cause.Object == d.workload.Object && q.lastWellBefore(d.workload, d.cause.At) == nil
	if !isNew || !d.recovery.Creates {
		return false
	}
	wait := d.recovery.At.Sub(d.cause.At)
	if tool.ClassOf(d.recovery.Actor) == model.ClassController {
		return wait <= patience
	}
	return d.recovery.SameUser(d.cause.Actor) && wait <= 2*dismantling
}

// wasRetriedWell reports whether the pod is a Job's, and that Job succeeded at a later try with no write to help it.
func (q *inquiry) wasRetriedWell(d *damage) bool {
	job := jobOf(d.pod)
	if job == "" || d.recovery != nil {
		return false
	}
	return slices.ContainsFunc(q.podsOf(d.workload), func(p pod) bool { return jobOf(&p) == job && p.Pod.WellAt.After(d.StartedAt) })
}

// overdueAt is when a pod has taken clearly longer to start than the last one that did.
func (q *inquiry) overdueAt(d *damage) time.Time {
	const leeway = 15 * time.Second
	if d.pod == nil || !d.pod.Pod.ReadyAt.IsZero() {
		return d.StartedAt.Add(leeway)
	}
	last := q.lastWellBefore(d.workload, d.pod.From)
	if last == nil || !last.Born || last.Pod.ReadyAt.IsZero() {
		return d.StartedAt.Add(patience)
	}
	return d.StartedAt.Add(min(2*last.Pod.ReadyAt.Sub(last.From)+leeway, patience))
}
