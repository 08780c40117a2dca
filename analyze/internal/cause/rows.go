package cause

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// mostSuspects is how many leads a person follows.
const mostSuspects = 5

// report explains the symptoms of a namespace, and returns those that are damage as rows.
func (q *inquiry) report(namespace string) (rows []model.Damage, judgements []model.Judgement) {
	all := q.survey(namespace).all
	for _, d := range all {
		q.explain(d)
	}
	for _, d := range all {
		if q.isOrdinary(d) {
			continue
		}
		rows = append(rows, q.rowOf(d))
		if d.Effect == model.EffectPodDeleted {
			continue
		}
		for _, v := range q.judgementsOn(d) {
			if !slices.Contains(judgements, v) {
				judgements = append(judgements, v)
			}
		}
	}
	return rows, judgements
}

func (q *inquiry) rowOf(d *damage) model.Damage {
	row := model.Damage{
		Object: d.hit.Object, Effect: d.Effect, Reason: d.Reason, Message: d.Message,
		StartedAt: d.StartedAt, EndedAt: d.EndedAt, Evidence: d.Evidence,
	}
	if d.workload != nil {
		row.Workload = d.workload.Object
	}
	if d.lasts() {
		row.ShowsAt, row.LapsesAt = d.showsAt, d.lapsesAt
		if symptom.Of(d.Effect).Startup {
			row.ShowsAt = q.overdueAt(d)
		}
	}
	if d.Refusals != nil {
		row.Count, row.Requester, row.LastAt = d.Refusals.Count, d.Refusals.Username, d.Refusals.LastAt
	}
	if d.recovery != nil && (!d.lasts() || d.Effect == model.EffectPodDeleted) {
		row.Recovery = d.recovery.AuditID
	}
	if d.cause != nil {
		row.Cause, row.Proof, row.Trigger = new(d.cause.row()), d.proof, d.trigger
		row.Evidence = row.Evidence.Weakest(d.grade)
	}
	row.Suspects = leadsAmong(d.suspects, d.cause)
	return row
}

// leadsAmong returns the cause, if there is one, and the likeliest of the other suspects.
func leadsAmong(suspects []*suspect, cause *suspect) (leads []model.Suspect) {
	if cause != nil && cause.Known() {
		leads = append(leads, cause.row())
	}
	for _, s := range suspects {
		// That an object was once created is no lead, if all was well afterwards.
		isLead := s.AuditID != "" && (!s.Creates || !s.weathered || s.strength > unsupported)
		listed := slices.ContainsFunc(leads, func(lead model.Suspect) bool { return lead.AuditID == s.AuditID })
		if isLead && !listed && len(leads) < mostSuspects {
			leads = append(leads, s.row())
		}
	}
	return leads
}

func (s *suspect) row() model.Suspect {
	const mostPaths = 8
	row := model.Suspect{
		AuditID: s.AuditID, At: s.At, Actor: s.Actor, Object: s.Object, Creates: s.Creates, Deletes: s.Deletes,
		From: s.link.start, Chain: s.link.chain, Weathered: s.weathered,
	}
	if !s.Creates || len(s.fields) > 0 {
		for _, field := range s.telling()[:min(len(s.telling()), mostPaths)] {
			row.Paths = append(row.Paths, field.Path)
		}
	}
	if s.undoneBy != nil {
		row.UndoneAt = s.undoneBy.At
	}
	return row
}

// judgementsOn says which values did the harm, and which write mended it.
func (q *inquiry) judgementsOn(d *damage) (judgements []model.Judgement) {
	// A controller that puts its own value back means to mend nothing, and will do so again.
	repaired := d.recovery != nil && !d.lasts() && tool.ClassOf(d.recovery.Actor) != model.ClassController && !q.wasUndone(d.recovery)
	if repaired {
		judgements = append(judgements, model.Judgement{Object: d.recovery.Object, AuditID: d.recovery.AuditID, Repair: true})
		for _, edit := range alsoMended(d) {
			also := model.Judgement{Object: edit.Object, AuditID: edit.AuditID, Repair: true, AlongWith: d.recovery.AuditID}
			judgements = append(judgements, also)
		}
	}
	if d.cause == nil || d.proof == model.ProofAdmission || d.cause.Creates && len(d.cause.fields) == 0 {
		return judgements
	}
	harm := model.Judgement{Object: d.cause.Object, AuditID: d.cause.AuditID}
	// Whether the others last depends on how far the log goes.
	surelyLasts := d.lasts() && d.showsAt.IsZero() && d.lapsesAt.IsZero() && !symptom.Of(d.Effect).Startup
	harm.Lasts = surelyLasts && d.cause.rewrittenBy == nil
	// No manifest holds a change by hand, so nothing brings it back.
	if repaired && d.cause.ByHand() && d.recovery.Object == d.cause.Object && touches(d.recovery, d.cause) {
		harm.MendedBy = d.recovery.AuditID
	}
	for _, field := range d.cause.telling() {
		harm.Path, harm.Harmful = field.Path, field.New
		judgements = append(judgements, harm)
	}
	return judgements
}

// alsoMended lists the writes that came with the repair, and took back what had come with the cause.
// An apply of several objects is one deed, whichever of them did the harm.
func alsoMended(d *damage) (edits []*model.Edit) {
	if d.cause == nil {
		return nil
	}
	together := func(a, b *model.Edit) bool {
		return a.AuditID != "" && a.AuditID != b.AuditID && a.Username != "" && a.Actor == b.Actor && a.At.Sub(b.At).Abs() <= skew
	}
	for _, s := range d.suspects {
		if s.undoneBy != nil && together(s.Edit, d.cause.Edit) && together(s.undoneBy, d.recovery) {
			edits = append(edits, s.undoneBy)
		}
	}
	return edits
}

// wasUndone reports whether a later write put back what a repair had replaced, which makes the repair a round of a fight.
func (q *inquiry) wasUndone(repair *model.Edit) bool {
	if repair.Creates || repair.Deletes {
		return false
	}
	t := q.thing(repair.Object)
	undoneBy, _ := takenBack(&suspect{Edit: repair, link: link{thing: t}, standing: repair.Fields}, q.editsOf(t), repair.At)
	return undoneBy != nil
}
