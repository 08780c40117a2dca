package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// placeServiceOutage moves the symptom of Endpoints or of an EndpointSlice to the Service.
// It is nil if the Service was served all the same.
func (q *inquiry) placeServiceOutage(d *damage) *damage {
	addresses := d.hit
	profile := addresses.lastBy(d.StartedAt)
	if profile == nil {
		return nil
	}
	at := slices.IndexFunc(profile.References, func(r model.Reference) bool { return r.Role == model.RoleAddressed })
	if at < 0 {
		return nil
	}
	d.hit = q.named(profile.References[at])
	if addresses.Resource == "endpointslices" && !q.speaksForService(d, addresses) {
		return nil
	}
	served := q.lastServing(d)
	// A Service that is installed anew starts without endpoints. One that was only replaced should have found its pods again.
	cameBackEmpty := profile.Born && profile.From.Sub(d.StartedAt).Abs() < skew && profile != addresses.profiles[0] && !profile.Serving
	if cameBackEmpty && !anyRunsOn(served, d.StartedAt) {
		return nil
	}
	if len(served) > 0 {
		d.workload = q.thing(q.place(d.hit.Namespace).workloadOf(served[0].Object, served[0].References))
	}
	return d
}

// speaksForService sets one slice's outage against the Service's other slices. Endpoints, where the log has them, tell it all.
func (q *inquiry) speaksForService(d *damage, slice *thing) bool {
	for _, e := range q.place(d.hit.Namespace).pointingAt[target{"services", d.hit.Name}] {
		switch {
		case e.Role != model.RoleAddressed || e.from == slice || !e.profile.Serving:
		case e.from.Resource == "endpoints":
			return false
		case e.profile.From.After(d.StartedAt.Add(skew)):
			if d.lasts() || e.profile.From.Before(d.EndedAt) {
				d.EndedAt = e.profile.From
			}
		case e.profile.To.IsZero() || e.profile.To.After(d.StartedAt):
			return false // of slices that empty one after the other, the last tells of the outage
		}
	}
	return true
}

// lastServing lists the pods that served until an outage began.
func (q *inquiry) lastServing(d *damage) (pods []pod) {
	for _, name := range d.LastPods {
		t := q.thing(model.Object{Cluster: q.cluster, Resource: "pods", Namespace: d.hit.Namespace, Name: name})
		if profile := t.lastBy(d.StartedAt); profile != nil && profile.Pod != nil {
			pods = append(pods, pod{t, profile})
		}
	}
	if d.Effect == model.EffectNoEndpoints {
		return pods
	}
	earlier, _ := q.splitPods(d.workload, d.StartedAt)
	return where(earlier, func(p pod) bool {
		served := !p.Pod.ReadyAt.IsZero() && !p.Pod.ReadyAt.After(d.StartedAt)
		return served && (p.Ending == nil || d.StartedAt.Sub(p.Ending.At) < dismantling)
	})
}

// explainOutage asks what became of the pods that served last. Either they ailed, or they were taken away and nothing
// took their place, or they are well and the Service let go of them.
func (q *inquiry) explainOutage(d *damage) {
	served := q.lastServing(d)
	if q.explainByRemaking(d, served) || q.explainByOwnRemoval(d) {
		return
	}
	ailments := q.ailmentsOf(served, d)
	removed := lastRemoved(served, d.StartedAt)
	if len(ailments) > 0 {
		q.followFrom(d, ailments)
	}
	switch {
	case d.cause != nil:
	case removed != nil:
		q.explainByRemoval(d, *removed, len(ailments) > 0)
	case len(ailments) == 0:
		d.verdict = q.judge(d)
		// Without sight of the pods, nothing tells a rollback that helped from one that was made while the trouble passed.
		if d.proof == model.ProofUndone && d.cause.link.own() && !slices.ContainsFunc(served, pod.wasSeenWhole) {
			d.verdict = verdict{suspects: d.suspects}
		}
	}
	q.endWithOwnRemoval(d)
	if d.recovery == nil || d.recovery.At.After(d.EndedAt.Add(skew)) || d.recovery.At.Before(d.StartedAt) {
		d.recovery = q.recoveryOfOutage(d)
	}
	if next := q.setbackAfterRepair(d); next != nil {
		d.recovery = next.recovery
	}
}

