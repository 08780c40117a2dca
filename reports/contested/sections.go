package contested

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

func (d Report) title() prose.Phrase { return prose.Say("Contested fields: {}", d.headline()) }

// headline never reads as all clear unless the evidence is complete.
func (d Report) headline() prose.Phrase {
	if !d.HasLog() {
		return prose.Plain("No audit data for this period")
	}
	if d.NothingInScope {
		return prose.Plain("Fights cannot be seen: the evidence has none of the objects asked about")
	}
	fights, others := "No fights", len(d.data.groups())
	if n := len(d.data.Fights); n > 0 {
		fights = spell.Count(n, "fight")
	} else if d.NoBodies {
		return prose.Plain("Fights cannot be seen: the log does not show what any write changed")
	}
	headline := prose.Plain(fights)
	switch {
	case others > 0 && len(d.data.Fights) > 0:
		headline = prose.Say("{} and {}", fights, spell.Count(others, "other finding"))
	case others > 0:
		headline = prose.Say("{} but {}", fights, spell.Count(others, "other finding"))
	}
	switch {
	case len(d.Shortfalls) > 0 && len(d.data.Fights)+others == 0:
		return prose.Plain("Fights cannot be ruled out: the evidence is incomplete")
	case len(d.Shortfalls) > 0:
		return prose.Say("{}, from incomplete evidence", headline)
	case d.Share() < 1:
		return prose.Say("{}, from logs of {} of the period", headline, say.Percent(d.Share()))
	case !d.Complete() && len(d.data.Fights) == 0:
		return prose.Say("{}, from incomplete evidence", headline)
	}
	return headline
}

// tally is how many fights have one status.
type tally struct {
	Status status
	Count  int
}

// comparable reports whether there is a log of the period before.
func (d Report) comparable() bool { return d.data.Previous != nil && d.data.Previous.Share > 0 }

func (d Report) tallies() []tally {
	if !d.comparable() || !d.HasLog() {
		return nil
	}
	tallies := []tally{{Status: statusNew}, {Status: statusWorse}, {Status: statusOngoing}, {Status: statusResolved}}
	for _, f := range slices.Concat(d.data.Fights, d.data.Ended) {
		if at := slices.IndexFunc(tallies, func(t tally) bool { return t.Status == f.Status }); at >= 0 {
			tallies[at].Count++
		}
	}
	return tallies
}

// comparison warns if the period before is a poor yardstick.
func (d Report) comparison() prose.Phrase {
	switch previous := d.data.Previous; {
	case previous == nil || previous.Share == 1 || !d.HasLog():
		return nil
	case previous.Share == 0:
		return prose.Plain("There is no log of the period before to compare with.")
	default:
		return prose.Say("The log covers {} of the period before, so what looks new may not be.", say.Percent(previous.Share))
	}
}

func (d Report) opening() prose.Section {
	var counts []prose.Phrase
	for _, t := range d.tallies() {
		counts = append(counts, prose.Say("{} {}", t.Count, t.Status))
	}
	section := prose.Section{Paragraphs: []prose.Phrase{d.data.Scope(), prose.Join(" ", d.data.Coverage(), d.data.Gaps(), d.comparison())}}
	if len(counts) > 0 {
		section.Paragraphs = append(section.Paragraphs, prose.Say("Fights against the period before: {}.", prose.Join(", ", counts...)))
	}
	return section
}

func (d Report) outline() prose.Outline {
	quieted := prose.Section{Paragraphs: say.NonEmpty(d.data.Quieted())}
	sections := slices.Concat([]prose.Section{d.opening(), d.fights()}, d.lists(), []prose.Section{quieted})
	return prose.Outline{Title: d.title(), Sections: sections}
}

// status is empty where there is nothing to compare with.
func (d Report) status(s standing) status {
	if !d.comparable() {
		return ""
	}
	return s.Status
}

func elsewhere(s standing) prose.Phrase {
	if s.Objects < 2 {
		return nil
	}
	return prose.Say(" and {}", spell.Count(s.Objects-1, "more object"))
}

