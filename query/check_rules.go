package query

import (
	"context"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// ApplyRules acknowledges and quiets the findings that deploys would raise, as the rules will once they are raised. It counts the quieted.
func ApplyRules(ctx context.Context, source Source, objects []Checked, rules []Rule) (quieted int, err error) {
	var subjects []clause.RuleSubject
	for _, object := range objects {
		for _, f := range object.Findings {
			subjects = append(subjects, subjectOf(object.Object, f))
		}
	}
	if len(rules) == 0 || len(subjects) == 0 {
		return 0, nil
	}
	params := Params{}
	statement := Statement{Filter{Rules: rules}.RuleVerdicts(params, subjects), params}
	verdicts, err := Select[struct{ Quieted, Acknowledged Text }](ctx, source, statement)
	if err != nil {
		return 0, err
	}
	for i := range objects {
		kept := objects[i].Findings[:0]
		for _, f := range objects[i].Findings {
			if f.Acknowledged = verdicts[0].Acknowledged; verdicts[0].Quieted == "" {
				kept = append(kept, f)
			} else {
				quieted++
			}
			verdicts = verdicts[1:]
		}
		slices.SortStableFunc(kept, func(a, b CheckedFinding) int { return b.pressing() - a.pressing() })
		objects[i].Findings = kept
	}
	return quieted, nil
}

// pressing is 0 for a finding that is acknowledged.
func (f CheckedFinding) pressing() int {
	if f.Acknowledged != "" {
		return 0
	}
	return 1 + f.Severity.Rank()
}

func subjectOf(object model.Object, f CheckedFinding) clause.RuleSubject {
	return clause.RuleSubject{
		Object: object, Kind: f.Kind, Path: string(f.Path), Webhook: string(f.Webhook),
		Manager: f.row.Manager, Username: f.row.Username, Principal: f.row.Who(),
		OtherManager: f.row.Other.Manager, OtherUsername: f.row.Other.Username, OtherPrincipal: f.row.Other.Who(),
	}
}
