package finding

import (
	"cmp"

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
		next = cmp.Or(FirmRefusal(r.Forecast, r.Cause), next)
		if r.Cause == model.CauseConversion {
			stands = "was lost between API versions in a write by"
		}
		return r.say("{field} " + stands + " {actor}, but {other} " + wish + "; its next apply will " + next + ".")
	},
	remedy: byCauseOr(oneWriter, CureEndFight),
}

// FirmRefusal says what the next apply will do where force does not help it. It is empty for any other forecast.
func FirmRefusal(forecast model.Forecast, cause model.Cause) string {
	switch {
	case forecast != model.ForecastRefused:
	case cause == model.CauseInvalid:
		return "be refused as invalid, even if forced"
	case cause == model.CauseConversion:
		return "be refused, even if forced, while managedFields has an entry in a version without the field"
	}
	return ""
}
