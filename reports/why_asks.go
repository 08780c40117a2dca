package reports

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// explainAsk tells what an applier asked for, when, and what its next apply will do.
func (t Terminal) explainAsk(e query.Explanation, ask query.Ask) {
	t.Paragraph(t.label("Asked"), prose.StylePlain, t.whatWasAsked(e, ask))
	// An ask that is itself the write which set the value has had its time and audit ID told.
	if ask.AuditID != e.AuditID || len(ask.Thwarted) > 1 {
		auditIDs := labelled("audit ", t.someOf(auditIDsOf(ask), 2))
		t.phrases(t.label(""), prose.Plain(whenAsked(ask)), prose.Caution(grade(ask.Evidence)), prose.Faint(auditIDs))
	}
	t.explainNextApply(e, ask)
}

func (t Terminal) whatWasAsked(e query.Explanation, ask query.Ask) string {
	who := t.actorName(ask.Actor(), nil)
	sentence := who + " asked for " + t.value(ask.Value, e.Value)
	if ask.Value == model.Absent {
		sentence = who + " does not ask for it"
	}
	if len(ask.Thwarted) > 1 {
		sentence += " " + spell.Times(len(ask.Thwarted))
	}
	if len(ask.Thwarted) > 0 {
		sentence += "; " + t.whyNotStored(e, ask)
	}
	return sentence
}

func (t Terminal) whyNotStored(e query.Explanation, ask query.Ask) string {
	who := string(ask.Webhook)
	switch {
	case ask.Forecast == model.ForecastIgnored:
		who = "the server"
	case who == "":
		who = "admission"
	}
	if ask.Stored == model.Absent {
		return who + " dropped it"
	}
	// The value is older than these writes if none of them set it.
	if ask.Stored == e.Value && !slices.Contains(ask.Thwarted, e.AuditID) {
		return who + " put " + t.value(ask.Stored, ask.Value) + " back"
	}
	return who + " made it " + t.value(ask.Stored, ask.Value)
}

// auditIDsOf lists the writes that asked in vain, the latest first, or else the last that asked.
func auditIDsOf(ask query.Ask) (ids []string) {
	if len(ask.Thwarted) == 0 {
		return []string{string(ask.AuditID)}
	}
	for _, id := range slices.Backward(ask.Thwarted) {
		ids = append(ids, string(id))
	}
	return ids
}

func whenAsked(ask query.Ask) string {
	switch {
	case ask.At.IsZero():
		return ""
	case ask.AuditID == "":
		return "at or before " + spell.Moment(ask.At)
	}
	return "last at " + spell.Moment(ask.At)
}

func (t Terminal) explainNextApply(e query.Explanation, ask query.Ask) {
	var asked prose.Phrase
	if ask.Value != model.Absent {
		asked = prose.Plain(t.value(ask.Value, e.Value))
	}
	style, will := say.NextApply(ask.Forecast, e.Obstacle(ask), asked)
	if will != nil {
		t.Paragraph(t.label("Next apply"), style, joined(" ", labelled("by ", ask.Manager), will.String()))
	}
}
