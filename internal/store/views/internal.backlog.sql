-- One row per mark of evidence that is not yet analyzed.
-- @export never

-- A running server is always a moment behind, so its marks are awaited for ten seconds before they count as a shortfall.
SELECT object_id, marked_at,
    coalesce(marked_at > now()::TIMESTAMP - INTERVAL 10 SECONDS, false)
        AND NOT (SELECT readonly FROM duckdb_databases() WHERE database_name = current_database()) AS awaited
FROM (SELECT object_id, marked_at FROM internal.pending UNION ALL FROM internal.unjoined)
