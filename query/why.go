package query

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// Explanation says why a leaf has its value, or has none.
type Explanation struct {
	Leaf
	// Asks are what each applier last asked for.
	Asks []Ask `json:"asks"`
	// Findings are those above info about the leaf, until the moment asked about.
	Findings []FoldedFinding `json:"findings"`
	// Subresource and Forced say more of the author's write.
	Subresource string `json:"subresource"`
	Forced      *bool  `json:"forced"`
	// Pod is where a service account's token was mounted, and Impersonator is who logged in to act as the author.
	Pod          Text `json:"pod"`
	Impersonator Text `json:"impersonator"`
	// UnseenWrites came after the author's, and the evidence does not show what they did.
	UnseenWrites int `json:"unseen_writes"`
	// Rollout is how the rollout ended that the author's write set off, if it set one off.
	Rollout Text `json:"rollout"`
	// Deploy is nil unless the write was part of a notable one.
	Deploy *Deploy `json:"deploy"`
}

// Ask is the value that an applier last asked a leaf to have, and what its next apply will do.
type Ask struct {
	Manager  Text           `json:"manager"`
	Username Text           `json:"username"`
	Value    model.Value    `json:"value"`
	Method   Text           `json:"method"`
	At       time.Time      `json:"ts,omitzero"`
	AuditID  Text           `json:"audit_id"`
	Forecast model.Forecast `json:"forecast"`
	// Invalid is set if the next apply is refused for its values, and not for a conflict.
	Invalid  bool           `json:"invalid"`
	Evidence model.Evidence `json:"evidence"`
	// Thwarted are the audit IDs of its writes of this value that admission changed or the server dropped.
	Thwarted []Text `json:"thwarted"`
	// Webhook changed the last of them, and Stored is what was stored instead.
	Webhook Text        `json:"webhook"`
	Stored  model.Value `json:"stored_value"`

	Principal Text `json:"principal"`
}

// Actor is who asked.
func (a Ask) Actor() model.Actor { return actor(a.Manager, a.Username, a.Principal) }

// Obstacle says what stands in the way of an ask's next apply, other than a conflict. It is empty if nothing does.
func (e Explanation) Obstacle(ask Ask) model.Cause {
	switch {
	case model.Origin(e.Origin) == model.OriginConversion:
		return model.CauseConversion
	case ask.Invalid:
		return model.CauseInvalid
	}
	return ""
}

// Why explains each leaf of an object's state at or beneath a path, those that are gone included.
// The filter's Until is the state's moment.
func Why(ctx context.Context, source Source, filter Filter, state model.ObjectState, path model.Path) ([]Explanation, error) {
	filter.Object, filter.MinSeverity = state.Object, model.Low
	findings, err := byPath(StreamFindings(ctx, source, filter), path, func(f FoldedFinding) model.Path { return f.Parsed })
	if err != nil {
		return nil, err
	}
	userRules := filter.Rules
	filter.Kinds, filter.Rules = []model.FindingKind{model.KindMutation, model.KindIgnored}, nil
	notStored, err := byPath(StreamEachFinding(ctx, source, filter), path, func(f Finding) model.Path { return f.Parsed })
	if err != nil {
		return nil, err
	}

	fields := fieldsToExplain(state, path)
	explanations := make([]Explanation, len(fields))
	for i, field := range fields {
		e := Explanation{Leaf: LeafOf(state, field), Asks: []Ask{}, Findings: append([]FoldedFinding{}, findings[field.Path]...)}
		e.Principal = Text(rules.Named(userRules, e.Actor()).Who())
		for _, ask := range field.Asks {
			ask.Actor = rules.Named(userRules, ask.Actor)
			e.Asks = append(e.Asks, askOf(ask, notStored[field.Path]))
		}
		explanations[i] = e
	}
	addListFindings(explanations, findings)
	return explanations, describeAuthors(ctx, source, filter, explanations)
}

