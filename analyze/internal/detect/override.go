package detect

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectOverrides reports each value that a write takes from another actor.
func detectOverrides(s scene, e timeline.Result) {
	if e.By.Creates {
		return
	}
	for _, c := range e.Leaves {
		// Taints and the changes of a nameless policy have detectors of their own.
		if !isTaints(s, c.Path) && !byPolicy(e, c) {
			compareWithAuthor(s, e, c, s.Field(c.Path))
		}
	}
}

func compareWithAuthor(s scene, e timeline.Result, c timeline.Change, field timeline.Field) {
	if c.Op == model.OpChange || c.Op == model.OpRemove || c.Op == model.OpAdd && reverts(field, c.Delta) {
		reportOverride(s, e.By, c, field, mechanismOf(e, c, field, len(s.Document().Entries) == 0))
	}
}

// detectRecreate compares a new object with the one of the same name that was deleted.
func detectRecreate(s scene, e timeline.Result) {
	if !e.By.Creates || e.Request == nil || e.After == model.Absent || s.Past() == nil {
		return
	}
	by := *e.By
	by.Evidence = by.Evidence.Weakest(s.Past().Values)
	for _, delta := range s.Kind().Diff(s.Past().Body, e.After) {
		if field := s.Past().Field(delta.Path); !delta.Path.Within(object.StatusPath) && !object.MarksDeletion(delta.Path) && (delta.Old != model.Absent || reverts(field, delta)) {
			other, theirs := victimOf(field, &by)
			rule := routine(s, noiseCase{path: delta.Path, old: delta.Old, next: delta.New, by: &by, other: other, theirs: theirs, reverts: reverts(field, delta), recreates: e.After})
			reportOverride(s, &by, timeline.Change{Delta: delta, QuietedBy: rule}, field, model.MechanismRecreate)
		}
	}
}

// victimOf returns whom a change of the field would override: its author if that is
// someone else, and else another owner. It also returns the author's write, if it is the victim's.
func victimOf(field timeline.Field, by *timeline.Write) (model.Actor, *timeline.Write) {
	if author := field.Author(); author != nil {
		switch ownWork := author.SameUser(by.Actor) || !author.Differs(by.Actor); {
		case ownWork && field.HeldBy(by):
			return model.Actor{}, nil
		case author.Differs(by.Actor):
			return author.Actor, author
		}
	}
	for _, open := range field.Spans {
		if open.IsActor() && open.Actor().Differs(by.Actor) {
			return open.Actor(), nil
		}
	}
	return model.Actor{}, nil
}

// reverts reports whether a delta puts back what stood before the last author's change.
func reverts(f timeline.Field, d object.Delta) bool {
	restores := func(earlier timeline.EarlierValue) bool {
		// A controller that puts its status back stamps it anew.
		return earlier.Known && (d.Type.Same(earlier.Value, d.New) ||
			d.Atomic() && d.Path.Within(object.StatusPath) && len(earlier.Value) == len(d.New) && timeless(earlier.Value) == timeless(d.New) && timeless(d.Old) != timeless(d.New))
	}
	return restores(f.Previous) || restores(f.BeforeRun)
}

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT[\d:.]+Z"`)

func timeless(v model.Value) string { return timestamp.ReplaceAllString(string(v), `""`) }

func mechanismOf(e timeline.Result, c timeline.Change, field timeline.Field, wiped bool) model.Mechanism {
	switch by := e.By; {
	case by.Subresource == "scale":
		return model.MechanismScale
	case by.Method == model.MethodClientSideApply:
		return model.MechanismClientSideApply
	case by.Method == model.MethodApply:
		// Where the flag is not logged, taking a leaf from its owner proves it.
		// An empty value is sent, and takes the leaf, though nothing is stored.
		sent := c.New != model.Absent && c.Origin != model.OriginServer || e.Request != nil && e.Request.Sends(c.Path)
		if mayForce := by.Forced == nil || *by.Forced; mayForce && sent && (field.Rival(by) != nil || wiped && c.Old != model.Absent) {
			return model.MechanismForcedApply
		}
		return model.MechanismApply
	case by.Method == model.MethodUpdate || by.Method == "":
		return model.MechanismUpdate
	}
	return model.MechanismPatch
}

