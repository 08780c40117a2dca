package say

import (
	"fmt"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Standing is the one word for how much a finding matters now: "fixed", "known", or its severity.
func Standing(f query.Finding) prose.Phrase {
	switch {
	case f.State == model.StateFixed && f.Severity != model.Info:
		return prose.Good("fixed")
	case f.Acknowledged != "":
		return prose.Good("known")
	}
	return prose.Styled(SeverityStyle(f.Severity), string(f.Severity))
}

// SeverityStyle is how a severity is set wherever it stands alone.
func SeverityStyle(severity model.Severity) prose.Style {
	return map[model.Severity]prose.Style{
		model.High: prose.StyleAlarm, model.Medium: prose.StyleCaution, model.Info: prose.StyleFaint,
	}[severity]
}

// State marks in a few words what is not open. fixedBy names the write that fixed it, if any.
func State(state model.FindingState, fixedBy string) prose.Phrase {
	switch {
	case state == model.StateUnknown:
		return prose.Caution("may be fixed")
	case state != model.StateFixed:
		return nil
	case fixedBy == "":
		return prose.Good("fixed")
	}
	return prose.Good("fixed by " + fixedBy)
}

// StateInFull is State as a sentence. What is only info has no state worth telling.
func StateInFull(f query.Finding) prose.Phrase {
	switch {
	case f.Severity == model.Info:
		return nil
	case f.State == model.StateOpen && (f.Kind == model.KindLoop || f.Kind == model.KindStuck || f.Cause == model.CauseRepeated):
		return prose.Plain("It is open: it still goes on where the evidence ends.")
	case f.State == model.StateOpen:
		return prose.Plain("It is open: the loss stands, or the next deploy would bring it about again.")
	case f.State == model.StateUnknown:
		return prose.Plain("The evidence cannot tell whether it has been fixed.")
	}
	return prose.Plain("It has been fixed.")
}

// NextApply says what a deployer's next apply will do to a field, as in "will put 3 back".
// asked is the value that the deployer asks for, as the layout spells it, and is nil if it asks for none.
func NextApply(forecast model.Forecast, cause model.Cause, asked prose.Phrase) (style prose.Style, _ prose.Phrase) {
	if refusal := finding.FirmRefusal(forecast, cause); refusal != "" {
		return prose.StyleCaution, prose.Plain("will " + refusal)
	}
	undoing := prose.Plain("undo it")
	if asked != nil {
		undoing = prose.Say("put {} back", asked)
	}
	switch forecast {
	case model.ForecastKeep:
		return prose.StyleGood, prose.Plain("will leave it as it is")
	case model.ForecastRevert:
		return prose.StyleAlarm, prose.Say("will {}, without a warning", undoing)
	case model.ForecastRefused:
		return prose.StyleCaution, prose.Say("will be refused with a conflict; forced, it will {}", undoing)
	case model.ForecastMutated:
		return prose.StyleCaution, prose.Plain("will succeed, but admission is likely to change it again")
	case model.ForecastIgnored:
		return prose.StyleCaution, prose.Plain("will succeed, but the server will drop it again")
	case model.ForecastRegenerate:
		return prose.StyleAlarm, prose.Plain("will draw a new value, as each upgrade does")
	}
	return prose.StylePlain, nil
}

// Forecast says what the next apply will do about a drift.
func Forecast(f query.Finding) prose.Phrase {
	var asked prose.Phrase
	if f.Old != model.Absent {
		asked = Value(f.Old)
	}
	if _, will := NextApply(model.Forecast(f.Forecast), f.Cause, asked); will != nil {
		return prose.Say("The next apply by {} {}.", Name(f.Other()), will)
	}
	return prose.Say("The last apply by {} asked for {}.", Name(f.Other()), Value(f.Old))
}

// Doubts are what a reader must know about an object as the evidence shows it at a moment.
func Doubts(state model.ObjectState) (doubts []string) {
	if gone := state.Deleted; gone != nil {
		doubts = append(doubts, fmt.Sprintf("This is its last state: %s deleted it at %s.", gone.Actor, spell.Moment(gone.At)))
	}
	if state.Partial {
		doubts = append(doubts, "Only the fields that logged requests sent are known. A snapshot would show the rest.")
	}
	if state.UnseenWrites > 0 {
		writes := spell.Count(state.UnseenWrites, "write")
		doubts = append(doubts, "This may be out of date: the log does not show what "+writes+" since then changed.")
	}
	return doubts
}
