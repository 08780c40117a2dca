package reports

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// FindingGroups writes a line for each cause of findings.
func (t Terminal) FindingGroups(groups []query.FindingGroup) {
	if !t.fitted() {
		t.groupTable(groups)
		return
	}
	objectWidth := 0
	for _, g := range groups {
		if width := textWidth(t.subject(g)); width <= t.Width/4 {
			objectWidth = max(objectWidth, width)
		}
	}
	for _, g := range groups {
		lead := t.Paint(prose.StyleFaint, findingID(g.Finding)) + columnGap + t.standing(g.Finding) +
			padRight(t.Paint(prose.StyleCode, t.cut(t.subject(g), t.Width*2/5)), objectWidth)
		t.oneLine(lead, t.groupFacts(g))
	}
}

// findingID is as much of an id as the commands need.
func findingID(f query.Finding) string { return f.FindingID[:min(len(f.FindingID), 8)] }

// standing sets a severity in capitals, as the other lists do.
func (t Terminal) standing(f query.Finding) string {
	standing := say.Standing(f)
	if standing.String() == string(f.Severity) {
		return t.severityLead(f.Severity)
	}
	return padRight(t.paintPhrase(standing), severityWidth)
}

func (t Terminal) subject(g query.FindingGroup) string {
	return t.objectName(g.Subject())
}

// fact is a part of a line. When the line is too long, those with the highest number go first.
type fact struct {
	words prose.Phrase
	spare int
}

func (t Terminal) groupFacts(g query.FindingGroup) []fact {
	var deploy, values, over, spread, unsure, fellows string
	by, userSpare := t.userOrCandidates(g.Actor().User(), g.Candidates), 2
	if g.Deploy != nil && g.Deploy.Brief() != "" && g.Kind != model.KindMutation {
		deploy, userSpare = g.Deploy.Brief(), 5
	}
	switch {
	case g.Kind == model.KindMutation:
		by = cmp.Or(string(g.Webhook), "admission")
	case g.Username == "" && len(g.Candidates) == 0:
		by = cmp.Or(string(g.Manager), by)
	}
	if g.Old != g.New {
		from, to := spell.Contrast(g.Old, g.New, 2*narrowestColumn)
		values = from + " → " + to
	}
	if g.Kind == model.KindStuck {
		by = "deleted by " + t.userOrCandidates(g.Other().User(), nil)
	} else {
		by = "by " + by
	}
	if g.Kind == model.KindOverride {
		over = t.user(g.Other().User())
		if over == "" || "by "+over == by {
			over = string(g.OtherManager)
		}
		over = labelled("over ", over)
	}
	switch rounds := g.Count + g.CountBack; {
	case g.Workload != nil:
		spread = "on " + spell.Count(g.Objects, "pod")
	case g.Kind == model.KindLoop:
		spread = g.Row().Rate()
	case rounds > 2:
		spread = spell.Times(rounds)
	}
	if g.State == model.StateUnknown {
		unsure = say.State(g.State, "").String()
	}
	field := lastWords(g.Parsed)
	if g.Fields > 1 {
		field += fmt.Sprintf(" +%d", g.Fields-1)
	}
	if g.Kind == model.KindDeleted {
		field = g.Row().HowDeleted()
	}
	if g.OriginID != "" && g.Objects > 1 {
		fellows = "and " + spell.Count(g.Objects-1, "more object")
	}
	return []fact{
		{prose.Strong(joined(" ", say.Kind(g.Finding), t.cut(field, t.Width/4))), 0},
		{prose.Plain(fellows), 1},
		{prose.Alarm(say.Harms(g.Harms[:min(len(g.Harms), 1)], false)), 1},
		{prose.Caution(grade(g.Evidence)), 1},
		{prose.Plain(values), 4},
		{prose.Plain(deploy), 2},
		{prose.Plain(by), userSpare},
		{prose.Faint(over), 6},
		{prose.Faint(spread), 3},
		{prose.Caution(unsure), 3},
		{prose.Faint(spell.Local(g.At).Format("Jan 2 15:04")), 7},
	}
}

// oneLine writes the facts that fit after a lead, taking the least spare first.
func (t Terminal) oneLine(lead string, facts []fact) {
	room, shown := t.Width-textWidth(lead), make([]string, len(facts))
	for spare := range len(facts) {
		for i, f := range facts {
			text := f.words.String()
			// What matters most is cut to fit, and the rest is left out.
			isWorthCutting := spare <= 2 && room >= len(columnGap)+narrowestColumn
			isEssential := spare <= 1 && room > len(columnGap)+1
			if isWorthCutting || isEssential {
				text = t.cut(text, room-len(columnGap))
			}
			if width := textWidth(columnGap + text); f.spare == spare && text != "" && width <= room {
				shown[i], room = t.Paint(f.words.Style(), text), room-width
			}
		}
	}
	fmt.Fprintln(t, joined(columnGap, append([]string{lead}, shown...)...))
}

// lastWords is the end of a path, which with its object is enough to know it by: limits.memory, env[DB_HOST].
func lastWords(path model.Path) string {
	if path.Last() == ".value" && path.Parent().Parent().Last() == ".env" {
		path = path.Parent()
	}
	if elements := path.Elements(); len(elements) > 2 && !strings.HasPrefix(elements[len(elements)-2], "[") {
		path = model.PathOf(elements[len(elements)-2:])
	} else if len(elements) > 2 {
		path = model.PathOf(elements[len(elements)-1:])
	}
	return spell.Path(path)
}

func (t Terminal) groupTable(groups []query.FindingGroup) {
	table := grid{Columns: []gridColumn{
		{Title: "ID"}, {Title: "STATE"}, {Title: "SEVERITY", Style: severityStyle}, {Title: "KIND"}, {Title: "TIME"}, {Title: "OBJECT"},
		{Title: "ALSO", Optional: true}, {Title: "HARM", Optional: true}, {Title: "DEPLOY", Optional: true},
		{Title: "EVIDENCE", Optional: true}, {Title: "RULE", Optional: true}, {Title: "SUMMARY"},
	}}
	more := func(n int, thing string) string {
		if n < 2 {
			return ""
		}
		return spell.Count(n-1, "more "+thing)
	}
	for _, g := range groups {
		fellow := "object"
		if g.Workload != nil {
			fellow = "pod"
		}
		table.add(findingID(g.Finding), string(g.State), string(g.Severity), string(g.Kind),
			spell.Local(g.At).Format(milliLayout), t.subject(g),
			joined(", ", more(g.Count+g.CountBack, "time"), more(g.Fields, "field"), more(g.Objects, fellow)), say.Harms(g.Harms, true),
			deployName(g.Deploy), grade(g.Evidence), verdict(g.Finding),
			joined(" ", t.summary(g.Finding), labelled("It was ", t.candidatesOf(g.Finding))))
	}
	t.table(table)
}
