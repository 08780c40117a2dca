-- One row per value that a leaf has had, with the stretch in which it stood.
-- value: The value, as JSON.
-- op: How the value came: add, change, set, or baseline if it stood when the leaf was first seen.

-- A value stands until the leaf's next change or the object's deletion. The window is partitioned by
-- every column that users filter on, so that DuckDB can apply their filter before it.
WITH changes AS (
    SELECT o.*, c.seq, c.op, c.new_value, c.evidence, c.origin, c.path AS separated, replace(c.path, chr(31), '') AS path,
        s.ts, s.audit_id, s.manager, s.username
    FROM internal.changes c
    JOIN internal.objects o ON o.object_id = c.object_id
    JOIN internal.steps s ON s.object_id = c.object_id AND s.seq = c.seq
    WHERE c.op <> 'reorder'
), succeeded AS (
    SELECT *, lead(seq) OVER leaf AS next_seq, lead(ts) OVER leaf AS next_ts
    FROM changes
    WINDOW leaf AS (PARTITION BY object_id, cluster, api_group, resource, namespace, name, path, separated ORDER BY seq, op <> 'baseline')
)
SELECT c.cluster, c.api_group, c.resource, c.namespace, c.name, c.path, c.new_value::JSON AS value,
    c.seq AS from_seq, least(c.next_seq, d.seq) AS to_seq, c.ts AS valid_from,
    CASE WHEN c.next_seq IS NULL OR d.seq < c.next_seq THEN d.ts ELSE c.next_ts END AS valid_to,
    CASE WHEN c.op <> 'baseline' THEN c.audit_id END AS audit_id,
    CASE WHEN c.op <> 'baseline' THEN c.manager END AS manager,
    CASE WHEN c.op <> 'baseline' THEN c.username END AS username,
    c.op, c.origin, c.evidence, string_split(c.separated, chr(31))[2:] AS path_elements, c.object_id
FROM succeeded c
ASOF LEFT JOIN (SELECT object_id, seq, ts FROM internal.steps WHERE deleted) d ON d.object_id = c.object_id AND d.seq >= c.seq
WHERE c.op <> 'remove'
