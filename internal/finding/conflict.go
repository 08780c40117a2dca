package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var conflict = entry{
	name:     "Conflict",
	headline: always("{actor} was refused {field}, held by {other}"),
	sentence: func(r Row) prose.Phrase {
		refusal := "An apply by {actor} was refused because {other} holds {field}"
		if r.Old != model.Absent && r.New != model.Absent {
			refusal += " at {old}, not {new}"
		}
		return r.say(refusal + conflictEndings[r.Resolution])
	},
	remedy: func(r Row) remedy {
		switch {
		case r.Resolution == model.ResolutionYielded || r.Resolution == model.ResolutionMatched:
			return remedy{advice: "Nothing was lost, and nothing needs doing."}
		case r.Other.Manager == r.Manager || r.Other.Manager == model.BeforeFirstApply:
			return remedy{"The deployer conflicts with what was written before it applied server-side. " +
				"Remove that earlier entry from managedFields.", CureEndSelfConflict}
		}
		return byCauseOr("None of a refused apply is stored. "+
			"Put the value that stands in the manifest, or agree with its owner and take the field back.", CureEndFight)(r)
	},
}

var conflictEndings = map[model.Resolution]string{
	model.ResolutionOpen:    "; no apply of theirs has succeeded since.",
	model.ResolutionForced:  "; a later apply took the field by force.",
	model.ResolutionYielded: "; a later apply gave the field up.",
	model.ResolutionMatched: "; by a later apply the two no longer disagreed.",
	model.ResolutionRemoved: "; the object was then deleted.",
	model.ResolutionUnknown: "; a later apply succeeded, but the log does not show how.",
}
