-- One row per write, from a time on, that is known to be part of one run.
-- @export never
-- @takes since

WITH tool_writes AS NOT MATERIALIZED (
    FROM internal.tool_write_facts JOIN (SELECT DISTINCT tool, any_client, longest_pause FROM tools) USING (tool) WHERE ts >= since
), open_runs AS (
    -- The minute and the clue, which is the application or else the client, only make the next join an equality.
    SELECT *, unnest(list_distinct([
        hash(application, application_namespace), hash(application, NULL::VARCHAR), hash(cluster, if(any_client, tool, principal), true)
    ])) AS clue
    FROM (SELECT *, unnest(generate_series(date_trunc('minute', started_at), open_until, INTERVAL 1 MINUTE)) AS minute
        FROM internal.run_windows WHERE open_until >= since)
), candidates AS (
    SELECT w.object_id, w.seq, w.audit_id, w.ts, r.deploy_id, NOT r.any_client AND w.namespace = r.application_namespace AS at_home
    FROM tool_writes w JOIN open_runs r ON r.minute = date_trunc('minute', w.ts)
        AND r.clue = if(w.application IS NULL,
            hash(w.cluster, if(w.any_client, w.tool, w.principal), true), hash(w.application, w.application_namespace))
    WHERE w.ts BETWEEN r.started_at AND r.open_until
        AND (w.cluster = r.cluster OR r.remote AND w.application IS NOT NULL)
        AND if(r.any_client, w.tool = r.tool, w.principal = r.principal AND w.user_agent IS NOT DISTINCT FROM r.user_agent)
        -- Snapshots miss runs, so one that only a snapshot shows is not known to be the only one.
        AND if(w.application IS NULL, r.audit_id IS NOT NULL,
            w.application = r.application AND coalesce(w.application_namespace = r.application_namespace, true))
), placed AS (
    SELECT object_id, seq, audit_id, ts,
        CASE WHEN count(*) = 1 THEN min(deploy_id) WHEN count(*) FILTER (at_home) = 1 THEN min(deploy_id) FILTER (at_home) END AS deploy_id
    FROM candidates GROUP BY ALL
), pauses AS (
    -- The rest tell of no run. One ends when its client pauses, or comes to an object a second time.
    SELECT series, ts, object_id, seq, audit_id, part,
        coalesce(ts - lag(ts) OVER (PARTITION BY series ORDER BY ts, object_id, seq) > longest_pause, true) AS pause
    FROM tool_writes ANTI JOIN placed USING (object_id, seq) WHERE NOT is_record
), bursts AS (
    SELECT *, sum(pause::INTEGER) OVER (PARTITION BY series ORDER BY ts, object_id, seq) AS burst FROM pauses
), visits AS (
    SELECT *, count(*) FILTER (part IS NULL) OVER (PARTITION BY series, burst, object_id ORDER BY seq) + (part IS NOT NULL)::INTEGER AS visit
    FROM bursts
), laps AS (
    SELECT *, max(visit) OVER (PARTITION BY series, burst ORDER BY ts, object_id, seq) AS lap FROM visits
)
SELECT object_id, seq, audit_id, ts, deploy_id FROM placed WHERE deploy_id IS NOT NULL
UNION ALL
SELECT object_id, seq, audit_id, ts,
    left(md5(first_value(concat_ws(':', object_id, audit_id)) OVER (PARTITION BY series, burst, lap ORDER BY ts, object_id, seq)), 12)
FROM laps QUALIFY bool_or(part IS DISTINCT FROM 'incidental') OVER (PARTITION BY series, burst, lap)
