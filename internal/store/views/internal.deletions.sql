-- One row per deletion that Kubernetes carried out, with the write that set it off.
-- @export stored
FROM internal.joined_deletions
