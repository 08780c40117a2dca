package cause

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// verdict is what the evidence tells of one symptom's origin and end.
type verdict struct {
	// cause is nil unless evidence singles a suspect out.
	cause *suspect
	proof model.Proof
	grade model.Evidence
	// trigger is the audit ID of a write that only set off what the cause had prepared.
	trigger  string
	recovery *model.Edit
	suspects []*suspect
}

// judge weighs the suspects of a symptom that follows from no other.
func (q *inquiry) judge(d *damage) verdict {
	links := q.reach(d, d.StartedAt)
	v := verdict{suspects: q.suspectsOf(d, links)}
	rank(v.suspects)
	v.cause, v.proof = q.singleOut(d, where(v.suspects, func(s *suspect) bool { return !q.isRenewal(d, s) }))
	v.recovery = q.recoveryOf(d, v.cause, links)

	// What passed with nothing done about it was not the doing of a write that still stands.
	if v.cause != nil && v.recovery == nil && d.passedByItself() && (symptom.Of(d.Effect).IsWait() || v.proof == model.ProofNewPods) {
		v.cause, v.proof = nil, ""
	}
	// Without sight of a workload's pods, nothing shows that it has not worked since it was made.
	if v.cause != nil && v.cause.Creates && d.Effect == model.EffectJobFailed && len(q.podsOf(d.workload)) == 0 {
		v.cause, v.proof = nil, ""
	}
	if v.cause != nil {
		v.grade = gradeOf(d, v.cause, v.proof)
		v.trigger = q.triggerOf(d, v.cause)
		v.passToAsker(cmp.Or(askedFor(v.cause, v.suspects), gatheredFrom(v.cause, v.suspects)))
		if v.cause.Deletes && v.cause.Object != v.cause.link.Object {
			v.proof = model.ProofRemoved // the message names what went with the object that was deleted
		}
		if v.cause.collected {
			v.proof = model.ProofCollected
		}
		v.heedUnseenAskers()
	}
	return v
}

func (d *damage) passedByItself() bool {
	return d.episode != nil && d.episode.passed && !d.episode.lasts
}

// end is when the symptom's episode ended, or else the symptom itself. It is zero while that lasts.
func (d *damage) end() time.Time {
	if d.episode != nil {
		return d.episode.endedAt
	}
	return d.EndedAt
}

// singleOut returns the one suspect that the evidence points at, or nil. Nearness in time is no evidence.
func (q *inquiry) singleOut(d *damage, suspects []*suspect) (cause *suspect, proof model.Proof) {
	if strongest := strongestOf(suspects); len(strongest) > 0 {
		// If the damage ended when one of them was taken back, that outweighs how closely the others are pointed at.
		supported := where(suspects, func(s *suspect) bool { return s.strength > unsupported && !s.weathered })
		cause = cmp.Or(q.mended(d, supported), asOneAct(strongest), q.mended(d, strongest))
		if cause != nil {
			proof = cause.proof()
		}
	} else if fresh := q.inNewPodsOnly(d, suspects); len(fresh) == 1 {
		cause, proof = fresh[0], model.ProofNewPods
	} else {
		cause, proof = q.mended(d, where(suspects, func(s *suspect) bool { return canBeProvenByUndoing(d, s) })), model.ProofUndone
	}
	// A change whose request the log lacks stands in the way of other suspects, but cannot be named.
	if cause == nil || cause.AuditID == "" {
		return nil, ""
	}
	return cause, proof
}

// strongestOf returns the suspects at which the message or the clues point most closely.
func strongestOf(suspects []*suspect) []*suspect {
	supported := where(suspects, func(s *suspect) bool { return s.strength > unsupported && !s.weathered })
	if len(supported) == 0 {
		supported = where(suspects, func(s *suspect) bool { return s.strength > unsupported && s.despiteWell })
	}
	best := unsupported
	for _, s := range supported {
		best = max(best, s.strength)
	}
	return where(supported, func(s *suspect) bool { return s.strength == best })
}

// asOneAct returns the last of some suspects if they are all one user's one act, such as cordoning every node, and else nil.
func asOneAct(suspects []*suspect) *suspect {
	last := slices.MaxFunc(suspects, func(a, b *suspect) int { return a.At.Compare(b.At) })
	for _, s := range suspects {
		sameWrite := s == last || s.AuditID != "" && s.AuditID == last.AuditID
		inOneSitting := s.SameUser(last.Actor) && last.At.Sub(s.At) <= aftermath
		alike := s.Deletes == last.Deletes && (s.Deletes || s.Object.Resource == last.Object.Resource)
		sameAct := sameWrite || inOneSitting && alike
		if !sameAct {
			return nil
		}
	}
	return last
}

// inNewPodsOnly lists the writes that the failing pod has, and that the last pod which worked did not.
func (q *inquiry) inNewPodsOnly(d *damage, suspects []*suspect) []*suspect {
	if d.pod == nil || !symptom.Of(d.Effect).OfTemplate || d.wasWell() || q.isRelapse(d) {
		return nil
	}
	if q.lastWellBefore(d.workload, d.pod.From) == nil {
		return nil // with nothing to compare, the application may never have been able to work
	}
	fresh := where(suspects, func(s *suspect) bool { return !s.weathered && reachesPods(s) })
	if len(fresh) == 1 && q.failedWithout(d, fresh[0].undoneBy) {
		return nil
	}
	return fresh
}

func (d *damage) wasWell() bool {
	return d.pod != nil && !d.pod.Pod.WellAt.IsZero() && !d.pod.Pod.WellAt.After(d.StartedAt)
}

