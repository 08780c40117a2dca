-- The rows of deploys, as far as the writes from a time on tell them.
-- @export never
-- @takes since
WITH written AS (
    SELECT deploy_id, min(cluster) AS cluster, min(tool) AS tool, min(application) AS name,
        coalesce(min(application_namespace), if(min(namespace) = max(namespace), min(namespace), '')) AS namespace,
        min(action) AS action, arg_min(username, (ts, object_id)) AS username, min(principal) AS principal, min(ts) AS first_write, max(ts) AS last_write,
        arg_min(change_cause, (ts, object_id)) AS change_cause, bool_or(failed) AS failed, bool_or(coalesce(spanned, true)) AS spanned,
        count(*) FILTER (NOT is_record) AS writes
    FROM internal.deploy_writes JOIN internal.tool_write_facts USING (object_id, seq, ts) WHERE ts >= since GROUP BY deploy_id
)
SELECT r.cluster, r.application_namespace AS namespace, r.application AS name, deploy_id, r.tool, r.revision, r.action,
    coalesce(r.status, if(w.failed, 'failed', NULL)) AS status, r.chart,
    coalesce(r.username, w.username) AS username, r.initiated_by, r.started_at, r.ended_at, r.evidence,
    coalesce(r.principal, w.principal) AS principal, r.requested_by, r.rollback_to, w.change_cause, coalesce(w.writes, 0) AS writes
FROM internal.run_windows r LEFT JOIN written w USING (deploy_id)
UNION ALL BY NAME
-- A Kustomization names a revision only afterwards, so a reconcile takes that of the span which it falls in.
SELECT w.cluster, w.namespace, w.name, w.deploy_id, w.tool, s.revision, w.action, coalesce(s.status, if(w.failed, 'failed', NULL)) AS status,
    w.username, s.initiated_by, w.first_write AS started_at, w.last_write AS ended_at, 'inferred' AS evidence,
    w.principal, s.requested_by, w.change_cause, w.writes
FROM (FROM written ANTI JOIN internal.run_windows USING (deploy_id)) w
LEFT JOIN (FROM internal.run_facts WHERE is_span) s
    ON (s.cluster, s.tool, s.application_namespace, s.application) = (w.cluster, w.tool, w.namespace, w.name)
    AND w.spanned AND w.first_write > s.started_at AND w.first_write <= s.ended_at
