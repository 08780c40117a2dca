package postmortem

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// episode is the worst that happened to one field: a contest, or else a finding.
type episode struct {
	field   query.FieldKey
	contest *query.Contest
	finding query.FoldedFinding
}

// isAlike reports whether two episodes are what one write did to two fields, or one webhook to the same field of two pods.
func (e episode) isAlike(other episode) bool {
	a, b := e.finding, other.finding
	isSameWrite := a.Object == b.Object && a.At.Equal(b.At)
	isSameAdmission := a.IsPod() && b.IsPod() && a.Webhook != "" && a.Webhook == b.Webhook && a.Path == b.Path
	return e.contest == nil && other.contest == nil && a.Kind == b.Kind && (isSameWrite || isSameAdmission)
}

// episodes are the few that the story tells. untold counts the other fields that have findings.
func (p Report) episodes() (told []episode, untold int) {
	const mostTold = 3
	seen := map[query.FieldKey]bool{}
	inIncidents := 0
	for _, f := range p.oneOfEachCause() {
		if !seen[f.Field()] && p.isInIncident(f.Finding) {
			seen[f.Field()] = true
			inIncidents++
		}
	}
	add := func(e episode) {
		if !seen[e.field] && len(told) < mostTold && !slices.ContainsFunc(told, e.isAlike) {
			told = append(told, e)
		}
		seen[e.field] = true
	}
	for i, contest := range p.data.Contests {
		add(episode{field: contest.Field(), contest: &p.data.Contests[i]})
	}
	for _, finding := range p.oneOfEachCause() {
		// The override that caused a drift tells more, and its outlook tells of the drift.
		cause := slices.IndexFunc(p.data.Findings, func(f query.FoldedFinding) bool {
			return finding.Kind == model.KindDrift && f.Kind == model.KindOverride && f.Field() == finding.Field()
		})
		if cause >= 0 {
			finding = p.data.Findings[cause]
		}
		add(episode{field: finding.Field(), finding: finding})
	}
	if p.data.Omitted.Lanes > 0 {
		return told, mostLanes + p.data.Omitted.Lanes - len(told) - inIncidents
	}
	return told, len(seen) - len(told) - inIncidents
}

// isInIncident reports whether the story of some damage tells all of a finding. A fight has a story of its own.
func (p Report) isInIncident(f query.Finding) bool {
	return slices.ContainsFunc(p.damage.Incidents, func(i damage.Incident) bool { return i.TellsOf(f) }) &&
		!slices.ContainsFunc(p.data.Contests, func(c query.Contest) bool { return c.Field() == f.Field() })
}

// Headline is the postmortem in one line.
func (p Report) Headline() string { return p.headline().String() }

// Story is what happened, in a paragraph for each of the fields that matter most.
func (p Report) Story() []string {
	paragraphs := []string{}
	for _, item := range p.story() {
		paragraphs = append(paragraphs, prose.Join(" ", append([]prose.Phrase{item.Text}, item.Details...)...).String())
	}
	return paragraphs
}

func (p Report) headline() prose.Phrase {
	told, untold := p.episodes()
	switch {
	case p.leadsWithDamage():
		return p.damage.Incidents[0].Headline()
	case len(told) == 0 && !p.HasLog():
		return prose.Plain("No audit data for this period")
	case len(told) == 0 && !p.Complete():
		return prose.Plain("No lost write found, but the evidence is incomplete")
	case len(told) == 0:
		return prose.Plain("No write was lost")
	}
	fights := len(p.data.Contests) + p.data.Omitted.Contests
	elsewhere := slices.ContainsFunc(p.oneOfEachCause(), func(f query.FoldedFinding) bool { return f.Object != told[0].field.Object })
	switch fields := p.countFields(len(told)+untold, ""); {
	case fights > 1 && elsewhere:
		return prose.Say("Findings on {}, {} of them fought over", fields, fights)
	case fights == 0 && elsewhere && p.undoneFields() == len(told)+untold:
		return prose.Say("Changes to {} were undone", fields)
	case fights == 0 && elsewhere:
		return prose.Say("Findings on {}", fields)
	case fights == 0 && len(p.fellowsOf(told[0].finding)) > 0:
		return prose.Say("{}; the same befell {}",
			p.words.Gist(told[0].finding.Finding), spell.Count(len(p.fellowsOf(told[0].finding)), "other object"))
	case fights == 0:
		return p.words.Gist(told[0].finding.Finding)
	}
	var names []prose.Phrase
	for _, side := range p.sidesOf(*told[0].contest) {
		names = append(names, say.Name(side.Actor()))
	}
	if len(names) == 1 {
		return prose.Say("{} kept dropping and restoring {}", names[0], p.words.Field(told[0].contest.Object, told[0].contest.Parsed))
	}
	return prose.Say("{} fought over {}", prose.List(say.Abridged(names, 3)...), p.words.Field(told[0].contest.Object, told[0].contest.Parsed))
}