// setbackAfterRepair returns the last of the faults that kept an outage going once its first cause had been mended, or nil.
func (q *inquiry) setbackAfterRepair(outage *damage) (last *damage) {
	if outage.recovery == nil || outage.workload == nil {
		return nil
	}
	for _, d := range q.survey(outage.hit.Namespace).ofWorkload[outage.workload.Object] {
		if !isSetback(d) || !d.StartedAt.After(outage.recovery.At) || !d.StartedAt.Before(outage.EndedAt) {
			continue
		}
		if q.explain(d); d.cause != nil && !hasSameCause(d, outage) && !q.isOrdinary(d) {
			last = d
		}
	}
	return last
}

func (q *inquiry) recoveryOfOutage(d *damage) *model.Edit {
	if d.cause == nil || d.ordinary {
		return nil
	}
	return q.recoveryOf(d, d.cause, append(q.reach(d, d.StartedAt), d.cause.link))
}

func (q *inquiry) followFrom(d *damage, sources []*damage) {
	q.inherit(d, sources)
	for _, source := range sources {
		source.vital = true
	}
	// An outage that only a pod's slow start explains is none until that start is overdue.
	if !slices.ContainsFunc(sources, func(source *damage) bool { return !source.isStarting() }) {
		d.showsAt = q.overdueAt(sources[0])
	}
}

// isStarting reports whether the symptom is a new pod's wait that has not ended.
func (d *damage) isStarting() bool {
	return symptom.Of(d.Effect).Startup && d.lasts() && d.pod != nil && d.pod.Pod.ReadyAt.IsZero()
}

// ailmentsOf lists what was wrong with some pods when an outage began. A container may fail its probe some minutes before it dies.
func (q *inquiry) ailmentsOf(pods []pod, outage *damage) (ailments []*damage) {
	for _, p := range pods {
		for _, d := range q.survey(p.Namespace).ofObject[p.Object] {
			from := outage.StartedAt
			if !d.Passed {
				from = from.Add(-dismantling)
			}
			if d.pod != nil && d.pod.Profile == p.Profile && isSetback(d) && d.overlaps(from, outage.horizon()) {
				ailments = append(ailments, d)
			}
		}
	}
	return ailments
}

// horizon is the latest start of another symptom that can explain an outage.
func (d *damage) horizon() time.Time {
	if d.lasts() {
		return d.StartedAt.Add(patience)
	}
	return clock.Earlier(d.EndedAt, d.StartedAt.Add(patience))
}

// lastRemoved returns the pod whose removal began an outage, or nil.
func lastRemoved(pods []pod, began time.Time) (last *pod) {
	for i, p := range pods {
		if p.Ending == nil || p.Ending.At.After(began.Add(skew/2)) || began.Sub(p.Ending.At) > dismantling {
			continue
		}
		if last == nil || p.Ending.At.After(last.Ending.At) {
			last = &pods[i]
		}
	}
	return last
}

