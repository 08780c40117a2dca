package postmortem

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/prose"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// mostSuspects is how many changes of one write a sentence has room for.
const mostSuspects = 3

// predicates say what befell one object, and several.
var predicates = map[model.Effect][2]string{
	model.EffectNoEndpoints:   {"had no endpoints", "had no endpoints"},
	model.EffectUnavailable:   {"was unavailable", "were unavailable"},
	model.EffectOOMKilled:     {"was OOMKilled", "were OOMKilled"},
	model.EffectCrashLoop:     {"kept crashing", "kept crashing"},
	model.EffectImagePull:     {"could not pull its image", "could not pull their image"},
	model.EffectUnschedulable: {"could not be scheduled", "could not be scheduled"},
	model.EffectPodDeleted:    {"was deleted", "were deleted"},
}

// befell words damage of one effect: "2 pods of deploy/web were OOMKilled".
func (p Report) befell(damage []query.Effect) prose.Phrase {
	var hit, owners []model.Object
	for _, d := range damage {
		owner := d.Object
		if d.Resource == "pods" {
			owner = workloadOf(d)
		}
		if !slices.Contains(hit, d.Object) {
			hit = append(hit, d.Object)
		}
		if !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	var names []prose.Phrase
	for _, owner := range owners {
		names = append(names, p.words.Subject(owner))
	}
	subject := prose.List(say.Abridged(names, 3)...)
	if hit[0] != owners[0] {
		subject = prose.Say("{} of {}", spell.Count(len(hit), "pod"), subject)
	}
	return prose.Say("{} {}", subject, predicates[effectOf(damage[0])][min(len(hit), 2)-1])
}

// fates are an incident's damage by effect, gravest first, without what another effect implies.
func (i incident) fates() (fates [][]query.Effect) {
	for _, effect := range gravestFirst {
		implied := effect == model.EffectUnavailable && i.has(model.EffectNoEndpoints) || effect == model.EffectCrashLoop && i.has(model.EffectOOMKilled)
		if i.has(effect) && !implied {
			fates = append(fates, i.of(effect))
		}
	}
	return fates
}

func (p Report) moment(at time.Time) string {
	return p.words.Clock(at, time.TimeOnly) + " " + spell.Zone(at)
}

func (p Report) incidentHeadline(i incident) prose.Phrase {
	harm := p.befell(i.gravest())
	if f := i.finding(); f != nil {
		return prose.Say("{} after {}", harm, p.words.Gist(*f))
	}
	if i.cause == nil {
		return prose.Say("{}, and no logged write explains it", harm)
	}
	subject := p.words.Subject(i.cause.Object)
	if suspects := i.suspects(*i.cause); len(suspects) == 1 {
		subject = p.words.Field(i.cause.Object, suspects[0].Parsed)
	}
	return prose.Say("{} after {} {} {}", harm, say.Name(i.cause.Actor()), deed(*i.cause), subject)
}

func deed(write query.Entry) string {
	switch {
	case write.Created:
		return "created"
	case write.Deleted:
		return "deleted"
	}
	return "changed"
}

// tellIncident has a paragraph each for the damage, the cause, the recovery and what is still to fear.
func (p Report) tellIncident(i incident) []prose.Phrase {
	return say.NonEmpty(p.tellDamage(i), p.tellCause(i), prose.Join(" ", p.tellRecovery(i), p.tellRisk(i)))
}

func (p Report) tellDamage(i incident) prose.Phrase {
	fates := i.fates()
	from, to, ended := extent(fates[0], p.Until)
	end := "the period ends"
	for _, log := range p.Logs {
		if !ended && log.Cluster == fates[0][0].Cluster && !log.Log.LastEvent.IsZero() && !log.Log.LastEvent.After(to) {
			to, end = log.Log.LastEvent, "the log ends"
		}
	}
	what, lasting := p.befell(fates[0]), "for"
	if times := repeatsOf(fates[0]); times > 1 {
		what, lasting = prose.Say("{} {}", what, spelt(times)), "in"
	}
	var told prose.Phrase
	switch duration := spell.Duration(to.Sub(from)); {
	case effectOf(fates[0][0]) == model.EffectPodDeleted:
		told = prose.Say("At {}, {}.", p.moment(from), p.befell(fates[0]))
	case ended:
		told = prose.Say("From {}, {} {} {}.", p.moment(from), what, lasting, duration)
	default:
		told = prose.Say("From {}, {}, and it is not over when {}, {} later.", p.moment(from), what, end, duration)
	}
	for _, fate := range fates[1:] {
		told = prose.Say("{} {}.", told, p.befell(fate))
	}
	return told
}

// repeatsOf is how often the same thing befell the first object.
func repeatsOf(damage []query.Effect) (times int) {
	for _, d := range damage {
		if d.Object == damage[0].Object {
			times++
		}
	}
	return times
}

func (p Report) tellCause(i incident) prose.Phrase {
	if i.cause == nil {
		return prose.Plain("No write in the log is tied to it.")
	}
	what := p.tellWrite(i, *i.cause)
	if f := i.finding(); f != nil {
		what = p.words.Summary(apartFromDeploy(*f))
		if others := slices.DeleteFunc(i.suspects(*i.cause), func(c query.EntryChange) bool { return c.Path == f.Path }); len(others) > 0 {
			what = prose.Say("{} It also changed {}.", what, changesIn(others))
		}
	}
	var doubt prose.Phrase
	if i.evidence() == model.Inferred {
		doubt = prose.Plain("(The tie between this write and the damage is inferred.)")
	}
	return prose.Join(" ", prose.Say("The cause, at {}: {}", p.moment(i.cause.At), what), say.PartOf(i.cause.Deploy),
		prose.Say("The audit id is {}.", prose.Code(say.Clip(i.cause.AuditID, say.LongestName))), doubt)
}

func (p Report) tellWrite(i incident, write query.Entry) prose.Phrase {
	told := prose.Say("{} {} {}", say.Who(write.Actor()), deed(write), p.words.Subject(write.Object))
	if suspects := i.suspects(write); len(suspects) > 0 {
		return prose.Say("{}: {}.", told, changesIn(suspects))
	}
	return told.Then(prose.Plain("."))
}

func changesIn(changes []query.EntryChange) prose.Phrase {
	var phrases []prose.Phrase
	for _, c := range changes {
		phrases = append(phrases, prose.Say("{} {}", prose.Code(say.ShortPath(c.Parsed)), say.Contrast(c.Old, c.New)))
	}
	return prose.List(say.Abridged(phrases, mostSuspects)...)
}

func (p Report) tellRecovery(i incident) prose.Phrase {
	if i.recovery != nil {
		return prose.Join(" ", prose.Say("The recovery, at {}: {}", p.moment(i.recovery.At), p.tellWrite(i, *i.recovery)), say.PartOf(i.recovery.Deploy))
	}
	if _, _, ended := extent(i.gravest(), p.Until); ended && i.cause != nil && effectOf(i.gravest()[0]) != model.EffectPodDeleted {
		return prose.Plain("No write in the log is tied to its end.")
	}
	return nil
}

// tellRisk says whether it can happen again, which only a finding's state can tell.
func (p Report) tellRisk(i incident) prose.Phrase {
	f := i.finding()
	if f == nil {
		if i.recovery == nil {
			return nil
		}
		// A hotfix holds only until the next deploy.
		for _, c := range i.suspects(*i.recovery) {
			if outlook := p.outlook(query.FieldKey{Object: i.recovery.Object, Path: c.Path}); outlook != nil {
				return outlook
			}
		}
		return nil
	}
	switch f.State {
	case model.StateOpen:
		return prose.Join(" ", prose.Plain("It is not fixed, and can happen again."), p.outlook(f.Field()),
			prose.Say("{} shows how to end it.", prose.Code(say.Command("fix", f.FindingID[:min(len(f.FindingID), 8)]))))
	case model.StateFixed:
		return prose.Plain("It is fixed: the next deploy will not bring it back.")
	case model.StateUnknown:
	}
	return prose.Plain("The evidence cannot tell whether it can happen again.")
}

// otherIncidents has a few sentences for each incident that the story does not open with.
func (p Report) otherIncidents() prose.Section {
	section, others := prose.Section{Title: "Damage"}, p.incidents
	if p.leadsWithDamage() {
		section.Title, others = "Other damage", others[1:]
	}
	for _, i := range others {
		section.Items = append(section.Items, prose.Item{Text: prose.Join(" ", p.tellIncident(i)...)})
	}
	return section
}
