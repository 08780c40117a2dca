// Package damage tells what went wrong in one place and period: the damage and its length, the cause and how
// it is known or else the suspects, the trigger, and the recovery. Every output that tells of damage uses these words.
package damage

import (
	"context"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

const mostIncidents = 10

// Account is all the damage of one scope and period.
type Account struct {
	// Effects are oldest first. One that no write explains has no audit ID.
	Effects []query.Effect
	// Incidents are the gravest first. Omitted counts those that there is no room for.
	Incidents []Incident
	Omitted   int
	// Dependencies are the objects on which the scope depends, its own among them.
	Dependencies []model.Object

	words say.Setting
	// leads stand in for suspects where no symptom is logged.
	leads []model.Suspect
}

// Gather finds the damage of the filter's scope and period, with the writes that began and ended it.
func Gather(ctx context.Context, source query.Source, filter query.Filter, words say.Setting) (*Account, error) {
	effects, err := query.DamageOf(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	all := incidentsOf(effects, words)
	a := &Account{Effects: effects, Incidents: all[:min(len(all), mostIncidents)], words: words}
	a.Omitted = len(all) - len(a.Incidents)
	if err := a.addWrites(ctx, source, filter); err != nil {
		return nil, err
	}
	a.linkRepeats()
	return a, a.addDrifts(ctx, source, filter)
}

// linkRepeats keeps an incident from reading as settled when its cause was written again.
func (a *Account) linkRepeats() {
	for n := range a.Incidents {
		earlier := &a.Incidents[n]
		for _, later := range a.Incidents {
			if later.repeats(*earlier) && (earlier.cameAgain.IsZero() || later.cause.At.Before(earlier.cameAgain)) {
				earlier.cameAgain = later.cause.At
			}
		}
	}
}

// addDrifts finds what the next deploy will do to each field that an open finding names as a cause.
func (a *Account) addDrifts(ctx context.Context, source query.Source, filter query.Filter) error {
	open := query.Filter{Kinds: []model.FindingKind{model.KindDrift}, States: []model.FindingState{model.StateOpen}, Rules: filter.Rules}
	for _, i := range a.Incidents {
		if f := i.Finding(); f != nil && f.State == model.StateOpen {
			open.Objects = append(open.Objects, f.Object)
		}
	}
	if len(open.Objects) == 0 {
		return nil
	}
	drifts, err := query.EachFinding(ctx, source, open)
	for n := range a.Incidents {
		i := &a.Incidents[n]
		if f := i.Finding(); f != nil {
			i.drifts = slices.DeleteFunc(slices.Clone(drifts), func(d query.Finding) bool { return d.Field() != f.Field() })
		}
	}
	return err
}

func (a *Account) addWrites(ctx context.Context, source query.Source, filter query.Filter) error {
	var auditIDs []query.Text
	for _, i := range a.Incidents {
		auditIDs = append(auditIDs, i.damage[0].AuditID, i.triggeredBy(), i.recoveredBy())
	}
	entries, err := query.Requests(ctx, source, filter, slices.DeleteFunc(auditIDs, func(id query.Text) bool { return id == "" }))
	find := func(id query.Text) *query.Entry {
		at := slices.IndexFunc(entries, func(e query.Entry) bool { return e.AuditID == id })
		if at < 0 {
			return nil
		}
		return &entries[at]
	}
	for n := range a.Incidents {
		i := &a.Incidents[n]
		i.cause, i.trigger, i.recovery = find(i.damage[0].AuditID), find(i.triggeredBy()), find(i.recoveredBy())
	}
	return err
}

// AddLeads finds what the scope depends on, and the writes to that, which stand in for suspects if no symptom is logged.
func (a *Account) AddLeads(ctx context.Context, source query.Source, filter query.Filter) error {
	leads, err := query.Leads(ctx, source, filter)
	a.Dependencies = leads.Dependencies
	if !a.HasSymptoms() {
		a.leads = leads.Suspects
	}
	return err
}

// Mentions reports whether a write is a suspect, or the cause, the trigger or the repair of an incident.
func (a *Account) Mentions(auditID query.Text) bool {
	isIt := func(s model.Suspect) bool { return s.AuditID == string(auditID) }
	hasIt := func(i Incident) bool { return i.Involves(auditID) || slices.ContainsFunc(i.suspects(), isIt) }
	return slices.ContainsFunc(a.leads, isIt) || slices.ContainsFunc(a.Incidents, hasIt)
}

// HasSymptoms reports whether anything went wrong beyond a scale-down.
func (a *Account) HasSymptoms() bool { return len(a.Incidents) > 0 && !a.Incidents[0].IsScaleDown() }
