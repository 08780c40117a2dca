-- One row per custom resource, with the names that its CRD gives it.
-- @export shared
-- kind: The kind, as manifests spell it.
-- singular: The singular name.
-- short_names: The short names that kubectl accepts.
SELECT o.cluster, d.api_group, d.kind, d.resource, d.singular, coalesce(d.short_names::JSON::VARCHAR[], []) AS short_names
FROM internal.definitions d JOIN internal.objects o USING (object_id)
WHERE d.kind <> ''
