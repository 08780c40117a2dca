package query

// Harm counts the objects that a write had one effect on.
type Harm struct {
	Effect string `json:"effect"`
	Count  int    `json:"count"`
}

// harms is a subquery with a row for each write that had effects: audit_id, its harms, the gravest first, and a rank called harm.
// A scale-down deletes pods on purpose, so it ranks below the rest.
func harms(params Params, filter Filter) string {
	// DuckDB expects millions of rows here, and would plan for them. The way through one list tells it that they are few.
	return `(SELECT unnest(list({audit_id: audit_id, harm: harm, harms: harms}), max_depth := 2) FROM (
		SELECT audit_id, max(if(effect = 'pod-deleted', 1, 2)) AS harm, list({effect: effect, count: count} ORDER BY
			list_position(['oom-killed', 'crash-loop', 'image-pull', 'unschedulable', 'no-endpoints', 'unavailable'], effect), effect) AS harms
		FROM (
			SELECT audit_id, effect, count(DISTINCT (cluster, namespace, resource, name)) AS count
			FROM ` + filter.Damage(params) + ` WHERE audit_id IS NOT NULL AND ` + Filter{Cluster: filter.Cluster}.Where(params, "") + ` GROUP BY ALL)
		GROUP BY audit_id))`
}
