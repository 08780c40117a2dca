package explorer

import (
	"context"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
)

// story is the damage with which a page opens, in the words of the postmortem.
type story struct {
	// Incidents are the gravest first, and Omitted counts the rest.
	Incidents []toldIncident
	Omitted   int
}

type toldIncident struct {
	Headline prose.Phrase
	Items    []prose.Item
	Links    []choice
}

// storyOf leaves out a mere scale-down, which a list of findings tells well enough.
func storyOf(account *damage.Account) story {
	told := story{Omitted: account.Omitted}
	for _, incident := range account.Incidents {
		if !incident.IsScaleDown() {
			told.Incidents = append(told.Incidents, toldIncident{incident.Headline(), incident.Story(), linksOfIncident(incident)})
		}
	}
	return told
}

func linksOfIncident(incident damage.Incident) (links []choice) {
	first := incident.Fates()[0][0]
	if f := incident.ToFix(); f != nil {
		links = append(links, choice{Text: "The finding and its fix", Href: link.Finding(f.FindingID)})
	}
	if first.AuditID != "" {
		links = append(links, choice{Text: "The cause", Href: link.Write(first.AuditID)})
	}
	if first.TriggerID != "" {
		links = append(links, choice{Text: "The trigger", Href: link.Write(first.TriggerID)})
	}
	if first.RecoveredBy != "" {
		links = append(links, choice{Text: "The recovery", Href: link.Write(first.RecoveredBy)})
	}
	return append(links, choice{Text: objectName(first.Subject()), Href: link.Object(first.Subject())})
}

// fatesIn is what the chart draws of some damage.
func fatesIn(account *damage.Account) (effects []query.Effect) {
	for _, incident := range account.Incidents {
		effects = append(effects, slices.Concat(incident.Fates()...)...)
	}
	return effects
}

// groupsOf lists findings as the command does, a row for each cause.
func (v *visit) groupsOf(ctx context.Context, filter query.Filter) (groups []query.FindingGroup, _ error) {
	for group, err := range query.FindingGroups(ctx, v.Source, filter) {
		if err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	return groups, nil
}