// explainByRemoval handles an outage that began when a pod was taken away.
func (q *inquiry) explainByRemoval(d *damage, removed pod, hadAiled bool) {
	origin := q.originOf(removed.thing, removed.Profile)
	if origin.object != removed.thing {
		// Its workload or its namespace was deleted.
		d.blameRemoval(origin.edit(), origin.object)
		return
	}
	if scaled := q.scaleDownOf(removed); scaled != nil && scaled.resize.To == 0 {
		d.verdict, d.ordinary = scaled.verdict, scaled.resize.Automatic
		if !d.ordinary {
			d.heedSchedule(scaled.workload, scaled.resize)
		}
		return
	}
	if setbacks := q.setbacksAfter(d); len(setbacks) > 0 && !q.endedDespite(d, setbacks) {
		q.followFrom(d, setbacks)
		if d.cause != nil && !removed.Ending.IsBuiltIn() && removed.Ending.At.After(d.cause.At) {
			d.trigger = removed.Ending.AuditID
		}
		return
	}
	if hadAiled || q.explainByFinalizer(d, removed) {
		return
	}
	// Of a pod that the log never shows whole, it cannot show the successors either, nor what kept those from starting.
	if !removed.Ending.IsBuiltIn() && removed.Ending.Known() && !removed.Ending.Eviction && removed.wasSeenWhole() {
		d.blameRemoval(origin.edit(), removed.thing)
		return
	}
	d.verdict = q.judge(d)
	if d.proof == model.ProofUndone && q.endedWithRollout(d, removed) {
		d.verdict = verdict{suspects: d.suspects} // it was over before the rollback could have helped
	}
	if d.cause == nil && (removed.Ending.Eviction || q.wasRollingOut(d, removed)) && !q.outlastsSuccessor(d, removed) {
		// The gap of a rollout or a drain, unless it goes on.
		d.ordinary = !d.lasts() && d.EndedAt.Sub(d.StartedAt) <= patience
		d.showsAt = d.StartedAt.Add(patience)
	}
}

// setbacksAfter lists what kept new pods from taking over, beyond a start that is merely slow.
func (q *inquiry) setbacksAfter(outage *damage) []*damage {
	if outage.workload == nil {
		return nil
	}
	return where(q.survey(outage.hit.Namespace).ofWorkload[outage.workload.Object], func(d *damage) bool {
		if !isSetback(d) || !d.overlaps(outage.StartedAt, outage.horizon()) || d.wasWell() {
			return false
		}
		q.explain(d)
		return !symptom.Of(d.Effect).Startup || !q.isOrdinary(d)
	})
}

// endedDespite reports whether an outage ended when a pod started as usual that was made along with those which did not.
func (q *inquiry) endedDespite(outage *damage, setbacks []*damage) bool {
	if outage.lasts() {
		return false
	}
	madeAlong, _ := q.splitPods(outage.workload, setbacks[0].bornAt().Add(skew))
	return slices.ContainsFunc(madeAlong, func(p pod) bool {
		endedIt := p.Pod.ReadyAt.After(outage.StartedAt) && p.Pod.ReadyAt.Sub(outage.EndedAt).Abs() <= skew
		return endedIt && !slices.ContainsFunc(setbacks, func(d *damage) bool { return d.hit == p.thing })
	})
}

// outlastsSuccessor reports whether an outage went on although a pod that replaced the removed one was ready.
func (q *inquiry) outlastsSuccessor(d *damage, removed pod) bool {
	_, later := q.splitPods(d.workload, removed.From)
	return slices.ContainsFunc(later, func(p pod) bool {
		if p.Pod.ReadyAt.IsZero() || p.Ending != nil && p.Ending.At.Before(d.StartedAt.Add(dismantling)) {
			return false
		}
		return d.lasts() || d.EndedAt.Sub(clock.Later(p.Pod.ReadyAt, d.StartedAt)) > dismantling
	})
}

// endedWithRollout reports whether an outage ended as soon as a pod of the rollout that began it was ready.
func (q *inquiry) endedWithRollout(d *damage, removed pod) bool {
	next := q.firstWellAfter(d.workload, removed.Ending.At.Add(-skew))
	return next != nil && !q.madeAt(d.workload, *next).After(d.StartedAt.Add(skew/2)) && next.Pod.ReadyAt.Sub(d.EndedAt).Abs() <= skew
}

func (q *inquiry) wasRollingOut(d *damage, removed pod) bool {
	if d.workload == nil {
		return false
	}
	revision := revisionAt(d.workload, removed.Ending.At.Add(skew))
	return revision != nil && revision.At.After(q.madeAt(d.workload, removed))
}
