package clause

// Owners is a subquery of the pods, ReplicaSets and Jobs in a scope that have a controller, with the columns object_id and,
// for that controller and for the workload at the top, owner_* and workload_*: group, resource and name.
func Owners(scope string) string {
	return `(
		WITH owned AS (FROM internal.controller_facts WHERE ` + scope + `)
		SELECT o.*, coalesce(top.owner_group, o.owner_group) AS workload_group,
			coalesce(top.owner_resource, o.owner_resource) AS workload_resource, coalesce(top.owner_name, o.owner_name) AS workload_name
		FROM owned o LEFT JOIN owned top
			ON top.cluster = o.cluster AND top.namespace = o.namespace AND top.resource = o.owner_resource AND top.name = o.owner_name)`
}
