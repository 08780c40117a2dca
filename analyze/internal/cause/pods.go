package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// podsOf lists a workload's pods by their birth. The workload may be nil.
func (q *inquiry) podsOf(workload *thing) []pod {
	if workload == nil {
		return nil
	}
	return q.place(workload.Namespace).podsOf[workload.Object]
}

// splitPods returns a workload's pods that were born until a moment, and those born after it.
func (q *inquiry) splitPods(workload *thing, at time.Time) (earlier, later []pod) {
	pods := q.podsOf(workload)
	count := countUntil(pods, at, func(p pod) time.Time { return p.From })
	return pods[:count], pods[count:]
}

// firstWellAfter returns the first pod that was born after a moment and worked, or nil.
func (q *inquiry) firstWellAfter(workload *thing, at time.Time) *pod {
	_, later := q.splitPods(workload, at)
	for i := range later {
		if !later[i].Pod.WellAt.IsZero() {
			return &later[i]
		}
	}
	return nil
}

// lastWellBefore returns the last pod that was born before a moment and worked, or nil.
func (q *inquiry) lastWellBefore(workload *thing, at time.Time) *pod {
	earlier, _ := q.splitPods(workload, at.Add(-time.Microsecond))
	for i := range slices.Backward(earlier) {
		if !earlier[i].Pod.WellAt.IsZero() {
			return &earlier[i]
		}
	}
	return nil
}

// revisionAt returns the last write to a workload's template until a moment, or nil.
func revisionAt(workload *thing, at time.Time) *model.Revision {
	count := countUntil(workload.revisions, at, func(r *model.Revision) time.Time { return r.At })
	if count == 0 {
		return nil
	}
	return workload.revisions[count-1]
}

// revisionOf returns the write that made the template from which a pod was made, or nil if the log lacks it.
// A rollback brings a revision back under its old name.
func revisionOf(workload *thing, p pod) *model.Revision {
	if p.Pod.Revision == "" {
		return nil
	}
	count := countUntil(workload.revisions, p.From.Add(skew), func(r *model.Revision) time.Time { return r.At })
	for _, revision := range slices.Backward(workload.revisions[:count]) {
		if revision.Name == p.Pod.Revision {
			return revision
		}
	}
	return nil
}

// madeAt is the moment as of which a pod has its workload's template. In a rollout, old revisions still make new pods.
func (q *inquiry) madeAt(workload *thing, p pod) time.Time {
	if revision := revisionOf(workload, p); revision != nil {
		return revision.At
	}
	if jobOf(&p) != "" {
		if job := q.named(p.References[0]).lastBy(p.From); job != nil && job.Born {
			return job.From
		}
	}
	// Its revision is older than every one that the log names.
	if len(workload.revisions) > 0 && workload.revisions[0].Name != "" && p.Pod.Revision != "" && workload.revisions[0].At.Before(p.From) {
		return workload.revisions[0].At.Add(-time.Microsecond)
	}
	return p.From
}

// jobOf names the Job that made a pod, if one did. The pod may be nil.
func jobOf(p *pod) string {
	if p == nil || len(p.References) == 0 || p.References[0].Resource != "jobs" {
		return ""
	}
	return p.References[0].Name
}

// wellness is how recent the writes were with which a workload had last worked.
type wellness struct {
	// template is for writes to the workload's own template, and other for all else.
	template, other time.Time
}

// wellnessBefore looks at the last few pods that had shown themselves well before a symptom began.
func (q *inquiry) wellnessBefore(d *damage) (well wellness) {
	const enough = 64
	earlier, _ := q.splitPods(d.workload, d.StartedAt)
	if d.Effect == model.EffectNoEndpoints {
		earlier = q.lastServing(d) // a ready pod that the Service did not take shows nothing to be well
	}
	found := 0
	for _, p := range slices.Backward(earlier) {
		if p.Pod.WellAt.IsZero() || p.Pod.WellAt.After(d.StartedAt) {
			continue
		}
		if made := q.madeAt(d.workload, p); made.After(well.template) {
			well.template = made
		}
		if p.From.After(well.other) {
			well.other = p.From
		}
		if found++; found == enough {
			break
		}
	}
	return well
}
