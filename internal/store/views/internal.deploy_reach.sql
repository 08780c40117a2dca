-- One row per object and write of a run: those that it sent to the object, and those that led Kubernetes to delete it.
-- @export never
SELECT object_id, audit_id, deploy_id, seq FROM internal.deploy_writes
UNION ALL
SELECT d.object_id, d.audit_id, w.deploy_id, w.seq
FROM internal.deletions d JOIN internal.deploy_writes w ON w.object_id = d.target_id AND w.audit_id = d.audit_id
