package damage

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Incident is the damage that has one cause, or that befell one workload and has none.
type Incident struct {
	damage []query.Effect
	// Each of these is nil where the log shows none.
	cause, trigger, recovery *query.Entry
	// drifts are those that stand on the cause's field.
	drifts []query.Finding
	// cameAgain is when the cause's writer next did the same harm, if it did.
	cameAgain time.Time
	words     say.Setting
}

// incidentsOf groups effects, which come oldest first.
func incidentsOf(effects []query.Effect, words say.Setting) (incidents []Incident) {
	type key struct {
		cause     query.Text
		subject   model.Object
		admission bool
	}
	index := map[key]int{}
	for _, e := range effects {
		k := key{cause: e.AuditID}
		// Admission starves each pod in a request of its own, yet that is one incident.
		if byAdmission := model.Proof(e.Proof) == model.ProofAdmission; e.AuditID == "" || byAdmission {
			k = key{subject: e.Subject(), admission: byAdmission}
		}
		if _, seen := index[k]; !seen {
			index[k], incidents = len(incidents), append(incidents, Incident{words: words})
		}
		incidents[index[k]].damage = append(incidents[index[k]].damage, e)
	}
	slices.SortStableFunc(incidents, compareIncidents)
	return incidents
}

// compareIncidents puts an outage before lesser damage, and then first what has a cause, what is grave, what lasts, and what lasted long.
func compareIncidents(a, b Incident) int {
	rank := func(i Incident) []int64 {
		from, to, ended := i.extent(i.gravest())
		isOutage := i.gravity() <= symptom.Gravity(model.EffectDeleted)
		return []int64{
			last(i.IsScaleDown()), last(!isOutage), last(i.damage[0].AuditID == ""), int64(i.gravity()), last(ended), -int64(to.Sub(from)),
		}
	}
	return slices.Compare(rank(a), rank(b))
}

func last(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func byGravity(a, b query.Effect) int {
	return cmp.Or(cmp.Compare(symptom.Gravity(a.Effect), symptom.Gravity(b.Effect)), cmp.Compare(a.Effect, b.Effect))
}

func (i Incident) gravity() int { return symptom.Gravity(slices.MinFunc(i.damage, byGravity).Effect) }

// gravest is the damage by which the incident is dated.
func (i Incident) gravest() []query.Effect { return i.of(slices.MinFunc(i.damage, byGravity).Effect) }

func (i Incident) of(effect model.Effect) []query.Effect {
	return slices.DeleteFunc(slices.Clone(i.damage), func(e query.Effect) bool { return e.Effect != effect })
}

func (i Incident) has(effect model.Effect) bool {
	return slices.ContainsFunc(i.damage, func(e query.Effect) bool { return e.Effect == effect })
}

// IsScaleDown reports whether the incident only took pods away.
func (i Incident) IsScaleDown() bool { return i.gravest()[0].Effect == model.EffectPodDeleted }

// HasCause reports whether evidence singles a write out.
func (i Incident) HasCause() bool { return i.cause != nil }

// Involves reports whether a write is the incident's cause, trigger or recovery.
func (i Incident) Involves(auditID query.Text) bool {
	isIt := func(e *query.Entry) bool { return e != nil && e.AuditID == auditID }
	return isIt(i.cause) || isIt(i.trigger) || isIt(i.recovery)
}

// implied gives, for an effect, another that says the same to a reader.
var implied = map[model.Effect]model.Effect{
	model.EffectUnavailable: model.EffectNoEndpoints,
	model.EffectCrashLoop:   model.EffectOOMKilled,
	model.EffectCrashed:     model.EffectCrashLoop,
}

// Fates are the incident's damage by effect, the gravest first, without what another effect implies.
func (i Incident) Fates() (fates [][]query.Effect) {
	sorted := slices.SortedStableFunc(slices.Values(i.damage), byGravity)
	for _, e := range slices.CompactFunc(sorted, func(a, b query.Effect) bool { return a.Effect == b.Effect }) {
		if !i.has(implied[e.Effect]) {
			fates = append(fates, i.of(e.Effect))
		}
	}
	return fates
}

// extent is when some damage began and ended. It has not ended if it outlasts the period.
func (i Incident) extent(damage []query.Effect) (from, to time.Time, ended bool) {
	from, until := damage[0].StartedAt, i.words.Until
	for _, e := range damage {
		if e.EndedAt == nil || e.EndedAt.After(until) && !until.IsZero() {
			return from, until, false
		}
		if e.EndedAt.After(to) {
			to = *e.EndedAt
		}
	}
	return from, to, true
}

// recoveredBy is the write that ended the last of the gravest damage, if all of that is over.
func (i Incident) recoveredBy() query.Text {
	damage := i.gravest()
	if _, _, ended := i.extent(damage); !ended {
		return ""
	}
	return slices.MaxFunc(damage, func(a, b query.Effect) int { return a.EndedAt.Compare(*b.EndedAt) }).RecoveredBy
}

func (i Incident) triggeredBy() (auditID query.Text) {
	for _, e := range slices.Concat(i.gravest(), i.damage) {
		auditID = cmp.Or(auditID, e.TriggerID)
	}
	return auditID
}

// pointedAt is the cause as the gravest of its effects has it. One write may do two kinds of harm, each through another field.
func (i Incident) pointedAt() *model.Suspect {
	ofCause := slices.DeleteFunc(slices.Clone(i.damage), func(e query.Effect) bool { return e.AuditID != i.damage[0].AuditID })
	return slices.MinFunc(ofCause, byGravity).Cause
}

// telling are the changes of a write that bear on the damage: those that the evidence points at, or else all but its bookkeeping.
func (i Incident) telling(write query.Entry) []query.EntryChange {
	if write.Created || isDeletion(write) {
		return nil
	}
	var paths []model.Path
	if cause := i.pointedAt(); cause != nil && cause.Object == write.Object {
		paths = cause.Paths
	}
	for _, keeps := range []func(model.Path) bool{
		func(path model.Path) bool { return slices.Contains(paths, path) },
		func(path model.Path) bool { return !slices.Contains(path.Keys(), "metadata") },
		func(path model.Path) bool { return !path.Within(model.FieldPath("metadata", "annotations")) },
	} {
		changes := slices.DeleteFunc(slices.Clone(write.Changes), func(c query.EntryChange) bool { return !keeps(c.Parsed) })
		if len(changes) > 0 {
			return changes
		}
	}
	return nil
}

func isDeletion(write query.Entry) bool {
	return write.Deleted || model.Method(write.Method) == model.MethodDelete
}

// Finding is the worst on what the cause did to bring the damage about, or nil.
func (i Incident) Finding() *query.Finding {
	if i.cause == nil {
		return nil
	}
	var paths []model.Path
	for _, c := range i.telling(*i.cause) {
		paths = append(paths, c.Parsed)
	}
	if cause := i.pointedAt(); cause != nil {
		paths = append(paths, cause.Paths...)
	}
	found := slices.DeleteFunc(slices.Clone(i.cause.Findings), func(f query.Finding) bool {
		isAboutIt := slices.Contains(paths, f.Parsed) || f.Path == "" && isDeletion(*i.cause)
		return f.Kind == model.KindDrift || f.Kind == model.KindLatentConflict || !isAboutIt
	})
	if len(found) == 0 {
		return nil
	}
	return new(slices.MaxFunc(found, func(a, b query.Finding) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) }))
}