// isRelapse reports whether the same had just befallen the workload's earlier pods, and passed by itself.
func (q *inquiry) isRelapse(d *damage) bool {
	previous := d.episode.previous
	if previous == nil || !previous.passed || symptom.Of(d.Effect).Startup || d.StartedAt.Sub(previous.lastEnd) > aftermath {
		return false
	}
	q.explain(previous.onset())
	return previous.onset().recovery == nil
}

// reachesPods reports whether a write changes what a new pod runs, or reads at its start.
func reachesPods(s *suspect) bool {
	if s.link.own() {
		return changesPodSpec(s.standing) || s.Unseen() && !s.Object.IsPod()
	}
	return isConfiguration(s.link) && (s.Deletes || s.Creates || len(s.standing) > 0 || tool.ClassOf(s.Actor) != model.ClassController)
}

// canBeProvenByUndoing leaves out the writes whose undoing proves nothing.
func canBeProvenByUndoing(d *damage, s *suspect) bool {
	if s.link.own() {
		// To undo a restart is to restart again. A pod that got well by itself still has the template that it ailed with.
		return !s.isRestart() && !s.Creates && (d.pod == nil || !d.passedByItself())
	}
	if isConfiguration(s.link) && !s.Creates {
		return true // an application may run for a while before it uses a setting
	}
	isBystander := s.link.Resource == "namespaces" || s.link.Resource == "nodes" && d.pod != nil && d.Effect != model.EffectUnschedulable
	return !s.weathered && !isBystander
}

func isConfiguration(l link) bool {
	return l.via.Role == model.RoleEnvironment || l.via.Role == model.RoleVolume
}

// mended returns the one suspect after whose undoing the symptom ended, or else the one that was written over. It is nil if several were.
func (q *inquiry) mended(d *damage, suspects []*suspect) *suspect {
	undone := where(suspects, func(s *suspect) bool { return q.endedAfter(d, s.undoneBy) })
	if len(undone) == 0 {
		// Where the log lacks the values, a second write may be the undoing of the first.
		undone = where(suspects, func(s *suspect) bool { return (!s.weathered || s.Unseen()) && q.endedAfter(d, s.rewrittenBy) })
	}
	if len(undone) != 1 {
		return nil
	}
	return undone[0]
}

// endedAfter reports whether a symptom ended as it would if an edit had mended it. The edit may be nil.
func (q *inquiry) endedAfter(d *damage, edit *model.Edit) bool {
	end := d.end()
	if edit == nil || end.IsZero() || edit.At.After(end.Add(skew)) || q.failedWithout(d, edit) {
		return false
	}
	if d.episode != nil {
		end = d.episode.lastEnd
	}
	return end.Sub(edit.At) < longestBackOff || d.Effect == model.EffectJobFailed || d.episode != nil && !d.episode.passed
}

// failedWithout reports whether a pod or a container that was started after an edit had the symptom too. The edit may be nil.
func (q *inquiry) failedWithout(d *damage, edit *model.Edit) bool {
	// A kubelet takes up to this long to bring a change into a mounted volume.
	const propagation = 90 * time.Second
	if edit == nil || d.episode == nil {
		return false
	}
	return slices.ContainsFunc(d.episode.members, func(member *damage) bool {
		switch {
		case member.pod == nil || symptom.Of(member.Effect).Startup && member.Passed:
			return false
		case edit.Object == member.workload.Object:
			return !q.madeAt(member.workload, *member.pod).Before(edit.At)
		}
		takesEffect := edit.At.Add(skew)
		isMounted := func(r model.Reference) bool {
			return r.Role == model.RoleVolume && objectOf(q.cluster, r) == edit.Object
		}
		if slices.ContainsFunc(member.References, isMounted) {
			return member.pod.From.After(takesEffect) || member.FailedRunAt.After(takesEffect.Add(propagation))
		}
		return member.pod.From.After(takesEffect) || member.FailedRunAt.After(takesEffect)
	})
}

func gradeOf(d *damage, cause *suspect, proof model.Proof) model.Evidence {
	onlyByNewPods := proof == model.ProofNewPods && !cause.link.own()
	onlyByUndoing := proof == model.ProofUndone && (cause.undoneBy == nil || cause.weathered)
	byElimination := onlyByNewPods || onlyByUndoing
	isRemote := cause.link.via.Role == model.RoleKeeper || cause.link.via.Role == model.RoleRival
	if byElimination || isRemote || cause.Unseen() || cause.weathered && isOld(cause, d) {
		return model.Inferred
	}
	return cause.Evidence
}

// blameAdmission names the request in which a pod was given the limit that killed it, where its template has another.
func (d *damage) blameAdmission() {
	limit := model.FieldPath("spec", "containers").Item(`[name="`+d.Subject+`"]`) + model.FieldPath("resources", "limits", "memory")
	creation := &model.Edit{Object: d.hit.Object, At: d.bornAt(), AuditID: d.LimitedBy, Evidence: d.Evidence}
	d.cause = &suspect{Edit: creation, link: link{thing: d.hit}, evidence: evidence{fields: []model.EditedField{{Path: limit}}}}
	d.proof, d.grade, d.trigger = model.ProofAdmission, d.Evidence, ""

	// Whoever switched that admission on is the first to ask.
	admits := func(s *suspect) bool {
		configures := s.Object.Resource == "limitranges" || strings.HasPrefix(s.Object.Resource, "mutating")
		optsIn := s.Object.Resource == "namespaces" && !s.Creates
		return (configures || optsIn) && !s.Deletes
	}
	for _, s := range where(d.suspects, admits) {
		s.weathered = false // a pod may well be ready before it reaches its limit
	}
	others := where(d.suspects, func(s *suspect) bool { return !admits(s) })
	d.suspects = append(where(d.suspects, admits), others...)
}
