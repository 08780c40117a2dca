package finding

import (
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

// Forewarning tells a finding that a deploy has yet to raise, as what the deploy does to the field.
// repeats counts the earlier deploys that met the same.
func (r Row) Forewarning(repeats int) prose.Phrase {
	switch r.Kind {
	case model.KindOverride:
		return r.forewarnOverride()
	case model.KindComeback:
		return r.say("puts it back to {new}, which another manifest under the same manager's name drops")
	case model.KindConflict:
		if r.Old == model.Absent {
			return r.say("is refused: {other} holds the field")
		}
		return r.say("is refused: it asks for {new}, but {other} holds the field at {old}")
	case model.KindBlocked:
		if r.Other.Known() {
			return r.say("is refused over it: the manifest lacks it, but {other} holds it at {old}")
		}
		return r.say("is refused over it: the manifest lacks it, but it stays at {old}")
	case model.KindReset:
		return r.say("resets it from {old} to {new}, the server's default")
	case model.KindOrphan:
		if r.Other.Known() {
			return r.say("will not remove it: {other} keeps it at {old}")
		}
		return r.say("will not remove it: it stays at {old}")
	case model.KindIgnored:
		return r.say("sends {old}, which the server will drop")
	case model.KindMutation:
		culprit, change, when := "admission", "changed that to {new}", "last time"
		if r.Webhook != "" {
			culprit = "the webhook {webhook}"
		}
		if r.New == model.Absent {
			change = "dropped that"
		}
		if repeats > 1 {
			when = "the last " + strconv.Itoa(repeats) + " times"
		}
		return r.say("asks for {old}, but " + culprit + " " + change + " " + when)
	case model.KindMixedApply:
		return r.say("mixes client-side and server-side apply with {other}")
	case model.KindDeleted:
		return r.say("deletes it, since it has left the manifests")
	case model.KindStuck:
		return r.say("does not keep it: it has been deleted, and goes once its finalizers are off")
	case model.KindRegenerated:
		return r.say("replaces the value, which the chart draws anew at each upgrade")
	case model.KindLatentConflict, model.KindDrift, model.KindOwnershipEdit, model.KindLoop:
	}
	return r.Headline()
}

func (r Row) forewarnOverride() prose.Phrase {
	switch {
	case r.Mechanism == model.MechanismConversion:
		return r.say("loses {old}, set by {other}: the API version {detail} has no place for it")
	case r.Cause == model.CauseOrder:
		return r.say("puts the items back in the order {new}, which {other} had changed")
	case r.Old == model.Absent:
		return r.say("puts back {new}, which {other} removed")
	case r.New == model.Absent:
		return r.say("removes {old}, set by {other}")
	case r.LostEntries != model.Absent:
		return r.say("replaces the whole list and loses {lost}, set by {other}")
	case r.Reverts:
		return r.say("puts {new} back, undoing {old}, set by {other}")
	}
	return r.say("sets {new} in place of {old}, set by {other}")
}
