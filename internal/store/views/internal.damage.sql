-- The rows of effects, with their suspects.
-- @export never

-- Whether a wait has lasted long, and whether refusals have ceased, depends on how far the log goes.
SELECT * EXCLUDE (shows_at, lapses_at, last_at, log_ends_at) REPLACE (if(lapses_at <= log_ends_at, last_at, ended_at) AS ended_at)
FROM internal.effect_rows
LEFT JOIN (SELECT cluster, max(last_event) AS log_ends_at FROM main.activity GROUP BY cluster) USING (cluster)
WHERE shows_at IS NULL OR shows_at <= log_ends_at