// ToFix is the finding whose fix keeps the incident from coming again, or nil.
// An apply that drops a field of its twin has no finding itself: the field's return has, or that of another field.
func (i Incident) ToFix() *query.Finding {
	if f := i.Finding(); f != nil || i.cause == nil {
		return f
	}
	findings := i.cause.Findings
	if i.recovery != nil && i.recovery.Object == i.cause.Object {
		findings = slices.Concat(i.recovery.Findings, findings)
	}
	at := slices.IndexFunc(findings, func(f query.Finding) bool { return f.Kind == model.KindComeback })
	if at < 0 {
		return nil
	}
	return &findings[at]
}

// repeats reports whether the incident's cause is a later write of the same values by the same writer as another's.
func (i Incident) repeats(earlier Incident) bool {
	if i.cause == nil || earlier.cause == nil || !i.cause.At.After(earlier.cause.At) {
		return false
	}
	isSame := func(a, b query.EntryChange) bool { return a.Path == b.Path && a.New == b.New }
	changes := i.telling(*i.cause)
	return i.cause.Object == earlier.cause.Object && i.cause.Actor() == earlier.cause.Actor() &&
		len(changes) > 0 && slices.EqualFunc(changes, earlier.telling(*earlier.cause), isSame)
}

// TellsOf reports whether a finding is the incident's own, or the same on another of its pods.
func (i Incident) TellsOf(f query.Finding) bool {
	own := i.Finding()
	if own == nil || own.Path != f.Path {
		return false
	}
	isStarved := func(e query.Effect) bool { return model.Proof(e.Proof) == model.ProofAdmission && e.Object == f.Object }
	return own.Object == f.Object || own.Kind == f.Kind && slices.ContainsFunc(i.damage, isStarved)
}

// Lanes are the fields that the incident turns on.
func (i Incident) Lanes() (lanes []query.Lane) {
	if f := i.Finding(); f != nil && f.Path != "" {
		return []query.Lane{query.LaneOf(f.Object, f.Parsed)}
	}
	if i.cause != nil {
		for _, c := range i.telling(*i.cause) {
			lanes = append(lanes, query.LaneOf(i.cause.Object, c.Parsed))
		}
	}
	return lanes[:min(len(lanes), mostChanges)]
}

// evidence is the weakest grade of what ties the damage to its cause.
func (i Incident) evidence() model.Evidence {
	grade := model.Observed
	for _, e := range i.damage {
		grade = grade.Weakest(e.Evidence)
	}
	return grade
}
