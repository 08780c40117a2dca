package explorer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// The rows that several pages list. page/rows.html has a template for each.

type findingRow struct {
	Href, Kind, When string
	// Standing is the one word for how much the finding matters now: its severity, "fixed" or "known".
	Standing string
	// Harm is what came of it.
	Harm             string
	Headline, Detail prose.Phrase
}

func findingRowOf(words say.Setting, f query.Finding) findingRow {
	row := findingRow{
		Href: link.Finding(f.FindingID), Kind: say.Kind(f), Standing: say.Standing(f).String(),
		When: words.Clock(f.At, time.TimeOnly), Headline: words.Gist(f),
	}
	if f.Old != f.New {
		row.Detail = say.Contrast(f.Old, f.New)
	}
	if f.State == model.StateUnknown {
		row.note(say.State(f.State, ""))
	}
	row.note(say.Caveat(f.Evidence), say.Acknowledgement(f.Acknowledged))
	return row
}

func (r *findingRow) note(notes ...prose.Phrase) {
	r.Detail = prose.Join(" · ", append([]prose.Phrase{r.Detail}, notes...)...)
}

func foldedRow(words say.Setting, f query.FoldedFinding) findingRow {
	row := findingRowOf(words, f.Finding)
	row.When, row.Harm = words.Clock(f.LastSeen, time.TimeOnly), say.Harms(f.Harms, true)
	if times := f.Count + f.CountBack; times > 1 {
		row.note(prose.Say("{} since {}", spell.Times(times), words.Clock(f.FirstSeen, time.TimeOnly)))
	}
	return row
}

func groupRow(words say.Setting, g query.FindingGroup) findingRow {
	row := foldedRow(words, g.FoldedFinding)
	if g.Fields > 1 {
		row.note(prose.Say("and {}", spell.Count(g.Fields-1, "more field")))
	}
	if g.Workload != nil {
		row.note(prose.Say("on {} of {}", spell.Count(g.Objects, "pod"), prose.Code(spell.Object(*g.Workload))))
	}
	return row
}

type writeRow struct {
	// Href is empty for a change that no logged write explains.
	Href, When, YAML string
	Action           prose.Phrase
	Changes          []prose.Phrase
	// Findings has the worst of each kind.
	Findings []findingRow
}

func writeRows(words say.Setting, entries []query.Entry) []writeRow {
	rows := make([]writeRow, len(entries))
	for i, entry := range entries {
		rows[i] = writeRow{
			When: words.Clock(entry.At, say.Milliseconds), Action: words.Action(entry), Changes: say.Changes(entry),
			YAML: objectAt(entry.Object, entry.At),
		}
		if entry.AuditID != "" {
			rows[i].Href = link.Write(entry.AuditID)
		}
		for _, f := range entry.Findings {
			if !slices.ContainsFunc(rows[i].Findings, func(shown findingRow) bool { return shown.Kind == say.Kind(f) }) {
				rows[i].Findings = append(rows[i].Findings, findingRowOf(words, f))
			}
		}
	}
	return rows
}

// diffSince is the address of what has changed in an object from a moment on.
func diffSince(object model.Object, since time.Time) string {
	params := link.ObjectParams(object)
	params.Set("base", instant(since))
	return link.To("object", params)
}

// momentsAround lead to an object just before and after a write, and to all that has changed since.
func momentsAround(object model.Object, at time.Time) []choice {
	return []choice{
		{Text: "YAML just before", Href: objectAt(object, at.Add(-time.Microsecond))},
		{Text: "YAML after it", Href: objectAt(object, at)},
		{Text: "Before it against now", Href: diffSince(object, at)},
	}
}

// objectAt is the address of an object's YAML at a moment.
func objectAt(object model.Object, at time.Time) string {
	params := link.ObjectParams(object)
	params.Set("at", instant(at))
	return link.To("object", params)
}

type changeRow struct {
	// Href shows the field's lane, and AuthorHref the write that By names.
	Href, Field, Path, AuthorHref string
	// Old and New are the values, or if Partial only their lines or entries that differ.
	Old, New []string
	Partial  bool
	By       prose.Phrase
}

// A table shows so many characters of one value, and so many of its parts.
const longestCell, mostParts = 2000, 40

func changeRowOf(object model.Object, path model.Path, before, after model.Value) changeRow {
	row := changeRow{
		Href:  link.Object(object, path.String()),
		Field: spell.Sanitize(say.ShortPath(path)), Path: spell.Sanitize(path.String()),
	}
	lost, added := spell.Difference(before, after)
	row.Partial = len(lost)+len(added) > 0
	cell := func(value model.Value, parts []string) []string {
		if !row.Partial && value != model.Absent {
			parts = []string{value.Brief(longestCell)}
		}
		if len(parts) > mostParts {
			parts = append(parts[:mostParts], "… and "+strconv.Itoa(len(parts)-mostParts)+" more")
		}
		for i, part := range parts {
			parts[i] = spell.Sanitize(say.Clip(part, longestCell))
		}
		return parts
	}
	row.Old, row.New = cell(before, lost), cell(after, added)
	return row
}

// objectName spells an object as the commands take it.
func objectName(object model.Object) string {
	name := spell.Object(object)
	if object.Namespace != "" {
		name += " -n " + object.Namespace
	}
	return spell.Sanitize(name)
}

// trail leads from the first page to a namespace.
func trail(cluster, namespace string) []choice {
	return slices.DeleteFunc([]choice{
		{Text: cluster, Href: link.Home(link.Scope{Cluster: cluster})},
		{Text: namespace, Href: link.Home(link.Scope{Cluster: cluster, Namespace: namespace})},
	}, func(step choice) bool { return step.Text == "" })
}

// trailTo leads on to an object, unless it only stands for a collection.
func trailTo(object model.Object) []choice {
	if object.Name == "" {
		return trail(object.Cluster, object.Namespace)
	}
	return append(trail(object.Cluster, object.Namespace), choice{Text: spell.Object(object), Href: link.Object(object)})
}

func objectChoices(objects []query.KnownObject) []choice {
	choices := make([]choice, len(objects))
	for i, object := range objects {
		choices[i] = choice{Text: objectName(object.Object), Href: link.Object(object.Object), Note: object.Cluster}
		if object.Deleted {
			choices[i].Note = strings.TrimSpace(object.Cluster + " deleted")
		}
	}
	return choices
}
