package finding

import "github.com/fieldtrail/fieldtrail/internal/prose"

var blocked = entry{
	name:     "Blocked write",
	headline: always("{field} blocks the writes of {actor}"),
	sentence: func(r Row) prose.Phrase {
		if !r.Other.Known() {
			return r.say("A write by {actor} was refused as invalid over {field}, which it did not send: it is still stored as {old}.")
		}
		return r.say("A write by {actor} was refused as invalid over {field}, which it did not send: {other} holds it at {old}.")
	},
	remedy: regardless("Applying again will not help, since a deploy removes only what it alone has set. "+
		"Hand the field to the deployer, or remove it and make the change in one `kubectl patch`.", CureUnblock),
}
