package detect

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// detectOverrides reports each value that a write takes from another actor.
func detectOverrides(s inspection, e timeline.Result) {
	if e.By.Creates {
		return
	}
	for _, c := range e.Leaves {
		// Taints and the changes of a nameless policy have detectors of their own.
		if !isTaints(s, c.Path) && !byPolicy(e, c) {
			compareWithAuthor(s, e, c, s.memory.Entries.loser(s.Field(c.Path), e.By, c))
		}
	}
}

func compareWithAuthor(s inspection, e timeline.Result, c timeline.Change, field timeline.Field) {
	if c.Op == model.OpChange || c.Op == model.OpRemove || c.Op == model.OpAdd && reverts(field, c.Delta) {
		reportOverride(s, e.By, c, field, mechanismOf(e, c, field, len(s.Document().Entries) == 0))
	}
}

// detectRecreate compares a new object with the one of the same name that was deleted.
func detectRecreate(s inspection, e timeline.Result) {
	if !e.By.Creates || e.Request == nil || e.After == model.Absent || s.Past() == nil {
		return
	}
	by := *e.By
	by.Evidence = by.Evidence.Weakest(s.Past().Values)
	for _, delta := range s.Kind().Diff(s.Past().Body, e.After) {
		field := s.Past().Field(delta.Path)
		revert := reverts(field, delta)
		if delta.Path.Within(object.StatusPath) || object.MarksDeletion(delta.Path) || delta.Old == model.Absent && !revert {
			continue
		}
		// Owners and finalizers belong to one life of an object.
		if delta.New == model.Absent && (delta.Path.Within(ownerReferencesPath) || delta.Path.Within(object.FinalizersPath)) {
			continue
		}
		other, theirs := victimOf(field, &by)
		rule := routine(s, noiseCase{
			path: delta.Path, old: delta.Old, next: delta.New, by: &by, other: other, theirs: theirs, reverts: revert, recreates: e.After,
		})
		reportOverride(s, &by, timeline.Change{Delta: delta, QuietedBy: rule}, field, model.MechanismRecreate)
	}
}

