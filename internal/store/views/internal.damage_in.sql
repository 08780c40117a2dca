-- One row per thing that befell an object. audit_id is NULL where no logged write explains it.
-- No cause reaches past its namespace, but DuckDB cannot see that. So this takes a list of them, or NULL for all.
-- @export never
-- @takes namespaces
WITH ailments AS MATERIALIZED (
    FROM internal.pod_ailments_in(namespaces)
), deletions AS MATERIALIZED (
    FROM internal.pod_deletions_in(namespaces)
), outages AS (
    SELECT *, coalesce(ended_at, 'infinity') AS until FROM internal.symptom_facts
    WHERE effect IN ('unavailable', 'no-endpoints') AND (namespaces IS NULL OR list_contains(namespaces, namespace))
), timed AS (
    -- The hour only makes joins equalities, so that a long history costs no more than its length.
    SELECT *, unnest(generate_series(date_trunc('hour', started_at - INTERVAL 5 MINUTE),
        if(effect = 'pod-deleted', started_at + INTERVAL 10 SECOND, coalesce(ended_at, (SELECT max(started_at) FROM outages))), INTERVAL 1 HOUR)) AS hour
    FROM (FROM ailments UNION ALL BY NAME FROM deletions)
), links AS (
    -- A Service depends on the pods that served it last, and a workload on all of its own.
    SELECT *, date_trunc('hour', started_at) AS hour, unnest(if(effect = 'unavailable', [workload], last_pods::JSON::VARCHAR[])) AS link FROM outages
), fates AS (
    SELECT *, unnest([name, workload]) AS link FROM timed WHERE effect IN ('oom-killed', 'crash-loop', 'pod-deleted')
), witnesses AS (
    -- A container may fail its probe some minutes before it dies.
    SELECT o.object_id, o.started_at, o.until, o.effect AS outage, f.* EXCLUDE (object_id, started_at), f.started_at AS since
    FROM links o JOIN fates f USING (cluster, namespace, link, hour)
    WHERE if(f.effect = 'pod-deleted', f.started_at BETWEEN o.started_at - INTERVAL 10 SECOND AND o.started_at + INTERVAL 1 SECOND,
        f.started_at <= least(o.until, o.started_at + INTERVAL 5 MINUTE) AND coalesce(f.ended_at, 'infinity') > o.started_at)
), suspects AS (
    SELECT object_id, started_at, 1 AS rank, since, audit_id, coalesce(target, workload) AS target, workload, coalesce(kind, 'template') AS kind, evidence
    FROM witnesses WHERE effect <> 'pod-deleted' OR outage = 'no-endpoints' AND audit_id IS NOT NULL
    UNION ALL
    -- A rollout retired the pods that served, and their successors did not start.
    SELECT w.object_id, w.started_at, 2, a.started_at, a.audit_id, a.target, a.workload, 'template', a.evidence
    FROM witnesses w JOIN timed a USING (cluster, namespace, workload, hour)
    WHERE w.retired AND a.effect <> 'pod-deleted'
        AND a.started_at <= least(w.until, w.started_at + INTERVAL 5 MINUTE) AND coalesce(a.ended_at, 'infinity') > w.started_at
    UNION ALL
    -- The pods are well, and the Service has let go of them.
    SELECT o.object_id, o.started_at, 3, o.started_at, t.audit_id, t.target, NULL, t.kind, t.evidence
    FROM (FROM outages ANTI JOIN witnesses USING (object_id, started_at) WHERE dropped) o
    JOIN (FROM internal.trigger_facts WHERE kind <> 'config' AND (namespaces IS NULL OR list_contains(namespaces, namespace))) t
        ON (t.cluster, t.namespace, t.target) = (o.cluster, o.namespace, 'services/' || o.name)
    WHERE t.ts BETWEEN o.started_at - INTERVAL 1 MINUTE AND least(o.until - INTERVAL 1 SECOND, o.started_at + INTERVAL 1 SECOND)
    QUALIFY row_number() OVER (PARTITION BY o.object_id, o.started_at ORDER BY t.ts > o.started_at, abs(epoch(o.started_at - t.ts)), t.audit_id) = 1
), causes AS (
    FROM suspects QUALIFY row_number() OVER (PARTITION BY object_id, started_at ORDER BY rank, since, audit_id) = 1
), harms AS (
    SELECT object_id, o.cluster, o.api_group, o.resource, o.namespace, o.name, o.effect, o.started_at, o.ended_at, coalesce(o.workload, c.workload) AS workload,
        c.audit_id, c.target, c.kind, list_filter(['inferred', 'replayed', 'observed'], lambda grade: grade IN (o.evidence, coalesce(c.evidence, '')))[1] AS evidence
    FROM outages o LEFT JOIN causes c USING (object_id, started_at)
    UNION ALL BY NAME
    SELECT * EXCLUDE (looped_at, revised_by), 'template' AS kind FROM ailments
    UNION ALL BY NAME
    SELECT * EXCLUDE (looped_at, revised_by) REPLACE ('crash-loop' AS effect, looped_at AS started_at), 'template' AS kind FROM ailments WHERE looped_at IS NOT NULL
), levers AS (
    SELECT *, unnest(list_distinct([target, workload])) AS lever FROM harms WHERE ended_at IS NOT NULL AND audit_id IS NOT NULL
), pulls AS MATERIALIZED (
    FROM internal.trigger_facts SEMI JOIN (SELECT DISTINCT cluster, namespace FROM internal.symptom_facts WHERE (namespaces IS NULL OR list_contains(namespaces, namespace))) USING (cluster, namespace)
    WHERE (namespaces IS NULL OR list_contains(namespaces, namespace))
), recoveries AS (
    -- The last write, while the harm lasted, to what caused it. A revision whose own pods fell ill meanwhile mended nothing.
    SELECT h.object_id, h.effect, h.started_at, arg_max(t.audit_id, (t.ts, t.audit_id)) AS recovered_by
    FROM (SELECT *, unnest(generate_series(date_trunc('hour', started_at), ended_at + INTERVAL 1 SECOND, INTERVAL 1 HOUR)) AS hour FROM levers) h
    JOIN pulls t ON t.cluster = h.cluster AND t.namespace = h.namespace AND t.target = h.lever AND date_trunc('hour', t.ts) = h.hour
    ANTI JOIN ailments a ON a.revised_by = t.audit_id AND a.audit_id = h.audit_id
    WHERE t.ts > h.started_at AND t.ts <= h.ended_at + INTERVAL 1 SECOND AND t.audit_id <> h.audit_id
        AND if(h.kind = 'scale', t.added_replicas > 0, t.kind NOT IN ('scale', 'delete'))
    GROUP BY ALL
)
SELECT cluster, api_group, resource, namespace, name, audit_id, effect, started_at, ended_at, recovered_by, evidence, object_id, workload, coalesce(by_admission, false) AS by_admission
FROM (FROM harms LEFT JOIN recoveries USING (object_id, effect, started_at) UNION ALL BY NAME FROM deletions WHERE kind = 'scale')
-- One shard holds only a share of the objects, and would join them wrongly.
WHERE NOT EXISTS (FROM internal.settings WHERE key = 'shard' AND value <> '0/1')
