-- One row per write that is known to be part of one run.
-- @export never
-- @computed FROM internal.deploy_writes_from('-infinity'::TIMESTAMP)
FROM internal.joined_deploy_writes
