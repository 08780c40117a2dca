package finding

import (
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

var loop = entry{
	name: "Loop",
	headline: func(r Row) prose.Phrase {
		if r.Cause == model.CauseRemaking {
			return r.say("{actor} keeps deleting and remaking {object}")
		}
		return r.say("{actor} keeps rewriting {field}")
	},
	sentence: func(r Row) prose.Phrase {
		doing := "turning {field} from {old} to {new} and back"
		switch {
		case r.Cause == model.CauseOrder:
			doing = "reordering the {list}"
		case r.Cause == model.CauseRemaking:
			doing = "deleting {object} and making it again"
		case r.Cause == model.CauseTwoOwners:
			doing = "handing {object} back and forth between its owners {detail}"
		case r.Other.Known():
			doing = "putting {field} back to {new} whenever {other} makes it {old}"
		}
		return r.say("{actor} keeps "+doing+": {} in {}, or {}.", spell.Count(r.WriteCount, "write"), spell.Duration(r.Lived), r.Rate())
	},
	remedy: func(r Row) remedy {
		switch {
		case r.Cause == model.CauseOrder:
			return remedy{"Have the controller build this list in a fixed order, for instance by sorting it. " +
				"To the server, each new order is a change.", CureStopLoop}
		case r.Cause == model.CauseRemaking:
			return remedy{"The controller takes what it has just made for wrong. Have it compare only the fields that it sets, " +
				"and not the defaults that the server or a webhook adds.", CureStopLoop}
		case r.Cause == model.CauseTwoOwners:
			return remedy{"Two owners ask the controller for one object. " +
				"Have each name an object of its own, or delete one of them.", CureStopLoop}
		case r.Other.Known():
			return remedy{oneWriter, CureStopLoop}
		}
		return remedy{"The controller has two ideas of this field, or is woken by its own write. " +
			"Look for two of its objects that name this one, and for two copies of it that run at once.", CureStopLoop}
	},
}

// Rate is how fast a loop writes, such as "300 a minute".
func (r Row) Rate() string {
	perMinute := float64(r.WriteCount)
	if r.Lived > 0 {
		perMinute = float64(r.WriteCount-1) / r.Lived.Minutes()
	}
	return strconv.FormatFloat(perMinute, 'f', 0, 64) + " a minute"
}
