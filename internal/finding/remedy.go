package finding

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// remedy is what ends a finding: one line of advice, and the cure whose steps package fix can spell out.
type remedy struct {
	advice string
	cure   Cure
}

func regardless(advice string, cure Cure) func(Row) remedy {
	return func(Row) remedy { return remedy{advice, cure} }
}

// byCauseOr picks the remedy of the row's cause, and where that has none, the one given.
func byCauseOr(advice string, cure Cure) func(Row) remedy {
	return func(r Row) remedy {
		if known := remedies[r.Cause]; known != nil {
			return known(r)
		}
		return remedy{advice, cure}
	}
}

const (
	oneWriter   = "Agree on one writer for this field, and take it out of the other's configuration."
	oneStrategy = "Use one apply strategy for this object. " +
		"Client-side apply takes fields without a conflict, so move every pipeline to server-side apply."
)

// remedies holds what ends each cause that has a remedy of its own.
var remedies = map[model.Cause]func(Row) remedy{
	model.CauseAutoscaler:       autoscalerRemedy,
	model.CauseHotfix:           hotfixRemedy,
	model.CauseOwned:            ownedRemedy,
	model.CauseForce:            forceRemedy,
	model.CauseSharedManager:    sharedManagerRemedy,
	model.CauseSharedAnnotation: sharedAnnotationRemedy,
	model.CauseConversion: regardless("Put the field back, and have every writer use an API version that has it. "+
		"The CRD must store that version too.", CureBringBackField),
	model.CauseNarrowed: regardless("The writer only set this off: any write would have. "+
		"The CRD's own timeline shows who changed its schema. Put the field back in the CRD first, and then in each of its objects.", NoCure),
	model.CauseInvalid: regardless("The server no longer takes this manifest, so nothing in it can be deployed. "+
		"Put the stored value in the manifest.", CureEndFight),
	model.CauseInjectedCA: injectedCARemedy,
	model.CauseMergeKey:   mergedPortsRemedy,
	model.CauseMixedApply: regardless(oneStrategy, CureEndFight),

	model.CauseLostLastApplied: regardless("Without this annotation a client-side apply cannot tell which fields to remove. "+
		"Apply the last manifest again before the next one, and have the other writer keep it.", NoCure),
	model.CauseWebhook: regardless("The writer did not ask for this: the webhook changes the field on any write to the object. "+
		"Have its policy changed or this object exempted.", NoCure),
	model.CauseAtomicList: regardless("This list is atomic, so each writer replaces all of it. "+
		"Declare it as a map in the CRD (`x-kubernetes-list-type: map`), or give it one writer.", CureEndFight),
	model.CauseRecreate: regardless("Recreating an object loses every change that is not in the manifest. "+
		"Apply or patch it instead, or put the change in the manifest first.", CureEndFight),
	model.CauseWholeUpdate: regardless("An update replaces the whole object. "+
		"Send the resourceVersion that was read and retry on a conflict, or patch only the fields that are meant.", CureEndFight),
	model.CauseReplacedList: regardless("A merge patch replaces a list whole. "+
		"Add the resourceVersion to the patch so that a stale list is refused, or give the list one writer.", CureEndFight),
	model.CauseStatus: regardless("A write to the object itself cannot change its status. "+
		"Write to the status subresource, or leave status out of the manifest.", CureStopSending),
	model.CauseSubresource: regardless("The status subresource stores nothing but the status. "+
		"Write the rest to the object itself.", NoCure),
	model.CauseReallocated: regardless("Have the writer keep each port's name and nodePort, or give the list one writer.", CureEndFight),
	model.CauseCleared: regardless("No apply removes a field that nobody owns. "+
		"Have each server-side applier deploy again, then remove any before-first-apply entry from managedFields.", CureOwnAgain),
	model.CauseOrder: regardless("The order of a list is part of its value, and a deploy restores that of its manifest. "+
		"Have both writers list the items in one order.", NoCure),
}

// deployingSide guesses from the row alone which side deploys.
func (r Row) deployingSide() model.Actor {
	applies := []model.Mechanism{model.MechanismApply, model.MechanismForcedApply, model.MechanismClientSideApply}
	actorDeploys := slices.Contains(applies, r.Mechanism) || tool.OfActor(r.Actor).OnlyDeploys()
	if r.Kind == model.KindDrift || r.Kind == model.KindLatentConflict || r.Kind == model.KindOverride && !actorDeploys {
		return r.Other
	}
	return r.Actor
}

