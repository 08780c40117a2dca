package finding

import "github.com/fieldtrail/fieldtrail/internal/prose"

var reset = entry{
	name:     "Reset",
	headline: always("{field} fell back to its default"),
	sentence: func(r Row) prose.Phrase {
		if r.Old == r.New {
			return r.say("{actor} stopped sending {field}, which stays at the server's default of {new}.")
		}
		return r.say("{actor} stopped sending {field}, and the server's default took over: {old} became {new}.")
	},
	remedy: func(r Row) remedy {
		if r.Old == r.New {
			return remedy{advice: "Nothing needs doing unless the value must not follow the default."}
		}
		return remedy{"Put the field back in the manifest, or hand it over first: let its new writer own it before it is dropped.",
			CureAskAgain}
	},
}
