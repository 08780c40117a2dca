-- One row per keyed list, such as env, whose items a step put in another order. The list is no leaf, so field_changes lacks it.
-- @day ts
-- path: The list.
-- op: Always reorder. The columns are those of field_changes, so that the two can be joined with UNION ALL.
-- old_value: The keys of the items in their order before, as a JSON array.
-- new_value: The keys of the items in their order afterwards, as a JSON array.
-- step_kind: The kind of the step, as in steps.kind.
SELECT o.cluster, o.api_group, o.resource, o.namespace, o.name, s.audit_id,
    c.seq, s.ts, replace(c.path, chr(31), '') AS path, c.op,
    c.old_value::JSON AS old_value, c.new_value::JSON AS new_value, s.manager, s.username, c.evidence,
    string_split(c.path, chr(31))[2:] AS path_elements, s.method, s.kind AS step_kind, c.origin, c.webhook,
    c.quieted_by, c.companion, s.candidates::JSON AS candidates, o.object_id,
    coalesce(s.principal, s.username) AS principal
FROM internal.changes c
JOIN internal.objects o ON o.object_id = c.object_id
JOIN internal.steps s ON s.object_id = c.object_id AND s.seq = c.seq
WHERE c.op = 'reorder'