// leadsWithDamage holds whenever there is any, but for a mere scale-down beside a fight.
func (p Report) leadsWithDamage() bool {
	return p.damage.HasSymptoms() || len(p.damage.Incidents) > 0 && len(p.data.Contests) == 0
}

func (p Report) undoneFields() int {
	undone := map[query.FieldKey]bool{}
	for _, f := range p.data.Findings {
		if f.Reverts {
			undone[f.Field()] = true
		}
	}
	return len(undone)
}

// story tells the gravest incident, the contests, and then the other episodes in the order in which they happened.
func (p Report) story() (story []prose.Item) {
	add := func(paragraph prose.Phrase) { story = append(story, prose.Item{Text: paragraph}) }
	if p.leadsWithDamage() {
		story = p.damage.Incidents[0].Story()
	}
	told, untold := p.episodes()
	slices.SortStableFunc(told, func(a, b episode) int { return a.finding.At.Compare(b.finding.At) })
	for _, e := range told {
		if e.contest != nil {
			add(p.tellContest(*e.contest))
		} else {
			add(p.tellFinding(e.finding))
		}
	}
	if untold > 0 {
		add(p.rest(told, untold))
	}
	if len(story) == 0 && len(p.data.Findings) == 0 && p.HasLog() {
		add(prose.Plain("As far as the log shows, nothing was overridden, refused, mutated or dropped, routine aside."))
	}
	return story
}

// rest points to the fields that the story does not tell of, and says how many of them the list has room for.
func (p Report) rest(told []episode, untold int) prose.Phrase {
	listed := map[query.FieldKey]bool{}
	for _, f := range p.oneOfEachCause() {
		if !p.isInIncident(f.Finding) {
			listed[f.Field()] = true
		}
	}
	for _, e := range told {
		delete(listed, e.field)
	}
	if len(listed) < untold {
		return prose.Say("There are findings on {}, of which {} are listed below.", p.countFields(untold, "more "), len(listed))
	}
	return prose.Say("There are findings on {}, listed below.", p.countFields(untold, "more "))
}

// sidesOf puts first the side that reverted first.
func (p Report) sidesOf(contest query.Contest) []query.Side {
	sides := slices.Clone(contest.Sides)
	for _, f := range p.data.Findings {
		at := slices.IndexFunc(sides, func(side query.Side) bool { return side.Actor() == f.Actor() })
		if f.Field() == contest.Field() && f.Reverts && at >= 0 {
			sides[0], sides[at] = sides[at], sides[0]
			break
		}
	}
	return sides
}

func (p Report) tellContest(contest query.Contest) prose.Phrase {
	sides := p.sidesOf(contest)
	deeds := p.deeds(contest, sides)
	if len(sides) > 2 {
		busiest := contest.Sides[0]
		deeds = prose.Say("{} writers put a value of {} back {}, most often {}",
			len(sides), p.words.Field(contest.Object, contest.Parsed), say.Times(contest.Rounds), say.Who(busiest.Actor()))
	}
	return prose.Join(" ",
		prose.Say("From {} to {}, {}.", p.words.Clock(contest.FirstSeen, time.TimeOnly), p.words.Moment(contest.LastSeen), deeds),
		p.tenure(contest, sides[0]), p.ending(contest.Field()), p.outlook(contest.Field()),
		say.Caveat(contest.Evidence), say.Acknowledgement(contest.Acknowledged))
}

