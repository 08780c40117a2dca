package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

const (
	// MostSteps is how many entries a request or a deploy has room for.
	MostSteps = 200
	// mostOfOneWrite bounds the changes and findings of a write that is asked for by its id.
	mostOfOneWrite       = 500
	mostOfOneDeployWrite = 20
)

// Request lists what the request with an audit id did, routine included. Only a delete of a collection has several entries.
func Request(ctx context.Context, source Source, filter Filter, auditID string) ([]Entry, error) {
	params := Params{"audit_id": auditID}
	return entriesWhere(ctx, source, filter, params, "audit_id = $audit_id", "kind <> 'write', object_id, seq",
		detail{most: mostOfOneWrite, whole: true})
}

// WritesOf lists the writes of a deploy, those that changed something first. Those to Helm's own record are left out.
func WritesOf(ctx context.Context, source Source, filter Filter, deploy Deploy) ([]Entry, error) {
	filter.Since = deploy.StartedAt
	condition := `(object_id, seq) IN (SELECT (object_id, seq) FROM internal.deploy_writes WHERE deploy_id = $deploy_id) AND NOT ` +
		clause.IsHelmRelease
	return entriesWhere(ctx, source, filter, Params{"deploy_id": deploy.ID}, condition,
		"outcome = 'no-op', ts, object_id, seq", detail{most: mostOfOneDeployWrite})
}

// LatestWrites lists the last writes under the filter that changed something or may have, newest first.
// With byHand it keeps to those that a person made without a deploy tool.
func LatestWrites(ctx context.Context, source Source, filter Filter, byHand bool) ([]Entry, error) {
	condition := `kind = 'write' AND outcome IN ('changed', 'accepted', 'conflict') AND name <> '' AND ` + clause.HasHistory
	params := Params{}
	if byHand {
		hands, err := handsOf(ctx, source, filter)
		if err != nil {
			return nil, err
		}
		params["hands"] = clause.JSONList(hands)
		condition += ` AND list_contains($hands::VARCHAR::JSON::VARCHAR[], ` + handOfStep + `)`
	}
	ofEntries := maps.Clone(params)
	// Finding the period first spares DuckDB reading every column of every step.
	latest, err := one[struct{ Since time.Time }](ctx, source, Statement{`
		SELECT min(ts) AS since FROM (` + firstSteps(params, filter, condition, "ts DESC") + `)`, params})
	if err != nil || latest.Since.IsZero() {
		return nil, err
	}
	filter.Since = latest.Since
	return entriesWhere(ctx, source, filter, ofEntries, condition, "ts DESC, object_id, seq DESC", detail{most: mostPerEntry})
}

// handOfStep tells a step's actor from others.
const handOfStep = `concat(manager, ' ', username)`

// handsOf lists the handOfStep of each actor under the filter who works by hand.
func handsOf(ctx context.Context, source Source, filter Filter) (hands []string, _ error) {
	params := Params{}
	actors, err := Select[struct{ Manager, Username, Principal, Hand Text }](ctx, source, Statement{`
		SELECT DISTINCT manager, username, principal, ` + handOfStep + ` AS hand
		FROM steps WHERE ` + filter.Where(params, "ts"), params})
	for _, a := range actors {
		if actor(a.Manager, a.Username, a.Principal).ByHand() {
			hands = append(hands, string(a.Hand))
		}
	}
	return hands, err
}

// firstSteps is a statement for the first steps under the filter that meet a condition.
func firstSteps(params Params, filter Filter, condition, order string) string {
	return `FROM ` + filter.NamedSteps(params) + ` WHERE ` + condition + `
		AND ` + filter.Where(params, "ts", "username", "manager", "principal") + ` ORDER BY ` + order + filter.Limit()
}

// entriesWhere describes the firstSteps.
func entriesWhere(ctx context.Context, source Source, filter Filter, params Params, condition, order string, how detail) ([]Entry, error) {
	if filter.Top == 0 {
		filter.Top = MostSteps
	}
	entries, err := Select[Entry](ctx, source, Statement{`
		WITH picked AS (` + firstSteps(params, filter, condition, order) + `)
		SELECT picked.*, kind AS step_kind, rollout
		FROM picked LEFT JOIN (SELECT object_id, seq, outcome AS rollout FROM rollouts) USING (object_id, seq) ORDER BY ` + order, params})
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	// The narrower the filter, the less of the changes DuckDB reads.
	byTime := func(a, b Entry) int { return a.At.Compare(b.At) }
	filter.Since, filter.Until, filter.Actor = slices.MinFunc(entries, byTime).At, slices.MaxFunc(entries, byTime).At, ""
	filter.Objects = nil
	for _, entry := range entries {
		if !slices.Contains(filter.Objects, entry.Object) {
			filter.Objects = append(filter.Objects, entry.Object)
		}
	}
	return entries, describe(ctx, source, filter, entries, how)
}

// FindingByID lists the finding with an id, if the filter has it.
func FindingByID(ctx context.Context, source Source, filter Filter, id string) ([]Finding, error) {
	params := Params{"finding_id": id}
	return Select[Finding](ctx, source, Statement{`
		WITH found AS (FROM ` + filter.RuledFindings(params) + ` WHERE finding_id = $finding_id)` + filter.WithFindingContext(), params})
}
