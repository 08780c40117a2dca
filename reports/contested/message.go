package contested

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/credential"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
)

// MessageOptions say what a message may show.
type MessageOptions struct {
	// Explorer is the URL of the explorer, for links. Without it there are none.
	Explorer string
	// WithValues shows the values that a message otherwise withholds.
	WithValues bool
}

func (o MessageOptions) link(page string) string {
	if o.Explorer == "" {
		return ""
	}
	return strings.TrimSuffix(o.Explorer, "/") + "/" + strings.TrimPrefix(page, "./")
}

func (o MessageOptions) veil() *credential.Veil { return credential.Withhold().Unless(o.WithValues) }

// forMessage is the report as a message may show it, with links.
func (d Report) forMessage(o MessageOptions) Report {
	d = d.behind(o.veil())
	d.data.Fights = slices.Clone(d.data.Fights)
	for i := range d.data.Fights {
		f := &d.data.Fights[i]
		f.Link = o.link(link.Fight(f.ID, f.Example.Object))
		f.Sides = slices.Clone(f.Sides)
		for s, side := range f.Sides {
			f.Sides[s].Values = slices.Compact(slices.Clone(side.Values))
		}
	}
	return d
}

// SlackMessage is the report's summary as the JSON that Slack's incoming webhooks take.
func (d Report) SlackMessage(o MessageOptions) ([]byte, error) {
	d = d.forMessage(o)
	const mostFights = 10
	d.top = min(d.top, mostFights)
	var counts []prose.Phrase
	for _, list := range []struct {
		groups []findingGroup
		noun   string
	}{
		{d.data.RevertedEdits, "reverted hand edit"},
		{d.data.LiveEdits, "live hand edit"},
		{d.data.OpenConflicts, "open conflict"},
		{d.data.Orphans, "orphaned field"},
		{d.data.Other, "further finding"},
	} {
		if len(list.groups) > 0 {
			counts = append(counts, prose.Plain(spell.Count(len(list.groups), list.noun)))
		}
	}
	rest := prose.Section{}
	if len(counts) > 0 {
		rest.Paragraphs = []prose.Phrase{prose.Say("The full report has {}.", prose.List(counts...))}
	}
	fights := d.fights()
	for i, f := range d.data.Fights[:min(len(d.data.Fights), d.top)] {
		fights.Items[i].Link = f.Link
	}
	if home := o.link(d.home()); home != "" {
		rest.Items = []prose.Item{{Text: prose.Plain("All that is open, in the explorer:"), Link: home}}
	}
	return encode(prose.Outline{Title: d.title(), Sections: []prose.Section{d.opening(), fights, rest}}.Slack())
}

func (d Report) home() string {
	scope := link.Scope{Cluster: d.Asked.Cluster, Namespaces: d.Asked.NamespaceList()}
	if d.Asked.Team != nil {
		scope.Team = d.Asked.Team.Team
	}
	return link.Home(scope)
}

// JSONMessage is the report's summary for any other receiver.
func (d Report) JSONMessage(o MessageOptions) ([]byte, error) {
	d = d.forMessage(o)
	type counts struct {
		Fights        int `json:"fights"`
		Ended         int `json:"ended"`
		RevertedEdits int `json:"reverted_edits"`
		LiveEdits     int `json:"live_edits"`
		OpenConflicts int `json:"open_conflicts"`
		Orphans       int `json:"orphans"`
		Other         int `json:"other"`
	}
	data := d.data
	return encode(struct {
		// Text holds nothing from the cluster, so that any chat service may show it.
		Text         string         `json:"text"`
		Since        time.Time      `json:"since,omitzero"`
		Until        time.Time      `json:"until,omitzero"`
		Coverage     float64        `json:"coverage"`
		UnseenWrites int            `json:"unseen_writes"`
		Complete     bool           `json:"complete"`
		Worst        model.Severity `json:"worst,omitempty"`
		WorstNew     model.Severity `json:"worst_new,omitempty"`
		Counts       counts         `json:"counts"`
		Fights       []fight        `json:"fights"`
		Link         string         `json:"link,omitempty"`
	}{
		d.title().String(), d.Since, d.Until, d.Share(), d.UnseenWrites, d.Complete(), d.Worst(false), d.Worst(true),
		counts{
			len(data.Fights), len(data.Ended),
			len(data.RevertedEdits), len(data.LiveEdits), len(data.OpenConflicts), len(data.Orphans), len(data.Other),
		},
		data.Fights[:min(len(data.Fights), d.top)], o.link(d.home()),
	})
}

func encode[Message any](message Message) ([]byte, error) {
	var body bytes.Buffer
	err := reports.WriteJSON(&body, message)
	return body.Bytes(), err
}
