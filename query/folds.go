package query

import (
	"context"
	"iter"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// pressure is how pressing a fold is, as one number. It puts an outage before all else, even if it is fixed,
// but a mere scale-down only among its equals in state.
const pressure = `((acknowledged IS NULL)::BIGINT * 10000 + (harm > 1)::BIGINT * 1000 + urgency * 100 + harm * 10 + rank)`

const (
	latestFirst = `last_seen DESC, object_id, path, finding_id`
	worstFirst  = pressure + ` DESC, ` + latestFirst
)

// folds defines the relation folded, which has a narrow row for each FoldedFinding.
//
// Of a fold's findings the one with the highest precedence is shown. That is one number, since comparing tuples costs several
// times as much. An autoscaler that puts its count back is only doing its job, so the other side's write tells more.
func folds(params Params, filter Filter) string {
	return `harms AS ` + harms(params, filter) + `, sides AS (
		SELECT object_id, path, kind, webhook, acknowledged,
			-- The deploys of one deployer are one writer.
			coalesce(deployer, concat(manager, chr(31), principal)) AS side,
			coalesce(other_deployer, concat(other_manager, chr(31), other_principal)) AS other_side,
			count(*) AS count, min(ts) AS first_seen, max(ts) AS last_seen, max(rank) AS rank, max(urgency) AS urgency,
			max(precedence) AS precedence, arg_max(finding_id, precedence) AS finding_id, arg_max_null(audit_id, precedence) AS audit_id,
			arg_max_null(origin_id, precedence) AS origin_id
		FROM (
			SELECT *, ` + clause.SeverityRank + ` AS rank, ` + clause.Urgency + ` AS urgency,
				((severity <> 'info')::BIGINT << 37) + (coalesce(harm, 0)::BIGINT << 35)
					+ (((cause, mechanism) IS DISTINCT FROM ('` + string(model.CauseAutoscaler) + `', 'scale'))::BIGINT << 34)
					+ (urgency::BIGINT << 32) + seq AS precedence
			FROM ` + filter.RuledFindings(params) + ` LEFT JOIN (SELECT audit_id, harm FROM harms) USING (audit_id)
			WHERE ` + filter.SevereEnough(params) + `)
		GROUP BY ALL
	), folded AS (
		SELECT * REPLACE (coalesce(harm, 0) AS harm, coalesce(harms, []) AS harms),
			` + clause.Severities + `[rank] AS severity, ` + clause.States + `[urgency] AS state
		FROM (
			SELECT object_id, path, kind, webhook, acknowledged, min(least(side, other_side) || chr(30) || greatest(side, other_side)) AS pair,
				arg_max(finding_id, precedence) AS finding_id, arg_max_null(audit_id, precedence) AS audit_id,
				arg_max_null(origin_id, precedence) AS origin_id,
				arg_max(count, precedence) AS count, sum(count)::BIGINT - arg_max(count, precedence) AS count_back,
				min(first_seen) AS first_seen, max(last_seen) AS last_seen, max(rank) AS rank, max(urgency) AS urgency
			FROM sides
			GROUP BY object_id, path, kind, webhook, acknowledged,
				if(kind = 'override', least(side, other_side), side), if(kind = 'override', greatest(side, other_side), other_side)
		) LEFT JOIN harms USING (audit_id)
	)`
}

// foldColumns are what widened needs to make a FoldedFinding.
const foldColumns = `finding_id, severity, state, count, count_back, first_seen, last_seen, harms`

// FindingGroup stands for the findings that have one cause: those on one field between two actors, whatever their kind, with
// those on the other fields of the same write, and on the other pods of the same workload. Objects that were deleted
// or got stuck together are one group too. It shows the most pressing.
type FindingGroup struct {
	FoldedFinding
	Objects int `json:"objects"`
	Fields  int `json:"fields"`
}

// FindingGroups lists findings by their cause, in the order of Findings.
func FindingGroups(ctx context.Context, source Source, filter Filter) iter.Seq2[FindingGroup, error] {
	params := Params{}
	// Among equals a drift leads, since it says what will happen next. A stuck namespace only waits for what is in it.
	const lead = `(` + pressure + ` * 4 + (kind = 'drift')::BIGINT * 2 + (kind <> 'stuck' OR NOT on_spec)::BIGINT)`
	place := Filter{Cluster: filter.Cluster, Namespaces: filter.NamespaceList()}.Where(params, "")
	// Each fold is known by its recency. Choosing among numbers takes a fraction of the time and memory of a window.
	list := Statement{`
		WITH ` + folds(params, filter) + `, placed AS MATERIALIZED (
			SELECT folded.*, if(origin_id IS NULL, pods.workload, NULL) AS workload,
				coalesce(kind || origin_id, pods.workload_name, object_id::VARCHAR) AS subject,
				coalesce(starts_with(path, '.spec.'), false) AS on_spec, row_number() OVER (ORDER BY ` + latestFirst + `) AS recency
			FROM folded
			LEFT JOIN (SELECT object_id, workload, workload::VARCHAR AS workload_name FROM ` + podWorkloads(place) + `) pods USING (object_id)
		), field_leads AS (
			SELECT arg_max(recency, (` + lead + ` << 32) - recency) AS recency,
				max(urgency) AS urgency, min(first_seen) AS first_seen, count(DISTINCT object_id) AS objects
			FROM placed GROUP BY subject, if(origin_id IS NULL, row(path, webhook, if(workload IS NULL, pair, kind)), NULL)
		), by_field AS NOT MATERIALIZED (
			FROM (SELECT * EXCLUDE (urgency, first_seen) FROM placed) JOIN field_leads USING (recency)
		), write_leads AS (
			SELECT arg_max(recency, (` + lead + ` * 2 + coalesce(NOT contains(path, '.metadata.'), false)::BIGINT << 32) - recency) AS recency,
				max(urgency) AS urgency, count(DISTINCT path) AS fields
			FROM by_field GROUP BY subject, coalesce(audit_id, finding_id)
		), by_write AS (
			SELECT *, ['fixed', 'unknown', 'open'][urgency] AS state
			FROM (SELECT * EXCLUDE (urgency, state) FROM by_field) JOIN write_leads USING (recency)
		)
		SELECT ` + foldColumns + `, workload, objects, fields FROM by_write ORDER BY ` + worstFirst + filter.Limit(), params}
	return widened(ctx, source, filter, list, func(g FindingGroup) FindingGroup { return g })
}
