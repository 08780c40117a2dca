package query

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// mostDamage bounds the rows of DamageOf.
const mostDamage = 5000

// DamageOf lists, oldest first, what befell the filter's objects and their pods in its period, and what their writes did to others.
// What no write explains has no AuditID.
// It leaves out the pods of an ordinary scale-down, and of too many rows keeps the outages and the latest.
func DamageOf(ctx context.Context, source Source, filter Filter) ([]Effect, error) {
	params, anywhere := Params{}, Filter{Cluster: filter.Cluster}
	scope, ever := filter.Where(params, ""), filter
	ever.Since, ever.Until = time.Time{}, time.Time{}
	byActor := "true"
	if filter.Actor != "" {
		byActor = `audit_id IN (
			SELECT audit_id FROM causing WHERE ` + ever.Where(params, "", "username", "manager", "principal") + ` UNION ALL FROM lost)`
	}
	// Damage is rare, so each larger relation is first cut down to what has a part in it.
	return Select[Effect](ctx, source, Statement{`
		WITH damage AS MATERIALIZED (
			FROM ` + effectRows + ` WHERE ` + anywhere.Where(params, "") + `
				AND ` + Filter{Until: filter.Until}.Where(params, "started_at") + `
				AND (ended_at IS NULL OR ` + Filter{Since: filter.Since}.Where(params, "ended_at") + `)
		), lost AS (
			SELECT audit_id FROM ` + ever.RuledFindings(params) + ` SEMI JOIN damage USING (audit_id) WHERE severity <> 'info'
		), causing AS (
			SELECT cluster, api_group, resource, namespace, name, object_id, audit_id, username, manager, principal
			FROM steps SEMI JOIN damage USING (audit_id)
		), asked_about AS (
			SELECT object_id FROM steps WHERE object_id IN (SELECT workload_id FROM damage) AND ` + scope + `
		)
		FROM (
			FROM damage
			WHERE (` + scope + ` OR workload_id IN (FROM asked_about) OR audit_id IN (SELECT audit_id FROM causing WHERE ` + scope + `))
				AND ` + byActor + `
				AND (effect <> 'pod-deleted' OR audit_id IN (FROM lost UNION ALL SELECT audit_id FROM damage WHERE effect <> 'pod-deleted'))
			ORDER BY resource = 'pods', started_at DESC, object_id, effect LIMIT ` + bindNumber(params, "most", mostDamage) + `
		) ORDER BY started_at, object_id, effect`, params})
}

// Requests lists what some requests did, whenever and wherever in the filter's cluster.
func Requests(ctx context.Context, source Source, filter Filter, auditIDs []Text) ([]Entry, error) {
	if len(auditIDs) == 0 {
		return nil, nil
	}
	anywhere := Filter{Cluster: filter.Cluster, Rules: filter.Rules, MinSeverity: filter.MinSeverity}
	entries, err := entriesWhere(ctx, source, anywhere, Params{"audit_ids": clause.JSONList(auditIDs)},
		"audit_id IN (SELECT unnest($audit_ids::VARCHAR::JSON::VARCHAR[]))", "kind <> 'write', ts, object_id, seq",
		detail{most: mostOfOneWrite, whole: true})
	if err != nil {
		return nil, err
	}
	deploys, err := DeploysOf(ctx, source, auditIDs)
	for i, entry := range entries {
		if deploy := deploys[entry.AuditID]; deploy.Notable() {
			entries[i].Deploy = &deploy
		}
	}
	return entries, err
}
