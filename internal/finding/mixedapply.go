package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var mixedApply = entry{
	name:     "Mixed apply",
	headline: always("{object} is applied both client-side and server-side"),
	sentence: func(r Row) prose.Phrase {
		if r.Cause == model.CauseClientSide {
			return r.say("{object} is applied both client-side, by {actor}, and server-side, by {other}.")
		}
		return r.say("{object} is applied both client-side, by {other}, and server-side, by {actor}.")
	},
	remedy: regardless(oneStrategy, CureGoServerSide),
}
