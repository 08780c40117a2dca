-- Which fields were added by hand to an applied object, so that no apply will remove them?
WITH appliers AS (
    SELECT DISTINCT object_id, manager FROM writes
    WHERE (method IN ('apply', 'client-side-apply') OR manager = 'kubectl-client-side-apply'
            OR tool IN (SELECT tool FROM tools WHERE only_deploys))
        AND outcome IN ('changed', 'no-op', 'accepted')
), applied AS (
    SELECT object_id, path FROM ownership SEMI JOIN appliers USING (object_id, manager)
)
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name, o.valid_from AS ts, o.path, v.value, o.manager, o.username, o.evidence
FROM ownership o
JOIN field_values v ON v.object_id = o.object_id AND v.path = o.path AND v.to_seq IS NULL
WHERE o.to_seq IS NULL AND o.operation = 'Update' AND o.manager LIKE 'kubectl%'
    AND o.object_id IN (SELECT object_id FROM appliers)
    AND (o.object_id, o.path) NOT IN (SELECT (object_id, path) FROM applied)
    AND (o.object_id, o.from_seq) NOT IN (SELECT (object_id, seq) FROM writes WHERE created)
ORDER BY ts, o.namespace, o.name, o.path
