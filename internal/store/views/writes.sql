-- One row per write request, however often it was logged.
-- @day ts
-- @export rejoined
SELECT cluster, api_group, resource, namespace, name,
    audit_id, seq, ts, uid, subresource, verb, method, forced, manager, username, user_agent, source_ip, code, outcome, source,
    impersonator, level, truncated, has_request, has_response, resource_version, evidence, created, deleted, object_id, actor_class,
    principal, groups, extra, tool, deploy_id, message
FROM steps LEFT JOIN (SELECT object_id, seq, deploy_id FROM internal.deploy_writes) USING (object_id, seq) WHERE kind = 'write'
