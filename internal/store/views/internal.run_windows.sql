-- One row per Helm revision and Argo CD sync, with the time until which it may have written.
-- @export never

-- Without bodies, the delete of a record is an uninstall only if it was the release's latest. Helm also trims old ones.
WITH real AS (
    SELECT * FROM (
        SELECT *, action IS NOT DISTINCT FROM 'uninstall' AS uninstalls, tool IN (SELECT tool FROM tools WHERE any_client) AS any_client
        FROM internal.run_facts WHERE NOT is_span)
    QUALIFY NOT uninstalls OR evidence = 'observed' OR revision = last_value(if(uninstalls, NULL, revision) IGNORE NULLS) OVER (
        PARTITION BY cluster, application_namespace, application ORDER BY if(uninstalls, ended_at, started_at), object_id)
), bounded AS (
    SELECT *, left(md5(concat_ws(':', object_id, coalesce(audit_id, started_at::VARCHAR), uninstalls)), 12) AS deploy_id,
        least(started_at + INTERVAL 1 HOUR, lead(started_at - INTERVAL 1 MICROSECOND) OVER (
            PARTITION BY cluster, any_client, application_namespace, application ORDER BY started_at, object_id)) AS latest_end
    FROM real
), closings AS (
    -- Without bodies, a Helm run ends with its last update of the record. Hooks make earlier ones.
    SELECT r.deploy_id, max(w.ts) AS closed_at
    FROM bounded r JOIN internal.tool_write_facts w ON w.object_id = r.object_id AND w.principal = r.principal
    WHERE w.is_record AND r.evidence = 'inferred' AND w.audit_id <> r.audit_id AND w.ts BETWEEN r.started_at AND r.latest_end
    GROUP BY ALL
)
SELECT * EXCLUDE (is_span, uninstalls, latest_end, closed_at) REPLACE (coalesce(ended_at, closed_at) AS ended_at),
    least(coalesce(ended_at, closed_at, latest_end), started_at + INTERVAL 1 DAY) AS open_until
FROM bounded LEFT JOIN closings USING (deploy_id)
