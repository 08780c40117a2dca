-- The findings of the folds, and those that only several objects together tell, which take the place of their drafts.
-- @export never
FROM internal.folded_findings ANTI JOIN internal.joined_findings USING (object_id, finding_id)
UNION ALL BY NAME
SELECT * EXCLUDE (due_at, lapses_at, log_ends_at) REPLACE (
        if(lapses_at < log_ends_at, 'unknown', state) AS state,
        replace(path, chr(31), '') AS path, old_value::JSON AS old_value, new_value::JSON AS new_value,
        coalesce(principal, username) AS principal, coalesce(other_principal, other_username) AS other_principal),
    string_split(path, chr(31))[2:] AS path_elements, false AS reverts, false AS atomic, false AS companion
FROM internal.joined_findings
LEFT JOIN (SELECT cluster, max(last_event) AS log_ends_at FROM main.activity GROUP BY cluster) USING (cluster)
WHERE due_at IS NULL OR due_at <= log_ends_at
