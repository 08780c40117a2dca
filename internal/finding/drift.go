package finding

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var drift = entry{
	name:     "Drift",
	headline: always("{field} is not what {other} asked for"),
	sentence: func(r Row) prose.Phrase {
		stands, next := "is {new}, set by", "put that back"
		if r.New == model.Absent {
			stands = "was removed by"
		}
		wish := "last asked for {old}"
		if r.Old == model.Absent {
			wish, next = "did not ask for that", "undo it"
		}
		switch r.Forecast {
		case model.ForecastRefused:
			next = "be refused unless it forces"
		case model.ForecastKeep:
			next = "not put that back"
		case model.ForecastRevert, model.ForecastMutated, model.ForecastIgnored, model.ForecastRegenerate:
		}
		if r.Cause == model.CauseInvalid {
			next = "be refused as invalid, even if forced"
		}
		if r.Cause == model.CauseConversion {
			stands = "was lost between API versions in a write by"
			next = strings.Replace(next, "unless it forces", "while managedFields has an entry in a version without it", 1)
		}
		return r.say("{field} " + stands + " {actor}, but {other} " + wish + "; its next apply will " + next + ".")
	},
	remedy: byCauseOr(oneWriter, CureEndFight),
}
