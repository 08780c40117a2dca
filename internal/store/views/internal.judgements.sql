-- One row per value that did harm, and per write that mended harm.
-- @export stored
FROM internal.joined_judgements
