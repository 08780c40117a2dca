-- The findings as each object's fold has told them.
-- @export never
-- @day ts
-- @files findings
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name,
    f.finding_id, f.audit_id, f.ts, f.kind, f.severity, f.mechanism, replace(f.path, chr(31), '') AS path,
    f.manager, f.username, f.other_manager, f.other_username, f.webhook,
    f.old_value::JSON AS old_value, f.new_value::JSON AS new_value, f.reverts, f.atomic, f.evidence, f.summary,
    f.seq, string_split(f.path, chr(31))[2:] AS path_elements, f.other_audit_id, f.advice,
    f.lived_micros / 1e6 AS lived_seconds, f.lost_entries::JSON AS lost_entries,
    f.resolution, f.resolved_at, f.forecast, f.quieted_by, f.companion OR looping.object_id IS NOT NULL AS companion, o.object_id,
    f.cause, f.added_entries::JSON AS added_entries, f.field_count,
    coalesce(f.principal, f.username) AS principal, coalesce(f.other_principal, f.other_username) AS other_principal,
    if(f.lapses_at < log.ended_at, 'unknown', coalesce(f.state, t.state, 'unknown')) AS state, coalesce(f.fixed_by, t.fixed_by) AS fixed_by,
    f.write_count, f.detail, f.deployer, f.other_deployer
FROM internal.findings f
JOIN internal.objects o USING (object_id)
LEFT JOIN internal.standings t ON t.object_id = f.object_id AND t.thread = f.thread
LEFT JOIN (SELECT cluster, max(last_event) AS ended_at FROM internal.activity GROUP BY cluster) log ON log.cluster = o.cluster
-- The rounds of an actor's fight with itself only go along with its loop.
LEFT JOIN (SELECT DISTINCT object_id, manager FROM internal.findings WHERE kind = 'loop' AND severity <> 'info') looping
    ON looping.object_id = f.object_id AND looping.manager = if(f.cause = 'shared-manager' AND f.username = f.other_username, f.manager, NULL)
WHERE f.due_at IS NULL OR f.due_at <= log.ended_at
