package query

import (
	"context"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// UrgentFindings lists those that undid a person's change or did harm, unless they are fixed or a rule has dealt with them.
func UrgentFindings(ctx context.Context, source Source, filter Filter) ([]FoldedFinding, error) {
	filter.MinSeverity, filter.States = model.Medium, []model.FindingState{model.StateOpen, model.StateUnknown}
	isPerson := func(a model.Actor) bool { return rules.Class(filter.Rules, a) == model.ClassPerson }
	var urgent []FoldedFinding
	for f, err := range StreamFindings(ctx, source, filter) {
		if err != nil {
			return nil, err
		}
		undone := f.Kind == model.KindOverride && slices.ContainsFunc(f.losers(), isPerson)
		if f.Acknowledged == "" && (undone || len(f.Harms) > 0) {
			urgent = append(urgent, f)
		}
	}
	return urgent, addWorkloads(ctx, source, urgent)
}

// losers are those who lost a round, which in a fight both sides did.
func (f FoldedFinding) losers() []model.Actor {
	if f.CountBack > 0 {
		return []model.Actor{f.Other(), f.Actor()}
	}
	return []model.Actor{f.Other()}
}

// OpenCount is how many open findings of one kind and severity a namespace has.
type OpenCount struct {
	Namespace string            `json:"namespace"`
	Kind      model.FindingKind `json:"kind"`
	Severity  model.Severity    `json:"severity"`
	Count     int               `json:"count"`
}

// CountOpen counts the open findings above info that no rule quiets or acknowledges.
func CountOpen(ctx context.Context, source Source, filter Filter) ([]OpenCount, error) {
	params := Params{}
	filter.States = []model.FindingState{model.StateOpen}
	return Select[OpenCount](ctx, source, Statement{`
		SELECT namespace, kind, severity, count(*) AS count FROM ` + filter.RuledFindings(params) + `
		WHERE severity <> 'info' AND acknowledged IS NULL GROUP BY ALL`, params})
}
