package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

var override = entry{
	name: "Override",
	headline: func(r Row) prose.Phrase {
		if r.Cause == model.CauseNarrowed {
			return r.say("{field} was lost, since its CRD no longer stores it")
		}
		if r.Reverts {
			return r.say("{actor} undid what {other} did to {field}")
		}
		return r.say("{actor} overrode {other} on {field}")
	},
	sentence: func(r Row) prose.Phrase {
		if r.Cause == model.CauseNarrowed {
			return r.say("A write by {actor} " + losing(r) + ", because the CRD had been changed, and no longer stores it. {other} had set it.")
		}
		if r.Mechanism == model.MechanismConversion {
			return r.say("A write by {actor} " + losing(r) + ", because the API version {detail} has no place for it. {other} had set it.")
		}
		deed := "{actor} " + overriding(r) + " " + mechanisms[r.Mechanism]
		if r.Webhook != "" {
			deed += " that the webhook {webhook} rewrote"
		}
		switch {
		case r.Lived == 0:
			return r.say(deed + ", overriding its owner {other}.")
		case r.Reverts:
			return r.say(deed+", undoing the change that {other} made {} earlier.", spell.Duration(r.Lived))
		}
		return r.say(deed+", overriding what {other} set {} earlier.", spell.Duration(r.Lived))
	},
	remedy: byCauseOr(oneWriter, CureEndFight),
}

func overriding(r Row) string {
	switch {
	case r.Cause == model.CauseOrder:
		return "put the {list} back in the order {new}"
	case r.Cause == model.CauseReallocated:
		return "left {field} (was {old}) for the server to choose anew"
	case r.New == model.Absent:
		return "removed {field} (was {old})"
	case r.Old == model.Absent:
		return "put {field} back to {new}"
	case r.LostEntries != model.Absent:
		return "replaced the whole {list}, losing {lost},"
	case r.AddedEntries != model.Absent:
		return "replaced the whole {list}, adding {added},"
	}
	return "changed {field} from {old} to {new}"
}

// losing tells what a conversion did. In an atomic value it can lose a part.
func losing(r Row) string {
	if r.New == model.Absent {
		return "lost {field} (was {old})"
	}
	return "lost a part of {field} ({old} became {new})"
}

var mechanisms = map[model.Mechanism]string{
	model.MechanismClientSideApply: "with a client-side apply",
	model.MechanismApply:           "with a server-side apply",
	model.MechanismForcedApply:     "with a forced apply",
	model.MechanismUpdate:          "with an update",
	model.MechanismPatch:           "with a patch",
	model.MechanismScale:           "through /scale",
	model.MechanismRecreate:        "by recreating the object",
}
