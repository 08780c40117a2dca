-- One row per symptom: something that befell an object, whether or not a write explains it.
-- @export joined
-- audit_id: The write that caused it; NULL unless evidence singles one out.
-- effect: The kind of symptom, such as no-endpoints, crash-loop or refused. One that has no name is called after its reason.
-- started_at: When it began (UTC).
-- ended_at: When it ended (UTC); NULL while it lasts.
-- recovered_by: The audit ID of the write that ended it.
-- trigger_id: The audit ID of a write that only set off what the cause had prepared.
-- proof: How the cause is known: named, field, removed, collected, new-pods, undone, in-step or admission.
-- reason: The reason that the kubelet, a controller or the server gave.
-- message: Their message.
-- workload: The workload that was hit, or that runs or uses what was, as resource/name.
-- requests: How many requests were refused.
-- requester: The user whose requests were refused.
SELECT cluster, api_group, resource, namespace, name, audit_id, effect, started_at, ended_at, recovered_by, evidence, object_id,
    trigger_id, proof, reason, message, workload, requests, requester
FROM internal.damage
