-- The rounds of contest_rounds that are no reverts. In an export, it has the other rounds too.
-- @export never
-- @day ts
-- @files contest_rounds
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name, c.seq, s.ts, s.audit_id, replace(c.path, chr(31), '') AS path,
    'comeback' AS cause, c.manager, c.username, c.other_manager, c.other_username, NULL::JSON AS old_value, c.value::JSON AS new_value,
    f.finding_id, coalesce(k.companion, false) AS companion, c.evidence,
    string_split(c.path, chr(31))[2:] AS path_elements, o.object_id,
    coalesce(c.principal, c.username) AS principal, coalesce(c.other_principal, c.other_username) AS other_principal,
    coalesce(t.state, 'unknown') AS state
FROM internal.comebacks c
LEFT JOIN (
    SELECT object_id, thread, max(state) AS state
    FROM internal.standings SEMI JOIN (SELECT object_id, path AS thread FROM internal.comebacks) USING (object_id, thread)
    GROUP BY ALL
) t ON t.object_id = c.object_id AND t.thread = c.path
JOIN internal.objects o ON o.object_id = c.object_id
JOIN internal.steps s ON s.object_id = c.object_id AND s.seq = c.seq
LEFT JOIN (SELECT object_id, seq, path, finding_id FROM internal.findings WHERE kind = 'comeback') f
    ON f.object_id = c.object_id AND f.seq = c.seq AND f.path = c.path
LEFT JOIN (
    SELECT DISTINCT object_id, seq, path, companion
    FROM internal.changes SEMI JOIN internal.comebacks USING (object_id, seq, path)
    WHERE companion AND op = 'add'
) k ON k.object_id = c.object_id AND k.seq = c.seq AND k.path = c.path
