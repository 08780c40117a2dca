package clause

// ScaleTargets is a subquery of the autoscalers, with the lists target_names and target_kinds, in lower case, of what the field_values
// that meet a condition name. In autoscaling/v1 the reference is one leaf, and elsewhere each of its keys is.
func ScaleTargets(condition string) string {
	return `(
		SELECT cluster, api_group, resource, namespace, name, object_id,
			list(target) FILTER (target IS NOT NULL) AS target_names, list(lower(kind)) FILTER (kind IS NOT NULL) AS target_kinds
		FROM (
			SELECT *, value->>if(path_elements[3] = '.name', '$', '$.name') AS target,
				value->>if(path_elements[3] = '.kind', '$', '$.kind') AS kind
			FROM field_values WHERE regexp_full_match(path, '\.spec\.(scaleTargetRef|targetRef)(\.name|\.kind)?') AND ` + condition + `)
		GROUP BY ALL)`
}
