package reports

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// commentSize leaves room, within GitHub's 65,536 characters, for the markup and for what a pipeline adds.
const commentSize = 30_000

// Markdown fits a comment on a pull request. It leads with what a reviewer must not miss.
func (c Check) Markdown() string {
	objects, room := c.notable(false), commentSize
	alarming := slices.DeleteFunc(slices.Clone(objects), func(o query.Checked) bool { return !isAlarming(o) })
	closing := []prose.Phrase{prose.Plain(c.Basis())}
	if folded := c.bookkeeping(); folded != nil {
		closing = slices.Insert(closing, 0, folded)
	}
	return prose.Outline{Title: prose.Plain("fieldtrail check"), Sections: []prose.Section{
		{Paragraphs: []prose.Phrase{prose.Strong(c.tally())}},
		{Title: "Deleted, refused or undone", Items: commentItems(alarming, &room)},
		{Title: "Changes", Items: commentItems(slices.DeleteFunc(objects, isAlarming), &room)},
		{Paragraphs: closing},
	}}.Markdown()
}

func isAlarming(o query.Checked) bool { return o.Severity() != "" || o.Result == model.VerdictDeleted }

// commentItems lists objects for as long as there is room, and takes what they use of it.
func commentItems(objects []query.Checked, room *int) (items []prose.Item) {
	for i, o := range objects {
		if *room < 0 {
			return append(items, prose.Item{Text: prose.Say("and {}", spell.Count(len(objects)-i, "more object"))})
		}
		item := prose.Item{Text: prose.Join(" ", prose.Code(Terminal{}.objectName(o.Object)), prose.Strong(string(o.Result)),
			prose.Plain(inferred(o)), prose.Code(o.Source))}
		*room -= len(item.Text.String())
		lines := checkLines(o, false)
		for j, line := range lines {
			*room -= len(line.text.String())
			if *room < 0 {
				item.Details = append(item.Details, prose.Say("and {} more", len(lines)-j))
				break
			}
			item.Details = append(item.Details, prose.Join(" ", prose.Strong(string(line.severity)), line.text))
		}
		items = append(items, item)
	}
	return items
}
