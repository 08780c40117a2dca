package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

var ownershipEdit = entry{
	name:     "Ownership edit",
	headline: always("{actor} rewrote who owns the fields of {object}"),
	sentence: func(r Row) prose.Phrase {
		fields := spell.Count(r.FieldCount, "field")
		if r.Cause == model.CauseCleared {
			return r.say("{actor} cleared the ownership of {} in the managedFields of {object}.", fields)
		}
		return r.say("{actor} rewrote the managedFields of {object}, changing the owner of {}.", fields)
	},
	remedy: byCauseOr("Fields that change hands this way are removed by their new owner's next apply that omits them. "+
		"Check that the takeover was meant.", CureOwnAgain),
}
