package damage

import (
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/credential"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Explain gathers what befell the filter's objects, to be told in a few lines.
func Explain(ctx context.Context, source query.Source, filter query.Filter) (*Account, error) {
	filter.MinSeverity = model.Low
	words, err := say.SettingOf(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	a, err := Gather(ctx, source, filter, words)
	if err != nil || a.HasSymptoms() {
		return a, err
	}
	return a, a.AddLeads(ctx, source, filter)
}

// WriteBrief tells the story that the postmortem opens with, and counts the rest.
func (a *Account) WriteBrief(out reports.Terminal) error {
	outline := prose.Outline{Title: prose.Plain("No status in the log shows damage.")}
	story := prose.Section{Paragraphs: say.NonEmpty(a.words.Warning())}
	if a.HasSymptoms() {
		outline.Title, story.Items = a.Incidents[0].Headline(), a.Incidents[0].Story()
	} else if len(a.leads) > 0 {
		story.Items = []prose.Item{{Text: prose.Plain(ifUsersSawSome), Details: tellSuspects(a.words, a.leads)}}
	}
	if others := len(a.Incidents) - 1 + a.Omitted; others > 0 && a.HasSymptoms() {
		story.Items = append(story.Items, prose.Item{
			Text: prose.Say("The postmortem tells of {}.", spell.Count(others, "more incident")), Command: a.words.Command("report", "postmortem"),
		})
	}
	outline.Sections = []prose.Section{story}
	return document.Document{Outline: outline}.Write(out, reports.FormatText)
}

// News lists the incidents with a cause that began in the filter's period, for a message. They hold no live value of configuration.
func News(ctx context.Context, source query.Source, filter query.Filter) ([]Incident, error) {
	source, filter.MinSeverity = query.Behind(credential.Withhold(), source), model.Low
	effects, err := query.DamageOf(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	effects = slices.DeleteFunc(effects, func(e query.Effect) bool { return e.AuditID == "" || e.StartedAt.Before(filter.Since) })
	a := &Account{Incidents: slices.DeleteFunc(incidentsOf(effects, say.Setting{}), Incident.IsScaleDown)}
	if err := a.addWrites(ctx, source, filter); err != nil {
		return nil, err
	}
	// A user's rule that deals with the cause's finding deals with its damage too.
	return slices.DeleteFunc(a.Incidents, func(i Incident) bool {
		f := i.Finding()
		return i.cause == nil || f != nil && f.Acknowledged != ""
	}), nil
}

// Key is the same for an incident however much more of it the log comes to show.
func (i Incident) Key() string {
	first := i.damage[0]
	if model.Proof(first.Proof) == model.ProofAdmission {
		return first.Cluster + "/" + first.Namespace + "/" + first.Subject().String()
	}
	return string(first.AuditID)
}

// Effects are the incident's symptoms, oldest first.
func (i Incident) Effects() []query.Effect { return i.damage }

// LastBegan is when the latest of them began.
func (i Incident) LastBegan() time.Time { return i.damage[len(i.damage)-1].StartedAt }

// CauseID is the audit id of the cause, or empty.
func (i Incident) CauseID() query.Text { return i.damage[0].AuditID }

// Alert is the incident's headline, with its cause and its recovery.
func (i Incident) Alert() prose.Item {
	return prose.Item{Text: i.Headline().Then(prose.Plain(".")), Details: say.NonEmpty(i.quote(), i.tellCause().Text, i.tellRecovery())}
}