func reportOverride(s scene, by *timeline.Write, c timeline.Change, field timeline.Field, mechanism model.Mechanism) {
	other, theirs := victimOf(field, by)
	if author := field.Author(); !other.Known() && author != nil && tracksApplication(by, c.Path) && reverts(field, c.Delta) {
		other, theirs = author.Actor, author // two applications that share one controller
	}
	if !other.Known() || c.EmptyMap || c.Type.Same(c.Old, c.New) {
		return
	}
	row := s.newFinding(model.KindOverride, model.Medium, by, c.Path, c.Old, c.New)
	row.Other, row.Mechanism, row.Webhook, row.Evidence = other, mechanism, c.Webhook, field.Grade(by)
	row.Atomic, row.Companion = c.Atomic(), c.ListKey
	row.LostEntries = s.Shown(c.Path, object.LostEntries(c.Old, c.New))
	row.AddedEntries = object.LostEntries(row.New, row.Old)
	if theirs != nil {
		row.OtherAuditID, row.Evidence = theirs.AuditID, row.Evidence.Weakest(theirs.Evidence)
		row.Lived = max(by.At.Sub(theirs.At), 1)
		if row.Reverts = reverts(field, c.Delta); row.Reverts {
			row.Severity = model.High
		}
	}
	quiet(&row, cmp.Or(c.QuietedBy, harmless(row, by, theirs)))
	if owner := field.Rival(by); theirs == nil && owner != nil {
		theirs = &timeline.Write{Actor: other, Operation: owner.Operation, Subresource: owner.Subresource}
	}
	row.Cause = causeOf(row, by, cmp.Or(theirs, &timeline.Write{Actor: other}), s.Kind().BuiltIn)
	if field.Doubtful && c.New == model.Absent && s.Kind().Allocated(c.Path) {
		row.Cause, row.Reverts = model.CauseReallocated, false
	}
	s.emit(row)
}

// harmless names the reason why an override between these two actors is ordinary, or is empty.
func harmless(row model.Finding, by, theirs *timeline.Write) string {
	other := row.Other
	wasClientSide := other.Manager == model.ClientSideManager || theirs != nil && theirs.Method == model.MethodClientSideApply
	switch {
	case other.Manager == by.Manager && !row.Reverts && row.New != model.Absent:
		return "colleague"
	case by.Method == model.MethodApply && wasClientSide && !by.UserDiffers(other),
		other.Manager == "kubectl-create" && !row.Reverts && (by.SameUser(other) || by.Applies() && !by.UserDiffers(other)):
		return "apply-migration"
	case by.SameUser(other) && (undoesRollout(by, row.Path) || theirs != nil && undoesRollout(theirs, row.Path)):
		return "own-rollout"
	case row.Evidence == model.Inferred && by.SameUser(other):
		return "same-user"
	}
	return ""
}

// undoesRollout recognises kubectl rollout undo, the one command that patches a pod template under the bare name kubectl.
func undoesRollout(w *timeline.Write, path model.Path) bool {
	return w.Manager == model.ServerSideManager && w.Operation == model.OperationUpdate && w.Subresource == "" &&
		(path.Within(templatePath) || path.Within(object.AnnotationsPath))
}

// causeOf picks the most specific cause that fits an override.
func causeOf(row model.Finding, by, theirs *timeline.Write, builtIn bool) model.Cause {
	bothApply := by.Applies() && theirs.Applies()
	switch {
	case row.Webhook != "":
		return model.CauseWebhook
	case by.IsAutoscaler(by.Subresource) != theirs.IsAutoscaler(theirs.Subresource):
		return model.CauseAutoscaler
	case row.LostEntries != model.Absent && !builtIn:
		return model.CauseAtomicList
	case bothApply && by.Manager == theirs.Manager && by.Method == model.MethodApply:
		return model.CauseSharedManager
	case bothApply && by.Manager == theirs.Manager:
		return model.CauseSharedAnnotation
	case bothApply && by.Method != theirs.Method:
		return model.CauseMixedApply
	case row.Path.Key() == "caBundle":
		return model.CauseInjectedCA
	case row.Mechanism == model.MechanismRecreate:
		return model.CauseRecreate
	case row.Path == model.LastAppliedPath:
		return model.CauseLostLastApplied
	case byHand(by) && deploys(theirs) || byHand(theirs) && deploys(by):
		return model.CauseHotfix
	case row.Mechanism == model.MechanismForcedApply:
		return model.CauseForce
	case row.Mechanism == model.MechanismUpdate:
		return model.CauseWholeUpdate
	case row.Mechanism == model.MechanismPatch && (row.Path.Within(object.FinalizersPath) || row.LostEntries != model.Absent):
		return model.CauseReplacedList
	}
	return ""
}

// deploys recognises a write that comes from a manifest.
func deploys(w *timeline.Write) bool {
	return w.Applies() || w.Operation == model.OperationApply || w.Manager == model.ClientSideManager || strings.Contains(strings.ToLower(w.Manager), "helm")
}

// byHand recognises a person's imperative command. kubectl scale writes under the name of kubectl's applies.
func byHand(w *timeline.Write) bool {
	return !deploys(w) && (w.ByHand() || w.Manager == model.ServerSideManager && !w.IsMachine())
}