// howToYield says how the deployer's tool leaves a field alone.
func (r Row) howToYield() string {
	deployer := r.deployingSide()
	ownWay := tool.OfActor(deployer).Fixes.HowToYield
	switch {
	case ownWay != "":
		return ownWay
	case deployer.Manager == model.ClientSideManager || r.Mechanism == model.MechanismClientSideApply:
		return "drop it from the manifest, and run `kubectl apply set-last-applied` before the next apply"
	}
	return "drop it from the manifest once another owns it"
}

func injectedCARemedy(r Row) remedy {
	return remedy{"Leave caBundle to its injector: " + r.howToYield() + ".", CureEndFight}
}

func mergedPortsRemedy(r Row) remedy {
	advice := "A client-side patch tells ports apart by number alone, so TCP and UDP on one number merge. Apply this object server-side"
	if how := tool.OfActor(r.deployingSide()).Fixes.ServerSide.Advice; how != "" {
		advice += ", with " + how
	}
	return remedy{advice + ".", CureGoServerSide}
}

// scaledByHand reports whether an autoscaler's rival is a person, and no manifest.
func (r Row) scaledByHand() bool {
	if r.Kind != model.KindOverride || r.deployingSide() != r.Other {
		return false
	}
	personOverrides := r.Mechanism == model.MechanismScale && !r.IsAutoscaler("scale") || r.Other.IsAutoscaler("")
	personIsOverridden := r.Other.ByHand() && r.Other.Manager != model.ClientSideManager
	return personOverrides || personIsOverridden
}

func autoscalerRemedy(r Row) remedy {
	advice := "Leave the count to the autoscaler: " + r.howToYield() + ". Merely dropping it can reset it to 1."
	switch {
	case !r.scaledByHand():
	case r.IsKEDA() || r.Other.IsKEDA():
		advice = "KEDA undoes what is set by hand. " +
			"Change the ScaledObject instead: its `minReplicaCount`, its `maxReplicaCount` or its `paused-replicas` annotation."
	default:
		advice = "An autoscaler undoes a count that is set by hand. " +
			"Change its `minReplicas` or `maxReplicas` instead; under KEDA, those of the ScaledObject."
	}
	return remedy{advice, CureEndFight}
}

func hotfixRemedy(r Row) remedy {
	deployer := r.deployingSide()
	itsTool := tool.OfActor(deployer)
	advice := "Put the hotfix in the manifest"
	switch {
	case itsTool.Releases():
		advice = "Put the hotfix in the chart's values"
	case !itsTool.Known():
		advice = "Put the hotfix in the other writer's manifest or configuration"
	}
	switch {
	case r.Forecast == model.ForecastRefused:
		advice += ", and end its author's hold on the field, or the next change of it is refused too."
	case itsTool.Deploys.Unattended:
		advice += ". Until that is merged, any sync undoes it, so pause the sync before editing by hand."
	case r.Forecast == model.ForecastKeep:
		advice += ", or it is lost when the field or the object next changes there."
	case r.Kind == model.KindDrift || deployer.Manager == model.ClientSideManager || deployer == r.Actor:
		advice += ", or every deploy undoes it."
	default:
		advice += ". If that is applied server-side, also end the hotfix's hold on the field, or its next change is refused."
	}
	return remedy{advice, CureEndFight}
}

func ownedRemedy(Row) remedy {
	return remedy{advice: "An operator writes this object from its owner, {detail}, and may undo any other change. Make the change there."}
}

func forceRemedy(r Row) remedy {
	advice := "Stop forcing by habit: a conflict is the only warning that another writer wants the field. If that writer should have it, "
	if tool.OfActor(r.Actor).Deploys.Unattended {
		advice = "This tool always forces. Make both writers ask for one value, or leave the field to the other: "
	}
	return remedy{advice + r.howToYield() + ".", CureEndFight}
}

func oneApplication(r Row) remedy {
	t := tool.OfActor(r.Actor)
	advice := "Two deploys of one tool each undo what the other sent. Keep the object in only one " + cmp.Or(t.Unit, "of them") + "."
	if t.Fixes.NoPruning != "" {
		advice += " Deploy it with `" + t.Fixes.NoPruning + "` first, or the one that gives it up may delete it."
	}
	return remedy{advice: advice}
}

func sharedManagerRemedy(r Row) remedy {
	if tool.OfActor(r.Actor).OnlyDeploys() {
		return oneApplication(r)
	}
	return remedy{advice: "Give each pipeline a stable field manager of its own. " +
		"Applies under one name remove each other's fields without a conflict."}
}

func sharedAnnotationRemedy(r Row) remedy {
	if tool.OfActor(r.Actor).Unit != "" {
		return oneApplication(r)
	}
	return remedy{advice: "Client-side applies share one last-applied annotation, so each removes what the other sent. " +
		"Give the object one pipeline, or use server-side apply with a manager for each."}
}
