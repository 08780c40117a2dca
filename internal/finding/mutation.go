package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var mutation = entry{
	name: "Mutation",
	headline: func(r Row) prose.Phrase {
		if r.Webhook == model.LimitRanger {
			return r.say("{webhook} set {field}")
		}
		if r.Webhook != "" {
			return r.say("Webhook {webhook} changed {field}")
		}
		return r.say("Admission changed {field}")
	},
	sentence: func(r Row) prose.Phrase {
		culprit := "admission"
		if r.Webhook == model.LimitRanger {
			culprit = "{webhook}"
		} else if r.Webhook != "" {
			culprit = "the webhook {webhook}"
		}
		switch {
		case r.Path == "":
			return r.say("A write by {actor} to {object} passed through " + culprit +
				", which changed it in a way that the log does not show.")
		case r.Cause == model.CauseStarved:
			return r.say("In a write by {actor}, " + culprit + " set {field} to {new}, and the container was killed at that limit.")
		case r.Cause == model.CauseRestamp:
			return r.say("In a deploy by {actor} that left the pod template alone, " + culprit +
				" changed {field} to {new}, which replaces the pods.")
		case r.Cause == model.CausePolicy:
			return r.say("In a write by {actor} that did not send it, admission changed {field} from {old}, which {other} had set, " +
				"to {new}.")
		case r.Old == model.Absent && r.New == model.Absent:
			return r.say("In a write by {actor}, " + culprit + " removed {field}.")
		case r.Old == model.Absent:
			return r.say("In a write by {actor}, " + culprit + " set {field} to {new}.")
		case r.New == model.Absent:
			return r.say("{actor} asked for {old} in {field}, but " + culprit + " dropped it.")
		case r.Cause == model.CauseAddition:
			return r.say("In a write by {actor}, " + culprit + " added to {field}.")
		}
		return r.say("{actor} asked for {old} in {field}, but " + culprit + " made it {new}.")
	},
	remedy: func(r Row) remedy {
		switch {
		case r.Cause == model.CauseStarved && r.Webhook == model.LimitRanger:
			return remedy{advice: "Give the container a memory limit of its own, or raise the default of the namespace's LimitRange."}
		case r.Cause == model.CauseStarved:
			return remedy{advice: "Give the container a memory limit of its own, or have the webhook's raised."}
		case r.Cause == model.CauseRestamp:
			return remedy{advice: "Each deploy replaces the pods. " +
				"Have the webhook keep a value that is already there, or change only the pods."}
		case r.Webhook == model.LimitRanger:
			return remedy{advice: "Nothing needs doing if the LimitRange's default suits the container."}
		case r.Old == model.Absent || r.Cause == model.CauseAddition:
			return remedy{advice: "Nothing needs doing if this is what the webhook is for."}
		case r.Webhook == "":
			return remedy{"No webhook is named, so look for a MutatingAdmissionPolicy or an admission plugin. " +
				"Ask for a value that it allows, or have it changed.", CureAcceptAdmission}
		}
		return remedy{"Applying again will not help. " +
			"Ask for a value that the webhook allows, or have its policy changed or this object exempted.", CureAcceptAdmission}
	},
}
