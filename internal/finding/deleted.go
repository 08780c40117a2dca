package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var deleted = entry{
	name: "Deleted object",
	headline: func(r Row) prose.Phrase {
		switch {
		case r.Cause == model.CauseMissingOwner:
			return r.say("{object} was collected as garbage, since {actor} gave it an owner that is not there")
		case r.Cause == model.CauseMoved:
			return r.say("{actor} deleted {object}, which had moved from {detail} to another release")
		case r.Cause == model.CauseRepeated:
			return r.say("{actor} keeps deleting {object}")
		case r.Detail != "":
			return r.say("{object} went when {actor} deleted {detail}")
		}
		return r.say("{actor} deleted {object}")
	},
	sentence: func(r Row) prose.Phrase {
		wanted := "{object}, which {other} had created"
		if r.Forecast == model.ForecastRevert {
			wanted = "{object}, which {other} deploys"
		}
		switch {
		case r.Cause == model.CauseMissingOwner:
			return r.say("The garbage collector deleted " + wanted + ": {actor} had given it the owner {detail}, and its namespace has none with that uid.")
		case r.Cause == model.CauseMoved:
			return r.say("{actor} deleted " + wanted + ": it had moved from the release {detail}, whose last revision still listed it.")
		case r.Cause == model.CauseRepeated:
			return r.say("{actor} keeps deleting " + wanted + ", each time that it is back.")
		case !r.Known():
			return r.say(wanted + ", went with {detail}. The log does not show who deleted that.")
		case r.Mechanism == model.MechanismOwnerReference:
			return r.say("{actor} deleted {detail}, and the garbage collector then deleted what that owned: " + wanted + ".")
		case r.Mechanism == model.MechanismNamespace || r.Mechanism == model.MechanismDefinition:
			return r.say("{actor} deleted {detail}, and with it " + wanted + ".")
		}
		return r.say("{actor} deleted " + wanted + ".")
	},
	remedy: func(r Row) remedy {
		advice := "Bring it back, or if it was meant to go, take it out of its manifest and acknowledge this finding."
		switch {
		case r.Cause == model.CauseRepeated:
			return remedy{"Bringing it back ends nothing. Have the deleter leave it alone, as by taking off the label that it " +
				"goes by, or stop making it. Then acknowledge this finding.", NoCure}
		case r.Cause == model.CauseMissingOwner:
			advice = "Bring it back without that owner, and stop whatever sets it. An owner must be in the same namespace or in none, and is known by its uid."
		case r.Cause == model.CauseMoved:
			advice = "Bring it back. Before an object moves to another release, have the old one deploy it with the annotation that keeps it."
		case r.Mechanism == model.MechanismOwnerReference:
			advice = "Bring it back without that owner. To keep what an object owns, orphan that when you delete the object."
		case r.Mechanism == model.MechanismNamespace:
			advice = "Bring the namespace back, and then what was in it. Keep a Namespace that others use out of any one application's manifests."
		case r.Mechanism == model.MechanismDefinition:
			advice = "Bring the CRD back, and then its objects. Keep a CRD that others use out of any one application's manifests."
		}
		return remedy{advice, CureBringBack}
	},
}

// HowDeleted says in a few words what a deleted object went with. It is empty if the object itself was deleted.
func (r Row) HowDeleted() string {
	switch {
	case r.Cause == model.CauseMissingOwner:
		return "for a missing owner"
	case r.Cause == model.CauseMoved:
		return "by its former release"
	case r.Mechanism == model.MechanismOwnerReference:
		return "with its owner"
	case r.Mechanism == model.MechanismNamespace:
		return "with its namespace"
	case r.Mechanism == model.MechanismDefinition:
		return "with its CRD"
	}
	return ""
}
