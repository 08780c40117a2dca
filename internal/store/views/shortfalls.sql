-- One row per known reason why the other relations may be incomplete.
-- @export joined
-- cluster: The cluster that it touches; NULL for all.
-- kind: unanalyzed, outdated, partial-export, undiscovered, unfetched, unreadable or shards.
-- source: The file, API group or log service that it concerns.
-- since: The start of the period that it touches (UTC); NULL for no bound.
-- until: The end of that period (UTC); NULL for no bound.
-- count: How many objects are not yet analyzed, or how many shards are missing.
-- detail: The cause.
SELECT cluster, kind, source, since, until, NULL::BIGINT AS count, detail FROM internal.evidence_shortfalls
UNION ALL BY NAME
SELECT cluster, 'unanalyzed' AS kind, count(DISTINCT object_id) AS count
FROM internal.backlog JOIN internal.objects USING (object_id) WHERE NOT awaited GROUP BY cluster
UNION ALL BY NAME
SELECT 'outdated' AS kind FROM internal.settings WHERE key = 'outdated' AND value <> ''
UNION ALL BY NAME
SELECT 'shards' AS kind, split_part(value, '/', 2)::BIGINT - 1 AS count, 'this database holds only shard ' || value AS detail
FROM internal.settings WHERE key = 'shard' AND value <> '0/1'
