-- The steps, with each deletion that Kubernetes carried out charged to the write that set it off.
-- @export never

-- went_with names the object that the write deleted. It is empty where the write gave this one an owner that is not there.
SELECT s.* REPLACE (
        coalesce(d.audit_id, s.audit_id) AS audit_id,
        if(d.object_id IS NULL, s.manager, d.manager) AS manager,
        if(d.object_id IS NULL, s.username, d.username) AS username,
        if(d.object_id IS NULL, s.principal, coalesce(d.principal, d.username)) AS principal,
        if(d.object_id IS NULL, s.control_plane, d.routine) AS control_plane,
        if(d.object_id IS NULL, s.actor_class, NULL) AS actor_class,
        if(d.object_id IS NULL, s.user_agent, NULL) AS user_agent,
        if(d.object_id IS NULL, s.source_ip, NULL) AS source_ip),
    d.carried_out_by, if(d.target_id = d.object_id, '', d.target) AS went_with
FROM main.steps s
LEFT JOIN internal.deletions d ON d.object_id = s.object_id AND d.carried_out_by = s.audit_id
