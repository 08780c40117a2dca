package postmortem

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/chart"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

//go:embed page
var assets embed.FS

// largestPage keeps the page fit to be attached to a mail or a ticket.
const largestPage = 4_500_000

type postmortemPage struct {
	document.Frame
	Headline, Scope, Warning, Fix, Omissions prose.Phrase
	Chart                                    template.HTML
	Entries                                  []pageEntry
	Actors                                   []string
	Kinds                                    []string
	Zone                                     string
	Sections                                 []prose.Section
}

type pageEntry struct {
	Anchor, Time, Stamp string
	Terms               string
	Action              prose.Phrase
	Changes             []prose.Phrase
	Findings            []pageFinding
	Facts               []say.Fact
}

type pageFinding struct {
	Anchor, Kind string
	Severity     model.Severity
	Summary      prose.Phrase
}

// writeHTML shortens the timeline until the page is small enough.
func (p Report) writeHTML(w io.Writer) error {
	for {
		var page bytes.Buffer
		if err := p.writePage(&page); err != nil {
			return err
		}
		entries := p.data.Timeline
		if page.Len() <= largestPage || len(entries) == 0 {
			_, err := page.WriteTo(w)
			return err
		}
		p = p.shortened(len(entries) * largestPage / page.Len() * 4 / 5)
	}
}

// shortened keeps some of the timeline: first the entries that the chart marks, and of equals those nearest either end.
func (p Report) shortened(keep int) Report {
	entries := p.data.Timeline
	order, cost := make([]int, len(entries)), make([]int, len(entries))
	for i := range entries {
		order[i], cost[i] = i, len(entries)+min(i, len(entries)-1-i)
	}
	for _, field := range p.data.Lanes {
		for _, t := range chart.Touches(field, entries) {
			cost[t.Index] %= len(entries)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cost[a] - cost[b] })
	shorter := *p.data
	shorter.Timeline, shorter.Omitted.Timeline = nil, shorter.Omitted.Timeline+len(entries)-keep
	for _, i := range slices.Sorted(slices.Values(order[:keep])) {
		shorter.Timeline = append(shorter.Timeline, entries[i])
	}
	p.data = &shorter
	return p
}

func (p Report) writePage(w io.Writer) (err error) {
	style := chart.Style + document.Inline(assets, "postmortem.css")
	script := chart.Script + document.Inline(assets, "postmortem.js")
	page := postmortemPage{
		Frame:    document.NewFrame("Postmortem: "+p.Headline(), style, script),
		Headline: p.headline(), Scope: p.words.Scope(), Warning: p.words.Warning(), Omissions: p.omissions(), Sections: p.sections(),
		Zone: spell.Zone(p.Since),
	}
	switch told, _ := p.episodes(); {
	case len(told) != 1 || p.leadsWithDamage():
	case told[0].contest != nil:
		page.Fix = say.Advice(told[0].contest.Advice)
	default:
		page.Fix = say.Advice(told[0].finding.Advice)
	}
	p.addEntries(&page)
	var colours document.Palette
	if drawn := chart.New(p.chartContents()); drawn != nil {
		if page.Chart, err = drawn.HTML(); err != nil {
			return err
		}
		colours = drawn.Palette
	}
	return document.WritePage(w, assets, colours, page, "postmortem.html")
}

func (p Report) chartContents() chart.Contents {
	var effects []query.Effect
	for _, i := range p.damage.Incidents {
		effects = append(effects, slices.Concat(i.Fates()...)...)
	}
	return chart.Contents{
		Effects: effects, Terms: p.termsOfDamage,
		Words: p.words, Fields: p.data.Lanes, Entries: p.data.Timeline, Contests: p.data.Contests, Findings: p.data.Findings,
		Link: func(t chart.Touch) string {
			if len(t.OnField) > 0 {
				return "#" + findingAnchor(t.OnField[0])
			}
			return "#" + entryAnchor(t.Index)
		},
	}
}

