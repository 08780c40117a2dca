package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// triggerOf finds the write after the cause that had a pod made anew: a deploy, a scale-up, or the removal of a pod.
func (q *inquiry) triggerOf(d *damage, cause *suspect) string {
	if !isSetbackOfWorkload(d) {
		return ""
	}
	// Once pods have failed, a write that makes more of them is an attempt to mend it.
	for _, earlier := range q.survey(d.hit.Namespace).ofWorkload[d.workload.Object] {
		hasFailed := isSetback(earlier) && !symptom.Of(earlier.Effect).IsWait() && earlier.overlaps(d.bornAt().Add(-skew), d.bornAt())
		if hasFailed && earlier.StartedAt.After(cause.At) && earlier.bornAt().Before(d.bornAt()) {
			return q.lastToMakePods(d.workload, cause, earlier.bornAt())
		}
	}
	return q.lastToMakePods(d.workload, cause, d.bornAt())
}

// lastToMakePods returns the audit ID of the last write between a cause and a pod's birth that has a workload make pods, if there is one.
func (q *inquiry) lastToMakePods(workload *thing, cause *suspect, born time.Time) string {
	var last *model.Edit
	consider := func(edit *model.Edit) {
		isBetween := edit.At.After(cause.At) && !edit.At.After(born.Add(time.Second)) && born.Sub(edit.At) < aftermath
		if isBetween && edit.AuditID != cause.AuditID && (last == nil || edit.At.After(last.At)) {
			last = edit
		}
	}
	for _, edit := range q.editsOf(workload) {
		if edit.Creates || slices.ContainsFunc(edit.Fields, makesPods) {
			consider(edit)
		}
	}
	for _, p := range q.podsOf(workload) {
		if p.Ending != nil && p.Ending.Known() && !p.Ending.IsBuiltIn() {
			consider(deletionOf(p.Object, p.Ending))
		}
	}
	if last == nil {
		return ""
	}
	return last.AuditID
}

func makesPods(field model.EditedField) bool {
	letsRolloutOn := field.Path.Key() == "partition" && !goesUp(field)
	return inTemplate(field.Path) || field.Path == replicasPath && direction(field) > 0 || letsRolloutOn
}
