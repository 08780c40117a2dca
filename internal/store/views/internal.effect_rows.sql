-- The effects as they were joined, whatever the log's end.
-- @export stored
FROM internal.joined_effects