// lists are the sections after the fights.
func (d Report) lists() []prose.Section {
	sections := []prose.Section{
		{Title: "Fights that had no round", Items: itemsOf(d.data.Ended, d.ended)},
		{Title: "Hand edits that were reverted", Items: itemsOf(d.data.RevertedEdits, d.group)},
		{Title: "Hand edits that are still live", Items: itemsOf(d.data.LiveEdits, d.group)},
		{Title: "Open conflicts", Items: itemsOf(d.data.OpenConflicts, d.group)},
		{Title: "Habitual forcing", Items: itemsOf(d.data.Forcing, forcing)},
		{Title: "Orphaned fields", Items: itemsOf(d.data.Orphans, d.group)},
		{Title: "Other findings", Items: itemsOf(d.data.Other, d.group)},
	}
	for i := range sections {
		sections[i].Items = cut(sections[i].Items, (d.top+1)/2)
	}
	return slices.DeleteFunc(sections, prose.Section.Empty)
}

func itemsOf[T any](rows []T, word func(T) prose.Phrase) []prose.Item {
	items := make([]prose.Item, len(rows))
	for i, row := range rows {
		items[i].Text = word(row)
	}
	return items
}

func cut(items []prose.Item, limit int) []prose.Item {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit], prose.Item{Text: more(len(items) - limit)})
}

func more(n int) prose.Phrase {
	return prose.Say("{} more; raise {} to see them.", n, prose.Code("--top"))
}

func (d Report) ended(f fight) prose.Phrase {
	if f.Status == statusResolved {
		return prose.Say("{} {}{}, after {}. Id {}.",
			say.Tag("resolved"), d.data.Field(f.Example.Object, f.Parsed), elsewhere(f.standing), spell.Count(f.RoundsBefore, "round"), f.ID)
	}
	but := "the evidence does not show that it is resolved"
	if f.Status == statusQuiet {
		but = "nothing has removed its cause"
	}
	return prose.Say("{} {}{} was not seen again, but {}. Id {}.",
		say.Tag(string(f.Status)), d.data.Field(f.Example.Object, f.Parsed), elsewhere(f.standing), but, f.ID)
}

func (d Report) group(t findingGroup) prose.Phrase {
	f := t.Finding
	label := string(f.Severity)
	if d.status(t.standing) == statusNew {
		label = "new, " + label
	}
	if t.state == model.StateFixed {
		label += ", fixed"
	}
	text := prose.Say("{}.", d.data.Gist(f))
	switch {
	case f.Kind == model.KindDrift && f.New == model.Absent:
		text = prose.Say("{} removed {}. {}", say.Name(f.Actor()), d.data.Field(f.Object, f.Parsed), say.Forecast(f))
	case f.Kind == model.KindDrift:
		text = prose.Say("{} set {} to {}. {}",
			say.Name(f.Actor()), d.data.Field(f.Object, f.Parsed), say.ValueAmong(f.New, f.Old), say.Forecast(f))
	case f.Kind == model.KindLoop:
		text = prose.Say("{}, {}.", d.data.Gist(f), f.Row().Rate())
	case f.Old != f.New && (f.Kind == model.KindOverride || f.Kind == model.KindMutation || f.Kind == model.KindReset):
		text = prose.Say("{}: {}.", d.data.Gist(f), say.Contrast(f.Old, f.New))
	}
	var spread prose.Phrase
	switch {
	case t.Objects > 1:
		spread = prose.Say("Likewise on {}.", spell.Count(t.Objects-1, "more object"))
	case t.Count > 1:
		spread = prose.Say("It happened {}.", spell.Times(t.Count))
	}
	return prose.Join(" ", say.Tag(label), text, say.PartOf(f.Deploy), spread, say.Caveat(f.Evidence), say.Acknowledgement(f.Acknowledged))
}

func forcing(m query.Manager) prose.Phrase {
	return prose.Say("{} forced {} of {} applies, and overrode another writer {}.",
		say.Name(model.Actor{Manager: string(m.Manager)}), m.Forced, m.Applies, spell.Times(m.Overrides))
}