// termsOfDamage find a workload's damage by what it befell, and by the writes that caused it.
func (p Report) termsOfDamage(workload model.Object, damage []query.Effect) string {
	all, causes := []string{terms(workload, nil)}, map[query.Text]bool{}
	for _, effect := range damage {
		all = append(all, terms(effect.Subject(), nil))
		if !effect.IsPod() {
			all = append(all, terms(effect.Object, nil))
		}
		causes[effect.AuditID] = effect.AuditID != ""
	}
	for _, entry := range p.data.Timeline {
		if causes[entry.AuditID] {
			all = append(all, terms(entry.Object, []model.Actor{entry.Actor()}, entry.Findings...))
		}
	}
	return union(all)
}

// termsOfDeploy find a deploy's heading by any of its writes.
func (p Report) termsOfDeploy(deploy event) string {
	var all []string
	for _, n := range deploy.writes {
		write := p.data.Timeline[n]
		all = append(all, terms(write.Object, []model.Actor{write.Actor()}))
	}
	return union(all)
}

// union joins lists of terms, and keeps each term once.
func union(lists []string) string {
	all := strings.Split(strings.Join(lists, "\n"), "\n")
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "\n")
}

func entryAnchor(index int) string { return "w" + strconv.Itoa(index+1) }

func (p Report) pageEntryAt(at time.Time, anchor string, action prose.Phrase) pageEntry {
	return pageEntry{Anchor: anchor, Time: p.words.Clock(at, say.Milliseconds), Stamp: at.UTC().Format(time.RFC3339Nano), Action: action}
}

// addEntries adds the timeline, and the choices by which it can be filtered.
func (p Report) addEntries(page *postmortemPage) {
	actors, kinds := map[string]bool{}, map[string]bool{}
	add := func(e event, i int) {
		entry := p.data.Timeline[i]
		if e.deploy != nil {
			entry.Deploy = nil
		}
		shown := p.pageEntryAt(entry.At, entryAnchor(i), p.words.Action(entry))
		shown.Terms = terms(entry.Object, []model.Actor{entry.Actor()}, entry.Findings...)
		shown.Changes, shown.Facts = say.Changes(entry), say.Facts(entry)
		actors[say.Who(entry.Actor()).String()] = true
		for _, f := range entry.Findings {
			summary := p.words.Summary(apartFromDeploy(f))
			shown.Findings = append(shown.Findings, pageFinding{findingAnchor(f), say.Kind(f), f.Severity, summary})
			kinds[string(f.Kind)], kinds[say.Kind(f)] = true, true
		}
		page.Entries = append(page.Entries, shown)
	}
	for n, e := range p.events() {
		if e.turn != nil {
			turn := p.pageEntryAt(e.at, "e"+strconv.Itoa(n+1), e.turn.Text)
			turn.Terms = p.termsOfDamage(e.turn.Damage[0].Subject(), e.turn.Damage)
			page.Entries = append(page.Entries, turn)
		}
		if e.deploy != nil {
			heading := p.pageEntryAt(e.at, "e"+strconv.Itoa(n+1), p.ran(e))
			heading.Terms, heading.Changes = p.termsOfDeploy(e), say.NonEmpty(p.alsoMade(e))
			page.Entries = append(page.Entries, heading)
		}
		for _, i := range e.writes {
			if !p.isBare(e, i) {
				add(e, i)
			}
		}
	}
	page.Actors, page.Kinds = slices.Sorted(maps.Keys(actors)), slices.Sorted(maps.Keys(kinds))
}

// terms are what postmortem.js finds an item by. What users type is in lower case.
func terms(object model.Object, actors []model.Actor, findings ...query.Finding) string {
	var all []string
	typed := func(term string) {
		all = append(all, strings.ToLower(spell.Sanitize(say.Clip(term, say.LongestSentence))))
	}
	typed("namespace:" + object.Namespace)
	typed("cluster:" + object.Cluster)
	for _, typeName := range spell.TypeNames(object) {
		typed("object:" + typeName + "/" + object.Name)
	}
	for _, actor := range actors {
		all = append(all, "actor:"+say.Who(actor).String())
	}
	for _, f := range findings {
		all = append(all, "kind:"+string(f.Kind), "kind:"+say.Kind(f))
	}
	return union(all)
}
