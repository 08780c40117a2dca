package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// blameRemoval names the write that took away the very thing that is missing.
func (d *damage) blameRemoval(edit *model.Edit, removed *thing) {
	if edit.AuditID == "" || edit.IsBuiltIn() {
		return
	}
	l := link{thing: removed}
	if removed.Object != d.hit.Object {
		l.via.Role = roleOfRemoved(removed.Object, d.hit.Object)
		l.start, l.chain = d.hit.Object, []model.ChainLink{{Role: l.via.Role, Object: removed.Object}}
	}
	cause := &suspect{Edit: edit, link: l}
	d.verdict = verdict{cause: cause, proof: model.ProofRemoved, grade: edit.Evidence, suspects: []*suspect{cause}}
}

func roleOfRemoved(removed, hit model.Object) model.Role {
	switch {
	case removed.Resource == "namespaces":
		return model.RoleNamespace
	case hit.Resource == "services" && removed.Resource != "services" || removed.IsPod():
		return model.RoleSelected
	}
	return model.RoleOwner
}

// explainByOwnRemoval handles an outage that is part of the deletion of the very object that it befell.
func (q *inquiry) explainByOwnRemoval(d *damage) bool {
	ended := d.hit.endedBetween(d.StartedAt.Add(-aftermath), d.StartedAt.Add(aftermath))
	if ended == nil || ended.From.After(d.StartedAt) || !ended.To.IsZero() && ended.To.Before(d.StartedAt.Add(-dismantling)) {
		return false
	}
	origin := q.originOf(d.hit, ended)
	if origin.ending.At.After(d.StartedAt.Add(dismantling)) || !d.lasts() && d.EndedAt.Before(origin.ending.At) {
		return false
	}
	// Made again at once, as a replace does it, it was not meant to go, and the outage is like that of a rollout.
	d.ordinary = q.isPlanned(d.hit, ended, origin) && (d.lasts() || d.EndedAt.Sub(d.StartedAt) > patience || len(q.setbacksAfter(d)) == 0)
	d.blameRemoval(origin.edit(), origin.object)
	d.recovery = q.recoveryOfOutage(d)
	return true
}

// endWithOwnRemoval ends an outage when what it befell is removed on purpose.
func (q *inquiry) endWithOwnRemoval(d *damage) {
	ended := d.hit.endedBetween(d.StartedAt, cmp.Or(d.EndedAt, clock.EndOfTime))
	if ended == nil {
		return
	}
	origin := q.originOf(d.hit, ended)
	if !q.isPlanned(d.hit, ended, origin) || d.hit.at(ended.Ending.At.Add(patience)) != nil {
		return
	}
	d.EndedAt = ended.Ending.At
	// Taking an application down in steps, its pods first, is no outage either.
	if d.proof == model.ProofRemoved && d.cause.SameUser(origin.ending.Actor) && d.EndedAt.Sub(d.StartedAt) <= patience {
		d.ordinary = true
	}
}

// explainByRemaking handles a Service that was deleted and made again with another selector, while its pods ran on.
func (q *inquiry) explainByRemaking(d *damage, served []pod) bool {
	lives := d.hit.until(d.StartedAt.Add(skew))
	if d.Effect != model.EffectNoEndpoints || len(lives) < 2 || !anyRunsOn(served, d.StartedAt) {
		return false
	}
	former, present := lives[len(lives)-2], lives[len(lives)-1]
	if !present.Born || d.StartedAt.Sub(present.From) > dismantling || slices.Equal(former.References, present.References) {
		return false
	}
	d.verdict = q.judge(d)
	isRemaking := func(s *suspect) bool { return s.Creates && s.Object == d.hit.Object && s.AuditID != "" }
	if at := slices.IndexFunc(d.suspects, isRemaking); at >= 0 {
		d.cause, d.proof, d.grade = d.suspects[at], model.ProofField, d.suspects[at].Evidence
		d.cause.fields = where(d.cause.standing, func(field model.EditedField) bool { return field.Path.Key() == "selector" })
		d.recovery = q.recoveryOfOutage(d)
	}
	return true
}

// anyRunsOn reports whether one of some pods was still there a while after a moment.
func anyRunsOn(pods []pod, at time.Time) bool {
	return slices.ContainsFunc(pods, func(p pod) bool { return p.Ending == nil || p.Ending.At.Sub(at) > dismantling })
}

// explainByFinalizer handles an outage in which no pod took the place of one that a finalizer held, until somebody other than
// its owner took that off. A StatefulSet waits so, and a Deployment under the strategy Recreate.
func (q *inquiry) explainByFinalizer(d *damage, removed pod) bool {
	letGo := removed.LetGo
	if letGo == nil || letGo.At.Sub(d.StartedAt) < dismantling || d.lasts() || d.EndedAt.Before(letGo.At) {
		return false
	}
	if _, later := q.splitPods(d.workload, removed.Ending.At); len(later) == 0 || later[0].From.Before(letGo.At.Add(-skew)) {
		return false
	}
	var holders []*suspect
	for _, edit := range q.editsBetween(removed.thing, removed.From, removed.Ending.At) {
		added := where(edit.Fields, func(field model.EditedField) bool {
			return field.Path.Within(metadataPath.Field("finalizers")) && field.New != model.Absent
		})
		if len(added) > 0 && !edit.Creates {
			held := link{thing: removed.thing, via: model.Reference{Role: model.RoleSelected}, start: d.hit.Object}
			held.chain = []model.ChainLink{{Role: model.RoleSelected, Object: removed.Object}}
			holders = append(holders, &suspect{Edit: edit, link: held, standing: added})
		}
	}
	if slices.ContainsFunc(holders, func(s *suspect) bool { return s.SameUser(letGo.Actor) }) {
		return false // it has only taken its time to clean up
	}
	d.verdict = verdict{suspects: holders, recovery: deletionOf(removed.Object, letGo)}
	if len(holders) == 1 && holders[0].AuditID != "" {
		d.cause, d.proof, d.grade = holders[0], model.ProofUndone, holders[0].Evidence
		d.trigger = q.lastToMakePods(d.workload, d.cause, d.StartedAt)
	}
	return true
}
