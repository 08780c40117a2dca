package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// scaleDowns lists the pods that a workload's controller deleted because somebody lowered its replicas: as many as each write took away.
func (q *inquiry) scaleDowns(workload *thing) (found []*damage) {
	if !slices.ContainsFunc(workload.resizes, func(r *model.Resize) bool { return r.To < r.From }) {
		return nil
	}
	retired := where(q.podsOf(workload), func(p pod) bool { return p.Ending != nil && p.Ending.IsBuiltIn() && p.Ending.MayRetirePods() })
	slices.SortStableFunc(retired, func(a, b pod) int { return a.Ending.At.Compare(b.Ending.At) })
	taken := map[*model.Resize]int64{}
	for _, p := range retired {
		asked := p.Ending.At.Add(skew / 2)
		i := lastScaleDown(workload, asked)
		if i < 0 {
			continue
		}
		resize := workload.resizes[i]
		// The controller retires pods for a new template too. A write that does both counts as a scale-down.
		revision := revisionAt(workload, asked)
		forRollout := revision != nil && revision.At.After(resize.At)
		if forRollout || p.From.After(resize.At) || asked.Sub(resize.At) > aftermath || taken[resize] == resize.From-resize.To {
			continue
		}
		taken[resize]++
		found = append(found, scaledDown(workload, p, i))
	}
	return found
}

// lastScaleDown returns the index of the last resize until a moment that took replicas away, or -1.
func lastScaleDown(workload *thing, at time.Time) int {
	i := countUntil(workload.resizes, at, func(r *model.Resize) time.Time { return r.At }) - 1
	for i >= 0 && workload.resizes[i].To >= workload.resizes[i].From {
		i--
	}
	return i
}

func scaledDown(workload *thing, p pod, index int) *damage {
	resize := workload.resizes[index]
	d := &damage{hit: p.thing, workload: workload, pod: &p, resize: resize, explained: true, ordinary: resize.AuditID == ""}
	d.Symptom = model.Symptom{Effect: model.EffectPodDeleted, StartedAt: p.Ending.At, EndedAt: p.To, Evidence: p.Ending.Evidence}
	if resize.AuditID == "" {
		return d
	}
	d.cause = &suspect{
		Edit:     editOf(workload, resize),
		link:     link{thing: workload, start: p.Object, chain: []model.ChainLink{{Role: model.RoleOwner, Object: workload.Object}}},
		evidence: evidence{fields: editOf(workload, resize).Fields},
	}
	d.proof, d.grade = model.ProofRemoved, resize.Evidence
	if next := workload.resizes[index+1:]; len(next) > 0 && next[0].To > next[0].From && next[0].AuditID != "" {
		d.recovery = editOf(workload, next[0])
	}
	return d
}

func editOf(workload *thing, resize *model.Resize) *model.Edit {
	field := model.EditedField{Path: replicasPath, Old: model.NumberValue(resize.From), New: model.NumberValue(resize.To)}
	return &model.Edit{
		Object: workload.Object, At: resize.At, AuditID: resize.AuditID, Actor: resize.Actor, Evidence: resize.Evidence,
		Fields: []model.EditedField{field},
	}
}

// scaleDownOf returns the symptom of a pod that went in a scale-down, or nil.
func (q *inquiry) scaleDownOf(p pod) *damage {
	for _, d := range q.survey(p.Namespace).ofObject[p.Object] {
		if d.resize != nil && d.pod.Profile == p.Profile {
			return d
		}
	}
	return nil
}
