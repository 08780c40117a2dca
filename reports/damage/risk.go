package damage

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/tool"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// tellRisk says whether it can happen again, which only findings can tell.
func (i Incident) tellRisk() prose.Phrase {
	// A hotfix holds only until the next deploy.
	var outlook prose.Phrase
	if i.recovery != nil {
		outlook = forecastIn(i.tellingFirst(i.recovery.Findings))
	}
	f := i.ToFix()
	switch {
	case !i.cameAgain.IsZero():
		return prose.Say("It happened again: {} made the same change at {}.", say.Name(i.cause.Actor()), i.words.Moment(i.cameAgain))
	case f == nil:
		return outlook
	case f.State == model.StateOpen:
		return i.tellWhatIsOpen(*f, outlook)
	case f.State != model.StateFixed:
		return prose.Plain("The evidence cannot tell whether it can happen again.")
	case hasNoForecast(*i.cause):
		doubt := prose.Say("It was put right, but the log cannot show whether {} will do it again.", say.Name(i.cause.Actor()))
		return prose.Join(" ", doubt, outlook)
	}
	if len(outlook) > 0 {
		return prose.Join(" ", prose.Plain("It was put right, but the repair departs from the manifest."), outlook)
	}
	return prose.Plain("It is fixed: the next deploy will not do the same.")
}

func (i Incident) tellWhatIsOpen(f query.Finding, outlook prose.Phrase) prose.Phrase {
	state := prose.Plain("It is not fixed, and can happen again.")
	isTheCause := func(drift query.Finding) bool { return drift.AuditID == i.cause.AuditID }
	if i.cause.Actor().ByHand() && slices.ContainsFunc(i.drifts, isTheCause) {
		state = prose.Plain("The change that caused it still stands.")
	}
	if len(outlook) == 0 {
		outlook = forecastIn(i.drifts)
	}
	var why prose.Phrase
	if i.Finding() == nil {
		why = i.words.Gist(f).Then(prose.Plain("."))
	}
	command := prose.Code(say.Command("fix", f.FindingID[:min(len(f.FindingID), 8)]))
	return prose.Join(" ", state, why, outlook, prose.Say("{} shows how to end it.", command))
}

// hasNoForecast recognises a program's write that came from no manifest, such as a controller's or a script's.
func hasNoForecast(write query.Entry) bool {
	actor, method := write.Actor(), model.Method(write.Method)
	if tool.OfActor(actor).Known() && !actor.UsesKubectl() {
		return false
	}
	applies := method == model.MethodApply || method == model.MethodClientSideApply
	return tool.ClassOf(actor) == model.ClassController || actor.IsMachine() && !applies
}

// tellingFirst puts the findings on the fields that did the harm before the others.
func (i Incident) tellingFirst(findings []query.Finding) []query.Finding {
	cause := i.pointedAt()
	if cause == nil {
		return findings
	}
	rank := func(f query.Finding) int64 { return last(!slices.Contains(cause.Paths, f.Parsed)) }
	return slices.SortedStableFunc(slices.Values(findings), func(a, b query.Finding) int { return cmp.Compare(rank(a), rank(b)) })
}

func forecastIn(findings []query.Finding) prose.Phrase {
	for _, f := range findings {
		if f.Kind == model.KindDrift {
			return say.Forecast(f)
		}
	}
	return nil
}