func (p Report) deeds(contest query.Contest, sides []query.Side) prose.Phrase {
	var deeds []prose.Phrase
	for i, side := range sides {
		subject := prose.Plain("it")
		if i == 0 {
			subject = p.words.Field(contest.Object, contest.Parsed)
		}
		values := say.AnyOf(side.Values, contest.Values()...)
		switch onlyRemoves := slices.Equal(side.Values, []model.Value{model.Absent}); {
		case query.IsComeback(sides):
			deeds = append(deeds, prose.Say("{} dropped {} and brought it back {}", say.Who(side.Actor()), subject, say.Times(side.Rounds)))
		case side.Rounds == 0 && onlyRemoves:
			deeds = append(deeds, prose.Say("{} had removed {}", say.Who(side.Actor()), subject))
		case side.Rounds == 0:
			deeds = append(deeds, prose.Say("{} had set {} to {}", say.Who(side.Actor()), subject, values))
		case onlyRemoves:
			deeds = append(deeds, prose.Say("{} removed {} {}", say.Who(side.Actor()), subject, say.Times(side.Rounds)))
		default:
			deeds = append(deeds, prose.Say("{} set {} back to {} {}", say.Who(side.Actor()), subject, values, say.Times(side.Rounds)))
		}
	}
	return prose.Join("; ", deeds...)
}

func (p Report) spansOf(field query.FieldKey) []query.LaneSpan {
	if at := slices.IndexFunc(p.data.Lanes, func(lane query.Lane) bool { return lane.FieldKey == field }); at >= 0 {
		return p.data.Lanes[at].Spans
	}
	return nil
}

// tenure says for how much of a contest one side had its way, if every span of it was seen.
func (p Report) tenure(contest query.Contest, side query.Side) prose.Phrase {
	whole := spell.Duration(contest.LastSeen.Sub(contest.FirstSeen))
	var held time.Duration
	for _, span := range p.spansOf(contest.Field()) {
		if span.Skipped > 0 || span.Evidence == model.Inferred {
			held = 0
			break
		}
		if span.Actor() == side.Actor() && span.To != nil && !span.From.Before(contest.FirstSeen) && !span.To.After(contest.LastSeen) {
			held += span.To.Sub(span.From)
		}
	}
	if held <= 0 || spell.Duration(held) == whole || p.Share() < 1 || len(contest.Sides) != 2 || len(side.Values) > 1 {
		return prose.Say("The fight ran for {}.", whole)
	}
	return prose.Say("For {} of those {} it was {}.", spell.Duration(held), whole, say.AnyOf(side.Values, contest.Values()...))
}

// ending says where a field stood when the period ended.
func (p Report) ending(field query.FieldKey) prose.Phrase {
	spans := p.spansOf(field)
	if len(spans) == 0 {
		return nil
	}
	last := spans[len(spans)-1]
	since := p.words.Clock(last.From, time.TimeOnly)
	switch {
	case last.To != nil && !last.To.After(p.Until):
		return prose.Say("The object was deleted at {}.", p.words.Clock(*last.To, time.TimeOnly))
	case last.Evidence == model.Inferred || p.Share() < 1:
		return prose.Say("It was last known to be {}, as of {}.", say.Value(last.Value), since)
	case p.Until.Sub(last.From) < time.Second:
		return prose.Say("It was {} when the period ended.", say.Value(last.Value))
	}
	return prose.Say("It was {} from {} to the end of the period, {} later.",
		say.Value(last.Value), since, spell.Duration(p.Until.Sub(last.From)))
}

// outlook says what the next apply will do to a field that has drifted.
func (p Report) outlook(field query.FieldKey) prose.Phrase {
	for _, f := range p.data.Findings {
		if f.Kind == model.KindDrift && f.Field() == field {
			return say.Forecast(f.Finding)
		}
	}
	return nil
}

func (p Report) tellFinding(f query.FoldedFinding) prose.Phrase {
	when := "At"
	switch {
	case f.Kind == model.KindDrift:
		when = "Since"
	case f.Evidence == model.Inferred:
		when = "By"
	}
	told := prose.Join(" ", prose.Say("{} {}:", when, p.words.Moment(f.At)), p.words.Summary(f.Finding), p.repeats(f), p.tellFellows(f))
	if f.Kind == model.KindOverride || f.Kind == model.KindReset {
		return prose.Join(" ", told, p.ending(f.Field()), p.outlook(f.Field()))
	}
	return told
}

func (p Report) repeats(f query.FoldedFinding) prose.Phrase {
	if f.Count < 2 {
		return nil
	}
	return prose.Say("That happened {} in {}.", spell.Times(f.Count), spell.Duration(f.LastSeen.Sub(f.FirstSeen)))
}
