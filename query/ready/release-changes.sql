-- What did each release change, and who ran it?
SELECT c.cluster, c.api_group, c.resource, c.namespace, c.name, c.ts, c.path,
    concat_ws(' ', d.tool, d.action, d.name, d.revision) AS deploy, coalesce(d.initiated_by, d.principal) AS run_by,
    c.old_value, c.new_value, d.deploy_id, c.evidence
FROM (
    -- A create or a delete is one row, and so is a write whose effect the log does not show.
    SELECT w.* EXCLUDE (evidence), f.path, f.old_value, coalesce(f.evidence, w.evidence) AS evidence,
        CASE WHEN w.created THEN '"(created)"' WHEN w.verb = 'delete' THEN '"(deleted)"' WHEN f.path IS NULL THEN '"(unknown)"' ELSE f.new_value END::JSON AS new_value
    FROM writes w
    LEFT JOIN field_changes f ON f.object_id = w.object_id AND f.seq = w.seq AND NOT w.created AND w.verb <> 'delete'
    WHERE w.outcome IN ('changed', 'accepted') AND NOT starts_with(w.name, 'sh.helm.release.v1.')
        AND f.quieted_by IS NULL AND f.companion IS NOT TRUE
) c JOIN deploys d USING (deploy_id)
WHERE d.tool IN (SELECT tool FROM tools WHERE only_deploys) OR d.action = 'apply'
ORDER BY d.started_at, d.deploy_id, c.ts, c.object_id, c.path
