package intent

import (
	"cmp"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// irreplaceable says, by resource, what is lost with an object that no manifest brings back.
var irreplaceable = map[string]string{
	"persistentvolumeclaims": "Its volume and data go too, unless the volume's reclaim policy is Retain.",
	"persistentvolumes":      "Its data may go too, unless its reclaim policy is Retain.",
}

// remove tells what becomes of an object that has left its application's manifests.
func (a *Attempt) remove(trial model.Trial) {
	member := trial.Leaves
	a.last = a.latest(func(i *Intent) bool { return i.Tool().Deployer(i.Application).MayBe(member.Deployer) })
	a.Style, a.Deployer, a.Evidence = member.Style, member.Deployer, model.Replayed
	if a.last != nil {
		a.Style = a.last.Style()
	}
	if a.presence() == model.Departed || a.presence() == model.OnlyListed && trial.Missing != "" {
		a.Verdict = model.VerdictUnchanged
		return
	}
	t, settings := a.tool(), a.settings()
	target := tool.Target{DeployStyle: a.Style, Live: a.bestKnown(), Settings: settings}
	kept := target.Kept()
	switch {
	case kept != "":
		a.Verdict, a.Reason = model.VerdictUnchanged, "it has left the manifests, but "+t.Title+" keeps it, since "+kept
	case t.Settings.Inventory.Read != nil && settings.Pruning == "":
		a.giveUp("it has left the manifests, and is deleted if " + a.ownObject() + " prunes, which `fieldtrail snapshot -A " +
			t.OwnObjects() + "` would show")
	default:
		a.delete()
		if settings.Pruning == model.PrunesOnRequest {
			a.caveat("This happens only in a sync that is asked to prune.")
		}
		if target.AsksToPrune() {
			a.caveat("The sync waits until somebody confirms this.")
		}
		if settings.Suspended {
			a.caveat("This happens only once %s is resumed.", a.ownObject())
		}
	}
}

// bestKnown is the stored object, or else the manifest that its release has of it.
func (a *Attempt) bestKnown() model.Value {
	if a.stored() == model.Absent && a.memory.Released != nil {
		return a.memory.Released.Manifest
	}
	return a.stored()
}

func (a *Attempt) delete() {
	a.Verdict = model.VerdictDeleted
	a.listHeldChanges()
	loss := irreplaceable[a.subject.Object().Resource]
	if a.subject.Object().Resource == "services" && object.Text(a.stored(), "spec", "type") == "LoadBalancer" {
		loss = "Its load balancer and external address go too."
	}
	deletion := model.Finding{Kind: model.KindDeleted, Severity: model.Medium, Actor: a.actor()}
	if loss != "" || len(a.Changes) > 0 {
		deletion.Severity = model.High
	}
	deletion.Advice = "If it is meant to go, acknowledge this finding in your rules. Otherwise put it back among the manifests."
	a.Findings = append(a.Findings, model.PredictedFinding{Finding: deletion})
	if loss != "" {
		a.Caveats = append(a.Caveats, loss)
	}
	if !a.subject.Whole() {
		a.caveat("The evidence never shows it whole, so it may hold others' changes, or have been marked to be kept.")
	}
}

// listHeldChanges lists the values that people and pipelines other than the deployer have set.
func (a *Attempt) listHeldChanges() {
	if !a.subject.Whole() {
		return
	}
	for _, leaf := range a.kind().Diff(a.stored(), model.Absent) {
		field := a.subject.Field(leaf.Path)
		held := model.PredictedFinding{Finding: model.Finding{Kind: model.KindOverride, Severity: model.Info, Path: leaf.Path}}
		if author := field.Author(); author != nil {
			held.Other, held.OtherAuditID = author.Actor, author.AuditID
		} else if heldOnlyByOthers(field, a.Style.Manager) {
			held.Other = field.Spans[0].Actor()
		}
		isOwn := cmp.Or(held.Other.Manager, a.Style.Manager) == a.Style.Manager || tool.OfActor(held.Other) == a.tool()
		if isOwn || leaf.EmptyMap || leaf.Path.Within(object.StatusPath) || tool.ClassOf(held.Other) == model.ClassController {
			continue
		}
		routine := leaf.ListKey || leaf.Path == model.LastAppliedPath
		a.Changes = append(a.Changes, model.PredictedChange{Path: leaf.Path, Old: a.subject.Shown(leaf.Path, leaf.Old), Routine: routine})
		a.Findings = append(a.Findings, held)
	}
}
