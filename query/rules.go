package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// Rule is a user's verdict on the findings that it matches.
type Rule = rules.Rule

// ParseRules reads a rules file, and parts the rules that hold now from those that have expired.
func ParseRules(text []byte, now time.Time) (current, expired []Rule, err error) {
	return rules.Parse(text, now)
}

// UnmatchedRules picks the rules that match no finding and no round of a fight, in any place or period.
func UnmatchedRules(ctx context.Context, source Source, all []Rule) ([]Rule, error) {
	if !slices.ContainsFunc(all, Rule.Judges) {
		return nil, nil
	}
	const everything = `(FROM findings UNION ALL BY NAME SELECT *, 'comeback' AS kind FROM contest_rounds WHERE cause = 'comeback')`
	params := Params{}
	rows, err := Select[struct{ Place int }](ctx, source, Statement{Filter{Rules: all}.MatchedRules(params, everything), params})
	if err != nil {
		return nil, err
	}
	matched := map[Rule]bool{}
	for _, row := range rows {
		// The rule for the other direction of a fight is there for when the loser strikes back.
		matched[all[row.Place]], matched[reversed(all[row.Place])] = true, true
	}
	var unmatched []Rule
	for _, rule := range all {
		if rule.Judges() && !matched[rule] {
			unmatched = append(unmatched, rule)
		}
	}
	return unmatched, nil
}

// AddRules returns the text of a rules file with more rules. All else that it holds stays, comments included.
func AddRules(text []byte, added []Rule) ([]byte, error) { return rules.Add(text, added) }

// Acknowledging gives the rules that acknowledge a row.
func (r Row) Acknowledging(reason, expires string) (all []Rule) {
	seen := map[Rule]bool{}
	for _, f := range r {
		for _, rule := range f.acknowledging(reason, expires) {
			if !seen[rule] {
				seen[rule], all = true, append(all, rule)
			}
		}
	}
	return all
}

// acknowledging gives a rule for each direction of a fight, and leaves a third party's findings on the field alone.
func (f FoldedFinding) acknowledging(reason, expires string) []Rule {
	object := f.Subject()
	object.Namespace, object.Cluster = "", ""
	rule := Rule{
		Action: rules.Acknowledge, Reason: reason, Expires: expires,
		Cluster: f.Cluster, Namespace: f.Namespace, Object: spell.Object(object), Path: string(f.Path),
		Actor: string(cmp.Or(f.Webhook, f.Principal, f.Manager)), Other: string(cmp.Or(f.OtherPrincipal, f.OtherManager)),
	}
	if f.Workload != nil { // the next pod will have another name
		rule.PodsOf, rule.Object = rule.Object, ""
	}
	if rule.Path == "" {
		rule.Kind = f.Kind
	}
	if rule.Actor == "" || rule.Other == "" || rule.Actor == rule.Other {
		return []Rule{rule}
	}
	return []Rule{rule, reversed(rule)}
}

func reversed(rule Rule) Rule {
	rule.Actor, rule.Other = rule.Other, rule.Actor
	return rule
}
