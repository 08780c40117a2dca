-- One row per run that a Helm record, an Application or a Kustomization tells of.
SELECT o.cluster, o.resource IN (SELECT span_resource FROM tools WHERE span_resource IS NOT NULL) AS is_span, r.* EXCLUDE (emitted_at)
FROM internal.runs r JOIN internal.objects o USING (object_id)
