package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Managers writes the field managers: on a terminal an entry for each, else a row.
func (t Terminal) Managers(managers []query.Manager) {
	if !t.fitted() {
		t.managerTable(managers)
		return
	}
	for i, m := range managers {
		if i > 0 {
			fmt.Fprintln(t)
		}
		counted := func(n int, style prose.Style, text string) prose.Phrase {
			if n == 0 {
				return nil
			}
			return prose.Styled(style, text)
		}
		t.phrases("", prose.Code(cmp.Or(string(m.Manager), "(unknown manager)")),
			prose.Plain(spell.Count(m.Writes, "edit")+" to "+spell.Count(m.Objects, "object")),
			counted(m.Applies, prose.StylePlain, fmt.Sprintf("forced %d of %d applies", m.Forced, m.Applies)),
			counted(m.Overrides, prose.StyleCaution, "overrode "+spell.Times(m.Overrides)),
			counted(m.Conflicts, prose.StylePlain, spell.Count(m.Conflicts, "conflict")))
		users := make([]string, len(m.Users))
		for u, user := range m.Users {
			users[u] = t.user(user)
		}
		t.phrases(t.Paint(prose.StyleFaint, "  users  "), prose.Plain(t.someOf(users, 5)))
		t.phrases(t.Paint(prose.StyleFaint, "  using  "), prose.Plain(strings.Join(m.Methods, ", ")), prose.Faint(t.someOf(m.Agents, 3)))
	}
}

func (t Terminal) managerTable(managers []query.Manager) {
	table := grid{Columns: []gridColumn{
		{Title: "MANAGER"}, {Title: "EDITS"}, {Title: "OBJECTS"}, {Title: "APPLIES"}, {Title: "FORCED"}, {Title: "OVERRIDES"},
		{Title: "CONFLICTS"}, {Title: "SEEN", Wide: true}, {Title: "METHODS"}, {Title: "AGENTS"}, {Title: "USERS"},
	}}
	for _, m := range managers {
		table.add(string(m.Manager), strconv.Itoa(m.Writes), strconv.Itoa(m.Objects), strconv.Itoa(m.Applies), strconv.Itoa(m.Forced),
			strconv.Itoa(m.Overrides), strconv.Itoa(m.Conflicts), spell.Span(m.FirstSeen, m.LastSeen),
			strings.Join(m.Methods, ","), strings.Join(m.Agents, ","), strings.Join(m.Users, ","))
	}
	t.table(table)
}

// Coverage writes the periods that the logs cover, a table of resources, and how to learn more.
func (t Terminal) Coverage(logs []query.LogPeriod, resources []query.ResourceCoverage) {
	for _, log := range logs {
		name := "Audit log"
		if t.Clusters {
			name += labelled(" of ", log.Cluster)
		}
		t.Paragraph("", prose.StyleStrong, name+": "+spell.Span(log.FirstEvent, log.LastEvent))
		for _, silence := range log.Silences {
			t.Paragraph(columnGap, prose.StyleCaution, "no events from "+spell.Span(silence.After, silence.Before))
		}
	}
	if len(resources) == 0 {
		return
	}
	if len(logs) > 0 {
		fmt.Fprintln(t)
	}
	t.coverageTable(resources)

	var advice []query.Text
	concerned := map[query.Text][]string{}
	for _, r := range resources {
		if r.Advice != "" && concerned[r.Advice] == nil {
			advice = append(advice, r.Advice)
		}
		if !slices.Contains(concerned[r.Advice], r.Resource) {
			concerned[r.Advice] = append(concerned[r.Advice], r.Resource)
		}
	}
	for _, text := range advice {
		fmt.Fprintln(t)
		t.Paragraph("", prose.StyleStrong, t.someOf(concerned[text], 6)+":")
		t.Paragraph(columnGap, prose.StylePlain, string(text))
	}
}

func (t Terminal) coverageTable(resources []query.ResourceCoverage) {
	table := grid{Columns: []gridColumn{
		{Title: "CLUSTER", Optional: true}, {Title: "RESOURCE"}, {Title: "GROUP", Wide: true}, {Title: "OBJECTS"}, {Title: "ACCEPTED"},
		{Title: "LEVELS", Optional: true}, {Title: "BODIES"}, {Title: "RESULTS"}, {Title: "SNAPSHOTS", Optional: true},
		{Title: "GAPS", Optional: true}, {Title: "REPLAYS", Optional: true}, {Title: "PERIOD", Wide: t.fitted()},
	}}
	for _, r := range resources {
		cluster, replays := "", ""
		if t.Clusters {
			cluster = r.Cluster
		}
		if r.ReplaysChecked > 0 {
			replays = fmt.Sprintf("%d/%d", r.ReplaysAgreed, r.ReplaysChecked)
		}
		table.add(cluster, r.Resource, r.Group, strconv.Itoa(r.Objects), strconv.Itoa(r.Writes), strings.Join(r.Levels, ", "),
			share(r.WithBody, r.Writes), share(r.WithResponse, r.Writes), unlessZero(r.Snapshots), unlessZero(r.Gaps), replays,
			spell.Span(r.FirstSeen, r.LastSeen))
	}
	t.table(table)
}

// share rounds down, so that 100% means all, and gives 0% only for none.
func share(part, whole int) string {
	switch {
	case whole == 0:
		return "-"
	case part > 0 && part*100 < whole:
		return "<1%"
	}
	return strconv.Itoa(part*100/whole) + "%"
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
