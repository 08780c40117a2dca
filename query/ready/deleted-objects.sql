-- Which objects were deleted, and by whom?
SELECT s.cluster, s.api_group, s.resource, s.namespace, s.name, s.ts, s.username, NOT o.deleted AS recreated, s.audit_id, s.evidence,
    s.went_with
FROM internal.charged_steps s JOIN objects o USING (object_id)
WHERE s.deleted AND s.resource NOT IN ('events', 'leases')
    -- Leave out the pods that Kubernetes replaces all day.
    AND NOT (s.resource = 'pods' AND coalesce(s.control_plane, false))
ORDER BY s.ts, s.object_id
