package finding

import (
	"cmp"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var orphan = entry{
	name:     "Orphan",
	headline: always("{field} outlived its removal by {actor}"),
	sentence: func(r Row) prose.Phrase {
		reason := orphanReasons[r.Cause]
		if reason == "" && r.Other.Known() {
			reason = " because {other} still holds it"
		}
		return r.say("{actor} dropped {field}, but it stays at {old}" + reason + ".")
	},
	remedy: func(r Row) remedy {
		if r.Cause == model.CauseAllocated {
			return remedy{advice: orphanRemedies[r.Cause]}
		}
		return remedy{cmp.Or(orphanRemedies[r.Cause], removeByPatch+" Keep manager names stable from one run to the next."),
			CureRemoveOrphan}
	},
}

const removeByPatch = "No later deploy will remove it. If it is meant to go, remove it with `kubectl patch`."

var orphanReasons = map[model.Cause]string{
	model.CauseStringData:      " because it was sent as stringData and is stored as data",
	model.CauseAlias:           " because the server fills serviceAccountName and its older name, serviceAccount, from each other",
	model.CauseAllocated:       " because the server keeps a port that it has allocated",
	model.CauseLostLastApplied: " because no last-applied annotation listed it",
	model.CauseFailedRelease:   " because a failed release added it, and Helm removes only what a deployed one had",
	model.CauseEcho:            " because {other} applies a copy of the whole live object",
}

var orphanRemedies = map[model.Cause]string{
	model.CauseStringData: "The value still works: revoke it, and remove the key from data with `kubectl patch`. " +
		"Write data in the manifest, so that a dropped key goes.",
	model.CauseAlias: "Name the account that is meant, such as default, or remove serviceAccount and serviceAccountName in one patch.",
	model.CauseAllocated: "The port stays open until its entry is renamed or the Service changes type. " +
		"Nothing needs doing if any port will do.",
	model.CauseLostLastApplied: removeByPatch + " Create and replace with `--save-config`, so that the next apply knows what to remove.",
	model.CauseFailedRelease:   removeByPatch + " Roll a failed release back before the next upgrade.",
	model.CauseEcho:            removeByPatch + " Have the other writer apply only the fields that it means.",
}
