-- One row per revert above info, and per apply that brought back a leaf which the same manager had dropped.
-- @day ts
-- @export rejoined
-- cause: revert or comeback.
-- state: Whether the round is open, fixed or unknown, as a finding is.
SELECT cluster, api_group, resource, namespace, name, seq, ts, audit_id, path, 'revert' AS cause,
    manager, username, other_manager, other_username, old_value, new_value,
    finding_id, companion, evidence, path_elements, object_id, principal, other_principal, state
FROM overrides WHERE reverts AND severity <> 'info'
UNION ALL BY NAME
FROM internal.comeback_rounds WHERE cause = 'comeback'