// victimOf returns whom a change of the field would override: its author if that is
// someone else, and else another owner. It also returns the author's write, if it is the victim's.
func victimOf(field timeline.Field, by *timeline.Write) (model.Actor, *timeline.Write) {
	if author := field.Author(); author != nil {
		sameHands := author.SameUser(by.Actor) && !author.Deployer.Differs(by.Deployer)
		switch ownWork := sameHands || !author.Differs(by.Actor); {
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
	restores := func(earlier record.EarlierValue) bool {
		return earlier.Known && (d.Type.Same(earlier.Value, d.New) || restoresStatus(earlier.Value, d))
	}
	return restores(f.Previous) || restores(f.BeforeRun)
}

// restoresStatus allows for a controller that stamps its status anew when it puts it back.
func restoresStatus(earlier model.Value, d object.Delta) bool {
	if !d.Atomic() || !d.Path.Within(object.StatusPath) || len(earlier) != len(d.New) {
		return false
	}
	return timeless(earlier) == timeless(d.New) && timeless(d.Old) != timeless(d.New)
}

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT[\d:.]+Z"`)

func timeless(v model.Value) string { return timestamp.ReplaceAllString(string(v), `""`) }

func mechanismOf(e timeline.Result, c timeline.Change, field timeline.Field, wiped bool) model.Mechanism {
	switch by := e.By; {
	case c.Origin == model.OriginConversion:
		return model.MechanismConversion
	case by.Subresource == "scale":
		return model.MechanismScale
	case by.Method == model.MethodClientSideApply:
		return model.MechanismClientSideApply
	case by.Method == model.MethodApply:
		// Where the flag is not logged, taking a leaf from its owner proves it.
		// An empty value is sent, and takes the leaf, though nothing is stored.
		sent := c.New != model.Absent && c.Origin != model.OriginServer || e.Request != nil && e.Request.Sends(c.Path)
		mayForce := by.Forced == nil || *by.Forced
		wasAnothers := field.Rival(by) != nil || wiped && c.Old != model.Absent
		if mayForce && sent && wasAnothers {
			return model.MechanismForcedApply
		}
		return model.MechanismApply
	case by.Method == model.MethodUpdate || by.Method == "":
		return model.MechanismUpdate
	}
	return model.MechanismPatch
}

func reportOverride(s inspection, by *timeline.Write, c timeline.Change, field timeline.Field, mechanism model.Mechanism) {
	other, theirs := victimOf(field, by)
	if !other.Known() || c.EmptyMap || c.Type.Same(c.Old, c.New) || hasInherited(s, by, other) {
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
		row.Reverts = reverts(field, c.Delta)
	}
	if row.Reverts {
		row.Severity = model.High
	}
	quiet(&row, cmp.Or(c.QuietedBy, harmless(s.Object(), row, by, theirs)))
	if field.Withdrawn || by.Manager == model.UndoManager || other.Manager == model.UndoManager {
		quiet(&row, "withdrawn")
	}
	if theirs == nil {
		theirs = writeOfOwner(other, field.Rival(by))
	}
	row.Cause = causeOf(row, by, theirs, s.Kind().BuiltIn)
	switch {
	case c.LostThrough != "" && c.LostThrough == s.Kind().StoredVersion():
		row.Cause = model.CauseNarrowed
	case row.Cause == "" && mechanism == model.MechanismClientSideApply && c.New == model.Absent && appliedByAnother(s, by):
		row.Cause = model.CauseSharedAnnotation
	}
	if field.Doubtful && c.New == model.Absent && s.Kind().Allocated(c.Path) {
		row.Cause, row.Reverts = model.CauseReallocated, false
	}
	if row.LostEntries != model.Absent {
		row.LostEntries = s.Shown(c.Path, s.memory.Entries.lostBy(other, c))
	}
	row.Detail = c.LostThrough
	noteOwner(s, &row)
	s.emit(row)
}

// appliedByAnother reports whether somebody else wrote the last-applied annotation from which an apply works out what to remove.
func appliedByAnother(s inspection, by *timeline.Write) bool {
	author := s.Field(model.LastAppliedPath).Author()
	return author != nil && author.UserDiffers(by.Actor)
}

// hasInherited reports whether the object has moved to the writer's application from another, in an earlier deploy.
func hasInherited(s inspection, by *timeline.Write, other model.Actor) bool {
	return areRivalApplications(by.Actor, other) && intentOf(s, by.Actor) != nil && intentOf(s, other) == nil
}

// writeOfOwner stands in for a victim's write where only its entry in managedFields, or not even that, is known.
func writeOfOwner(victim model.Actor, entry *timeline.Span) *timeline.Write {
	if entry == nil {
		return &timeline.Write{Actor: victim}
	}
	return &timeline.Write{Actor: victim, Operation: entry.Operation, Subresource: entry.Subresource}
}

// harmless names the reason why an override between these two actors is ordinary, or is empty.
func harmless(id model.Object, row model.Finding, by, theirs *timeline.Write) string {
	other := row.Other
	wasClientSide := other.Manager == model.ClientSideManager || theirs != nil && theirs.Method == model.MethodClientSideApply
	switch {
	case other.Manager == by.Manager && !row.Reverts && row.New != model.Absent:
		return "colleague"
	case by.Method == model.MethodApply && wasClientSide && !by.UserDiffers(other),
		other.Manager == model.CreateManager && !row.Reverts && (by.SameUser(other) || by.Applies() && !by.UserDiffers(other)):
		return "apply-migration"
	case by.SameUser(other) && (undoesRollout(by, row.Path) || theirs != nil && undoesRollout(theirs, row.Path)):
		return "own-rollout"
	case id.IsPod() && row.Path.Within(object.MetadataPath.Field("labels")) && byHand(by) && other.IsBuiltIn():
		return "pod-label" // its controller makes another pod, and never wants the label back
	case slices.Contains([]string{"persistentvolumeclaims", "jobs"}, id.Resource) && theirs != nil && theirs.Creates && other.IsBuiltIn():
		return "from-template" // its controller has made it once, and never looks at it again
	case row.Evidence == model.Inferred && by.SameUser(other) && !by.Deployer.Differs(other.Deployer):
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
	case row.Mechanism == model.MechanismConversion:
		return model.CauseConversion
	case row.Webhook != "":
		return model.CauseWebhook
	case by.IsAutoscaler(by.Subresource) != theirs.IsAutoscaler(theirs.Subresource):
		return model.CauseAutoscaler
	case row.LostEntries != model.Absent && !builtIn:
		return model.CauseAtomicList
	case areRivalApplications(by.Actor, theirs.Actor), bothApply && by.Manager == theirs.Manager && by.Method == model.MethodApply:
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

// areRivalApplications recognises two releases, two Applications or two Kustomizations.
func areRivalApplications(a, b model.Actor) bool {
	return a.Deployer.Kind() == b.Deployer.Kind() && a.Deployer.Differs(b.Deployer)
}

// deploys recognises a write that comes from a manifest.
func deploys(w *timeline.Write) bool {
	return w.Applies() || w.Operation == model.OperationApply || w.Manager == model.ClientSideManager || tool.MayRelease(w.Manager) ||
		w.Deployer.Named()
}

// byHand recognises a person's imperative command. kubectl scale writes under the name of kubectl's applies.
func byHand(w *timeline.Write) bool {
	return !deploys(w) && (w.ByHand() || w.Manager == model.ServerSideManager && !w.IsMachine())
}
