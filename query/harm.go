package query

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Harm counts the objects that a write had one effect on.
type Harm struct {
	Effect model.Effect `json:"effect"`
	Count  int          `json:"count"`
}

// harms is a subquery with a row for each write that had effects: audit_id, its harms, and a rank called harm.
// What befell pods comes first, since it tells most. A scale-down deletes pods on purpose, so it ranks below the rest.
func harms(params Params, filter Filter) string {
	params["effects"] = clause.JSONList(symptom.Effects())
	return `(
		SELECT audit_id, max(if(effect = 'pod-deleted', 1, 2)) AS harm, list({effect: effect, count: count}
			ORDER BY effect = 'pod-deleted', NOT of_pods, list_position($effects::VARCHAR::JSON::VARCHAR[], effect), effect) AS harms
		FROM (
			SELECT audit_id, effect, bool_or(resource = 'pods') AS of_pods, count(DISTINCT object_id) AS count
			FROM effects WHERE audit_id IS NOT NULL AND ` + Filter{Cluster: filter.Cluster}.Where(params, "") + ` GROUP BY ALL)
		GROUP BY audit_id)`
}
