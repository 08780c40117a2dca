package query

import (
	"context"
	"iter"

	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Diff lists the net change of each object under a filter: of each leaf that ended up different, or of the whole object if it
// came or went. A row tells of the last write that had a part in it. What came and went again is left out.
func Diff(ctx context.Context, source Source, filter Filter, withRoutine bool) iter.Seq2[Change, error] {
	params := Params{}
	scope := filter.Where(params, "ts")
	leaves, wholes := "true", "true"
	if !withRoutine {
		leaves, wholes = notRoutineLeaf+" AND path_elements[1] <> '.status'", notRoutineObject
	}
	return Stream[Change](ctx, source, Statement{`
		WITH picked AS (
			FROM internal.charged_steps WHERE name <> '' AND ` + scope + ` AND ` + ofRequest(params, filter) + `
		), came_or_went AS (
			SELECT object_id, arg_min(created, seq) AS came, arg_max(deleted, seq) AS went, max(seq) AS seq
			FROM picked WHERE created OR deleted GROUP BY ALL HAVING came OR went
		), net AS (
			-- Each leaf of the objects that stayed, from its first old value to its last new one, with the weakest evidence.
			SELECT object_id, resource, path, path_elements, max(seq) AS seq, min(ts) AS since, arg_min(op, seq) AS first_op,
				arg_min_null(old_value, seq) AS old_value, arg_max_null(new_value, seq) AS new_value,
				arg_max_null(origin, seq) AS origin, arg_max_null(webhook, seq) AS webhook,
				bool_or(companion) AS companion, if(count(quieted_by) = count(*), min(quieted_by), NULL) AS quieted_by,
				arg_max(evidence, list_position(['observed', 'replayed', 'inferred'], evidence)) AS evidence
			FROM ` + clause.Changes + ` SEMI JOIN picked USING (object_id, seq) ANTI JOIN came_or_went USING (object_id)
			WHERE ` + scope + ` GROUP BY ALL
		), differing AS (
			SELECT * REPLACE (min(since) OVER (PARTITION BY object_id) AS since) FROM net
			QUALIFY old_value::VARCHAR IS DISTINCT FROM new_value::VARCHAR
		), above_differing AS (
			SELECT (object_id, parent)
			FROM differing, unnest(list_transform(path_elements[:-2], lambda element, n: path_elements[:n])) parents(parent)
			WHERE NOT companion
		), of_leaves AS (
			SELECT * EXCLUDE (first_op, resource, companion), CASE
				WHEN new_value IS NULL THEN 'remove'
				WHEN first_op IN ('set', 'reorder') THEN first_op
				WHEN old_value IS NULL THEN 'add'
				ELSE 'change'
			END AS op
			FROM differing
			-- A list item's key goes without saying, unless it is all of the item that differs.
			WHERE ` + leaves + ` AND NOT (companion AND (object_id, path_elements[:-2]) IN (FROM above_differing))
		), of_objects AS (
			-- The objects that were created or deleted for good, and the writes to the others whose effect the log does not show.
			SELECT object_id, seq, ` + wholeStepOp + ` AS op, ts AS since, evidence FROM picked
			WHERE ` + wholes + ` AND (
				(object_id, seq) IN (SELECT (object_id, seq) FROM came_or_went WHERE came <> went)
				OR NOT created AND object_id NOT IN (SELECT object_id FROM came_or_went) AND ` + clause.UnseenWrite(scope) + `)
		), events AS (
			FROM of_leaves UNION ALL BY NAME FROM of_objects
		)` + attributed(params, filter) + `
		ORDER BY s.cluster, s.namespace, s.resource, s.name, s.api_group, e.seq, e.path NULLS FIRST`, params})
}
