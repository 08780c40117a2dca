package postmortem

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// sections is the postmortem in every format. One without words, such as the chart, shows only in HTML.
func (p Report) sections() []prose.Section {
	return []prose.Section{
		{Layout: "header", Paragraphs: say.NonEmpty(p.words.Scope(), p.words.Warning())},
		{Layout: "story", Title: "What happened", Items: p.story()},
		{Layout: "chart"},
		p.otherIncidents(),
		p.otherFindings(),
		p.leads(),
		p.timeline(),
		p.advice(),
		p.limits(),
	}
}

// otherIncidents has a paragraph for each incident that the story does not open with.
func (p Report) otherIncidents() prose.Section {
	section, others := prose.Section{Title: "Damage"}, p.damage.Incidents
	if p.leadsWithDamage() {
		section.Title, others = "Other damage", others[1:]
	}
	for _, i := range others {
		section.Items = append(section.Items, i.Paragraph())
	}
	return section
}

// leads lists the writes to look at for trouble of which no symptom is logged.
func (p Report) leads() prose.Section {
	section := prose.Section{Title: "Suspects"}
	if leads := p.damage.Leads(); len(leads.Text) > 0 {
		section.Items = []prose.Item{leads}
	}
	return section
}

// otherFindings lists everything, if the story had no room for it all.
func (p Report) otherFindings() prose.Section {
	section := prose.Section{Title: "All findings"}
	if _, untold := p.episodes(); untold == 0 {
		return section
	}
	for _, f := range p.data.Findings {
		section.Items = append(section.Items, prose.Item{
			Text: prose.Join(" ", say.Tag(string(f.Severity)), p.words.Gist(f.Finding).Then(prose.Plain(".")),
				p.repeats(f), say.Caveat(f.Evidence), say.Acknowledgement(f.Acknowledged)),
			Anchor: p.anchorOf(f.Finding),
			Terms:  terms(f.Object, []model.Actor{f.Actor(), f.Other()}, f.Finding),
		})
	}
	return section
}

func findingAnchor(f query.Finding) string { return "f-" + f.FindingID }

// anchorOf is empty if the timeline has no room for the finding.
func (p Report) anchorOf(f query.Finding) string {
	for _, entry := range p.data.Timeline {
		if slices.ContainsFunc(entry.Findings, func(shown query.Finding) bool { return shown.FindingID == f.FindingID }) {
			return findingAnchor(f)
		}
	}
	return ""
}

// advice gives each piece once, that of a field's worst finding, with the fields that it is for.
func (p Report) advice() prose.Section {
	const mostAdvice = 12
	list := adviceList{subjects: map[query.Text][]prose.Phrase{}}
	advised := map[query.FieldKey]bool{}
	add := func(field query.FieldKey, path model.Path, text query.Text) {
		if text != "" && !advised[field] {
			advised[field] = true
			list.add(text, p.words.Field(field.Object, path))
		}
	}
	for _, contest := range p.data.Contests {
		if contest.State != model.StateFixed {
			add(contest.Field(), contest.Parsed, contest.Advice)
		}
	}
	for _, finding := range p.data.Findings {
		if finding.State != model.StateFixed {
			add(finding.Field(), finding.Parsed, finding.Advice)
		}
	}
	phrases := list.phrases()
	if len(phrases) > mostAdvice {
		phrases = append(phrases[:mostAdvice], prose.Say("{} has advice for the rest.", prose.Code(say.Command("findings"))))
	}
	return prose.Section{Title: "What to do", Items: prose.Items(phrases)}
}

// adviceList gathers the subjects that share a piece of advice.
type adviceList struct {
	texts    []query.Text
	subjects map[query.Text][]prose.Phrase
}

func (l *adviceList) add(text query.Text, subject prose.Phrase) {
	if l.subjects[text] == nil {
		l.texts = append(l.texts, text)
	}
	l.subjects[text] = append(l.subjects[text], subject)
}

func (l *adviceList) phrases() (phrases []prose.Phrase) {
	for _, text := range l.texts {
		phrases = append(phrases, prose.Say("For {}: {}", prose.List(say.Abridged(l.subjects[text], 3)...), say.Advice(text)))
	}
	return phrases
}

func (p Report) limits() prose.Section {
	wanting := adviceList{subjects: map[query.Text][]prose.Phrase{}}
	for _, resource := range p.words.Incomplete {
		wanting.add(resource.Advice, p.words.Subject(model.Object{Cluster: resource.Cluster, Resource: resource.Resource}))
	}
	notes := append([]prose.Phrase{prose.Join(" ", p.words.Coverage(), p.words.Gaps())}, wanting.phrases()...)
	if slices.ContainsFunc(p.data.Timeline, func(e query.Entry) bool { return e.Evidence != model.Observed }) {
		notes = append(notes, prose.Plain("What is marked as replayed was computed from requests with the API server's merge logic. "+
			"What is marked as inferred was narrowed down from metadata, times and snapshots."))
	}
	notes = append(notes, p.omissions(), p.words.Quieted(),
		prose.Plain("A username tells whose credentials a request carried, not who was at the keyboard or why. Clients choose their own manager names."))
	return prose.Section{Title: "What the evidence cannot show", Items: prose.Items(say.NonEmpty(notes...))}
}

// omissions says what the document has no room for.
func (p Report) omissions() prose.Phrase {
	var parts []prose.Phrase
	add := func(n int, noun, from string) {
		if n > 0 {
			parts = append(parts, prose.Say("{} {}", spell.Count(n, noun), from))
		}
	}
	add(p.data.Omitted.Incidents, "incident", "from the damage")
	add(p.data.Omitted.Lanes, "field", "from the chart")
	skipped := 0
	for _, field := range p.data.Lanes {
		for _, span := range field.Spans {
			skipped += span.Skipped
		}
	}
	add(skipped, "change", "from the middle of lanes")
	add(p.data.Omitted.Findings, "finding", "from the list")
	add(p.data.Omitted.Timeline, "write", "from the timeline")
	if len(parts) == 0 {
		return nil
	}
	return prose.Say("Left out to keep this readable: {}. Name a namespace, an object or a shorter period to see them.", prose.List(parts...))
}
