-- One row per fact that an object's fold has told the stage that joins objects.
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name, f.emitted_at, f.digest, f.eventful, f.fact
FROM internal.facts f JOIN internal.objects o USING (object_id)