// fieldsToExplain are the leaves at or beneath a path, without the keys of list items unless there is nothing else.
// A path that the object never had is explained as one absent field.
func fieldsToExplain(state model.ObjectState, path model.Path) []model.Field {
	var values, keys []model.Field
	for _, field := range append(leavesOf(state.Root), state.Missing...) {
		switch {
		case !field.Path.Within(path):
		case field.Path.IsItemKey():
			keys = append(keys, field)
		default:
			values = append(values, field)
		}
	}
	switch {
	case len(values) > 0:
		return values
	case len(keys) > 0:
		return keys
	}
	return []model.Field{{Path: path}}
}

// addListFindings gives the findings about a keyed list, such as over its order, to the first leaf in it.
func addListFindings(explanations []Explanation, findings map[model.Path][]FoldedFinding) {
	for _, path := range slices.Sorted(maps.Keys(findings)) {
		first := slices.IndexFunc(explanations, func(e Explanation) bool { return e.Parsed.Within(path) })
		if first >= 0 && explanations[first].Parsed != path {
			explanations[first].Findings = append(explanations[first].Findings, findings[path]...)
		}
	}
}

// byPath sorts out the rows at or beneath a path.
func byPath[Row any](rows iter.Seq2[Row, error], within model.Path, pathOf func(Row) model.Path) (map[model.Path][]Row, error) {
	sorted := map[model.Path][]Row{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if path := pathOf(row); path.Within(within) {
			sorted[path] = append(sorted[path], row)
		}
	}
	return sorted, nil
}

// askOf takes the findings about values of the field that were sent and not stored, oldest first.
func askOf(from model.AppliedValue, notStored []Finding) Ask {
	ask := Ask{
		Manager: Text(from.Manager), Username: Text(from.Username), Principal: Text(from.Who()),
		Value: from.Value, Method: Text(from.Method), At: from.At.UTC(), AuditID: Text(from.AuditID),
		Forecast: from.Forecast, Invalid: from.Invalid, Evidence: from.Evidence, Thwarted: []Text{},
	}
	for _, finding := range notStored {
		if finding.Old == ask.Value && !finding.Actor().Differs(from.Actor) {
			ask.Thwarted = append(ask.Thwarted, finding.AuditID)
			ask.Webhook, ask.Stored = finding.Webhook, finding.New
		}
	}
	return ask
}

// describeAuthors adds what the steps say of each author's write, and of the writes after it.
func describeAuthors(ctx context.Context, source Source, filter Filter, explanations []Explanation) error {
	byAuthor := map[Text][]*Explanation{}
	for i, e := range explanations {
		byAuthor[e.AuditID] = append(byAuthor[e.AuditID], &explanations[i])
	}
	params := Params{"audit_ids": clause.JSONList(slices.Collect(maps.Keys(byAuthor)))}
	where := filter.Where(params, "ts")
	writes, err := Select[Explanation](ctx, source, Statement{`
		SELECT s.audit_id, s.subresource, s.forced, r.outcome AS rollout, s.impersonator, deploy,
			s.extra->>'$."authentication.kubernetes.io/pod-name"[0]' AS pod,
			(
				SELECT count(*) FROM steps w WHERE w.kind = 'write' AND w.seq > s.seq AND ` + resultUnknown + ` AND ` + where + `
			) AS unseen_writes
		FROM (FROM steps WHERE audit_id IN (SELECT unnest($audit_ids::VARCHAR::JSON::VARCHAR[])) AND ` + where + `) s
		LEFT JOIN (FROM rollouts WHERE ` + where + `) r USING (seq)` + filter.JoinDeploy("s") + `
		ORDER BY s.seq`, params})
	for _, write := range writes {
		for _, e := range byAuthor[write.AuditID] {
			e.Subresource, e.Forced, e.UnseenWrites = write.Subresource, write.Forced, write.UnseenWrites
			e.Pod, e.Impersonator, e.Deploy = write.Pod, write.Impersonator, write.Deploy
			if e.Parsed.Within(model.FieldPath("spec", "template")) {
				e.Rollout = write.Rollout
			}
		}
	}
	return err
}
