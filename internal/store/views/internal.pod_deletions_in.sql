-- One row per pod that was deleted, with the write that scaled its workload down or deleted it, if one did.
-- @export never
-- @takes namespaces
WITH triggers AS (
    SELECT *, CASE WHEN kind = 'scale' AND lead(added_replicas) OVER scales > 0 THEN lead(audit_id) OVER scales END AS recovered_by
    FROM internal.trigger_facts WHERE kind IN ('template', 'scale', 'delete') AND (namespaces IS NULL OR list_contains(namespaces, namespace))
    WINDOW scales AS (PARTITION BY object_id, kind ORDER BY ts, audit_id)
), retirements AS (
    -- The controller retires pods for a new template too. A write that does both counts as a scale-down.
    FROM triggers WHERE kind <> 'scale' OR added_replicas < 0 QUALIFY row_number() OVER (PARTITION BY object_id, ts ORDER BY kind, audit_id) = 1
), joined AS (
    SELECT p.*, t.kind, t.audit_id, t.recovered_by, t.evidence AS trigger_evidence,
        coalesce(p.retired AND p.born_at <= t.ts AND p.started_at - t.ts < INTERVAL 10 MINUTE AND t.kind <> 'template', false) AS fits, t.added_replicas, t.ts
    FROM (FROM internal.symptom_facts WHERE effect = 'pod-deleted' AND (namespaces IS NULL OR list_contains(namespaces, namespace))) p
    ASOF LEFT JOIN retirements t ON p.cluster = t.cluster AND p.namespace = t.namespace AND p.workload = t.target AND p.started_at + INTERVAL 1 SECOND >= t.ts
), counted AS (
    SELECT *, fits AND (kind = 'delete' OR row_number() OVER (PARTITION BY cluster, namespace, workload, ts, fits ORDER BY started_at, name) <= -added_replicas) AS is_caused
    FROM joined
)
SELECT object_id, cluster, api_group, resource, namespace, name, effect, started_at, ended_at, workload, retired,
    CASE WHEN is_caused THEN kind END AS kind, CASE WHEN is_caused THEN audit_id END AS audit_id, CASE WHEN is_caused THEN recovered_by END AS recovered_by,
    list_filter(['inferred', 'replayed', 'observed'], lambda grade: grade IN (evidence, coalesce(trigger_evidence, '')))[1] AS evidence
FROM counted
