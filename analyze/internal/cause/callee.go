package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// followCallee gives a pod's failure the cause of the outage of a Service that it calls, if the two came and went together.
func (q *inquiry) followCallee(d *damage) {
	if d.pod == nil || !slices.Contains([]model.Effect{model.EffectNotReady, model.EffectCrashed, model.EffectCrashLoop}, d.Effect) {
		return
	}
	var outages []*damage
	for _, r := range d.References {
		if r.Role == model.RoleCalled {
			callee := q.named(r)
			outages = append(outages, where(q.survey(callee.Namespace).ofObject[callee.Object], d.keptStepWith)...)
		}
	}
	for _, outage := range outages {
		q.explain(outage)
	}
	if len(outages) == 0 || slices.ContainsFunc(outages, func(o *damage) bool { return !hasSameCause(o, outages[0]) }) {
		return
	}
	outage := outages[0]
	cause := *outage.cause
	cause.link.start = d.workload.Object
	cause.link.chain = append([]model.ChainLink{{Role: model.RoleCalled, Object: outage.hit.Object}}, cause.link.chain...)
	d.cause, d.proof, d.grade, d.recovery = &cause, model.ProofInStep, model.Inferred, outage.recovery
}

// keptStepWith reports whether a symptom began in another workload's outage and ended soon after it, or else lasts as that does.
func (d *damage) keptStepWith(outage *damage) bool {
	// Probes and connection pools take about this long to give up.
	const noticing = 2 * time.Minute
	switch {
	case !isOutage(outage) || outage.workload == d.workload || !outage.overlaps(d.StartedAt, d.StartedAt):
		return false
	case outage.lasts():
		return d.end().IsZero() && d.StartedAt.Sub(outage.StartedAt) < noticing
	}
	return d.end().After(outage.EndedAt) && d.end().Sub(outage.EndedAt) < longestBackOff
}

func hasSameCause(a, b *damage) bool {
	return a.cause != nil && b.cause != nil && a.cause.AuditID == b.cause.AuditID
}
