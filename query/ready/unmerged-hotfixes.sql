-- Which hotfixes never reached the manifest?
WITH by_people AS (
    SELECT object_id, audit_id, ts FROM steps
    WHERE kind = 'write' AND actor_class = 'person' AND method NOT IN ('apply', 'client-side-apply')
        AND (tool IS NULL OR tool IN (SELECT tool FROM tools WHERE NOT only_deploys))
), hotfixes AS (
    SELECT cluster, api_group, resource, namespace, name, object_id, ts, path, new_value AS hotfix, coalesce(principal, manager) AS made_by,
        other_manager AS deployer,
        CASE forecast WHEN 'refused' THEN 'blocks the next deploy' WHEN 'keep' THEN 'outlasts the next deploy' ELSE 'stands until the next deploy' END AS fate, evidence
    FROM findings f
    WHERE kind = 'drift' AND severity <> 'info' AND NOT companion
        AND ((object_id, audit_id) IN (SELECT (object_id, audit_id) FROM by_people) OR audit_id IS NULL AND starts_with(manager, 'kubectl-'))
    UNION ALL
    SELECT cluster, api_group, resource, namespace, name, f.object_id, p.ts, path, old_value, other_principal, manager, 'undone by a deploy', evidence
    FROM overrides f JOIN by_people p ON p.object_id = f.object_id AND p.audit_id = f.other_audit_id
    WHERE severity <> 'info' AND NOT companion
        AND (f.object_id, f.audit_id) IN (
            SELECT (object_id, audit_id) FROM steps JOIN tools USING (tool) WHERE only_deploys OR method IN ('apply', 'client-side-apply'))
        AND NOT EXISTS (FROM intents i WHERE i.object_id = f.object_id AND i.path = f.path AND i.manager = f.manager AND i.value = f.old_value)
)
SELECT * EXCLUDE (object_id) FROM hotfixes
UNION ALL BY NAME
SELECT cluster, api_group, resource, namespace, name, ts, manager AS deployer, 'nothing can be told: ' || reason AS fate FROM unknown_intents
ORDER BY ts, namespace, name, path
