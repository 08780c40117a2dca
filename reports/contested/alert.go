package contested

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Alert is a message about what cannot wait for the report, each list the worst first.
type Alert struct {
	// Incidents are damage with a cause, whether or not anybody was overridden.
	Incidents []damage.Incident
	Findings  []query.FoldedFinding
}

// Empty reports whether there is nothing to tell.
func (a Alert) Empty() bool { return len(a.Incidents)+len(a.Findings) == 0 }

const mostAlerts = 10

type alertEntry struct {
	model.Object
	FindingID string         `json:"finding_id"`
	Severity  model.Severity `json:"severity"`
	Summary   string         `json:"summary"`
	Harms     []query.Harm   `json:"harms"`
	Link      string         `json:"link,omitempty"`

	item prose.Item
}

type damageEntry struct {
	AuditID query.Text `json:"audit_id"`
	Summary string     `json:"summary"`
	Link    string     `json:"link,omitempty"`

	item prose.Item
}

func (a Alert) title() prose.Phrase {
	var news []prose.Phrase
	if len(a.Incidents) > 0 {
		news = append(news, prose.Say("{} did damage", spell.Count(len(a.Incidents), "write")))
	}
	if len(a.Findings) > 0 {
		news = append(news, prose.Say("{} undid a person's change or did harm", spell.Count(len(a.Findings), "finding")))
	}
	return prose.Say("fieldtrail: {}", prose.Join(", and ", news...))
}

func (a Alert) entries(o MessageOptions) []alertEntry {
	entries := []alertEntry{}
	for _, f := range query.Hide(o.veil(), a.Findings[:min(len(a.Findings), mostAlerts)]) {
		item := prose.Item{
			Text: say.Setting{}.Summary(f.Finding), Command: say.Command("fix", f.FindingID), Link: o.link(link.Finding(f.FindingID)),
		}
		if f.Cluster != "" {
			item.Details = append(item.Details, prose.Say("Cluster {}", f.Cluster))
		}
		if len(f.Harms) > 0 {
			item.Details = append(item.Details, prose.Say("It led to: {}", say.Harms(f.Harms, true)))
		}
		harms := append([]query.Harm{}, f.Harms...)
		entries = append(entries, alertEntry{f.Object, f.FindingID, f.Severity, item.Text.String(), harms, item.Link, item})
	}
	return entries
}

func (a Alert) damage(o MessageOptions) []damageEntry {
	entries := []damageEntry{}
	for _, i := range a.Incidents[:min(len(a.Incidents), mostAlerts)] {
		item := i.Alert()
		item.Link = o.link(link.Write(i.CauseID()))
		if cluster := i.Effects()[0].Cluster; cluster != "" {
			item.Details = append(item.Details, prose.Say("Cluster {}", cluster))
		}
		summary := prose.Join(" ", append([]prose.Phrase{item.Text}, item.Details...)...)
		entries = append(entries, damageEntry{i.CauseID(), summary.String(), item.Link, item})
	}
	return entries
}

// SlackMessage is the alert as the JSON that Slack's incoming webhooks take.
func (a Alert) SlackMessage(o MessageOptions) ([]byte, error) {
	var section prose.Section
	for _, entry := range a.damage(o) {
		section.Items = append(section.Items, entry.item)
	}
	for _, entry := range a.entries(o) {
		section.Items = append(section.Items, entry.item)
	}
	if more := len(a.Incidents) + len(a.Findings) - len(section.Items); more > 0 {
		section.Items = append(section.Items, prose.Item{Text: prose.Say("And {} more.", more), Link: o.link(link.Home(link.Scope{}))})
	}
	return encode(prose.Outline{Title: a.title(), Sections: []prose.Section{section}}.Slack())
}

// JSONMessage is the alert for any other receiver.
func (a Alert) JSONMessage(o MessageOptions) ([]byte, error) {
	return encode(struct {
		Text     string        `json:"text"`
		Count    int           `json:"count"`
		Findings []alertEntry  `json:"findings"`
		Damage   []damageEntry `json:"damage"`
	}{a.title().String(), len(a.Findings), a.entries(o), a.damage(o)})
}
