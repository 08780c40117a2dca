package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var ignored = entry{
	name:     "Ignored field",
	headline: always("{field} was sent and never stored"),
	sentence: func(r Row) prose.Phrase {
		if r.Cause == model.CauseMergeKey {
			return r.say("{actor} asked for {old} in {field}; the write was accepted, and that port is not stored.")
		}
		return r.say("{actor} sent {old} for {field}; the server accepted the write and dropped the field.")
	},
	remedy: byCauseOr("Check the field's spelling and nesting, and that the CRD or a feature gate provides it. "+
		"`fieldtrail check` names unknown fields before a deploy.", CureStopSending),
}
