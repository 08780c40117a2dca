package cause

import (
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// missingBackends lists the times when an Ingress or a route was turned to a Service that did not exist. No status shows that.
func (q *inquiry) missingBackends(t *thing) (found []*damage) {
	if !slices.Contains(entrances, t.Resource) {
		return nil
	}
	for i := 1; i < len(t.profiles); i++ {
		profile, before := t.profiles[i], t.profiles[i-1]
		for _, r := range profile.References {
			isNewBackend := r.Role == model.RoleBackend && !profile.Born && !slices.Contains(before.References, r)
			if !isNewBackend {
				continue
			}
			if d := q.missingBackend(edge{t, profile, r}); d != nil {
				found = append(found, d)
			}
		}
	}
	return found
}

func (q *inquiry) missingBackend(e edge) *damage {
	backend := q.named(e.Reference)
	d := &damage{hit: e.from, explained: true, showsAt: e.profile.From.Add(dismantling)}
	d.Symptom = model.Symptom{Effect: model.EffectNoBackend, StartedAt: e.profile.From, EndedAt: ceasesToHold(e), Evidence: model.Inferred}
	if !q.isKnownAbsent(backend, d.showsAt) {
		return nil
	}
	if later := backend.profiles[len(backend.until(d.showsAt)):]; len(later) > 0 && (d.lasts() || later[0].From.Before(d.EndedAt)) {
		d.EndedAt = later[0].From
	}
	if !d.lasts() && d.EndedAt.Before(d.showsAt) {
		return nil
	}
	for _, edit := range q.editsAt(e.from, d.StartedAt) {
		fields := where(edit.Fields, func(field model.EditedField) bool {
			return !field.Path.Within(metadataPath) && strings.Contains(string(field.New), `"`+e.Name+`"`)
		})
		if len(fields) > 0 && edit.AuditID != "" {
			d.cause = &suspect{Edit: edit, link: link{thing: e.from}, evidence: evidence{fields: fields}}
			d.proof, d.grade = model.ProofField, edit.Evidence
		}
	}
	d.recovery = q.recreationOf(backend, d, e.from)
	return d
}

// isKnownAbsent reports whether the evidence would have shown an object at a moment, and does not.
func (q *inquiry) isKnownAbsent(t *thing, at time.Time) bool {
	if len(t.profiles) > 0 {
		return t.at(at) == nil
	}
	namespace := q.namespaceOf(t.Object).until(at)
	return slices.ContainsFunc(namespace, func(profile *model.Profile) bool { return profile.Born })
}

// editsAt lists the edits of an object that were stored at a moment.
func (q *inquiry) editsAt(t *thing, at time.Time) []*model.Edit {
	return q.editsBetween(t, at.Add(-time.Millisecond), at.Add(time.Millisecond))
}
