-- One row per pod, ReplicaSet and Job that has had a controller, with the last one.
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name, object_id, c.owner_group, c.owner_resource, c.owner_name
FROM internal.controllers c JOIN internal.objects o USING (object_id)
