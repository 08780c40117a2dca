-- One row per thing that befell an object because of a write.
-- @export joined
-- audit_id: The write that caused it.
-- effect: oom-killed, crash-loop, image-pull, unschedulable, pod-deleted, unavailable or no-endpoints.
-- started_at: When it began (UTC).
-- ended_at: When it ended (UTC); NULL while it lasts.
-- recovered_by: The audit ID of the write that ended it.
SELECT * EXCLUDE (workload, by_admission) FROM internal.damage_in(NULL::VARCHAR[]) WHERE audit_id IS NOT NULL
