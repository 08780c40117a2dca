-- One row per time that a pod was killed, crashed or could not start, with the write that is to blame, if one is.
-- @export never
-- @takes namespaces

-- A write is a candidate only through what joins it to the pod. Time merely rules candidates out.
WITH ailing AS (
    FROM internal.symptom_facts WHERE resource = 'pods' AND effect <> 'pod-deleted' AND (namespaces IS NULL OR list_contains(namespaces, namespace))
), triggers AS (
    FROM internal.trigger_facts SEMI JOIN ailing USING (cluster, namespace) WHERE kind IN ('template', 'config') AND (namespaces IS NULL OR list_contains(namespaces, namespace))
), revisions AS (
    SELECT *, row_number() OVER life AS ordinal, lag(ts) OVER life AS previous_ts
    FROM triggers WHERE revision IS NOT NULL WINDOW life AS (PARTITION BY object_id ORDER BY ts, audit_id)
), revised AS (
    -- A rollback brings a revision back under its old name. Timestamps of birth are whole seconds.
    SELECT a.*, coalesce(r.ordinal, 0) AS ordinal, r.audit_id AS revised_by, r.ts AS revised_at, r.evidence AS revision_evidence, r.restart, r.previous_ts,
        CASE WHEN a.effect = 'oom-killed' THEN r.limited_by ->> ('$."' || a.subject || '"') END AS lowered_by
    FROM ailing a ASOF LEFT JOIN revisions r
        ON a.cluster = r.cluster AND a.namespace = r.namespace AND a.workload = r.target AND a.revision = r.revision AND a.born_at + INTERVAL 2 SECOND >= r.ts
), marked AS (
    -- An episode runs on through attempts to mend it, so that they are not blamed for it.
    SELECT *, max(coalesce(ended_at, 'infinity')) OVER earlier AS ailing_until,
        coalesce(ordinal > max(ordinal) OVER earlier + 1 OR started_at - INTERVAL 10 MINUTE > ailing_until OR coalesce(revised_at > ailing_until, false), true) AS is_onset
    FROM revised
    WINDOW earlier AS (PARTITION BY cluster, namespace, workload, effect, subject, limited_by IS NULL ORDER BY started_at, object_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), episodes AS (
    SELECT *, last_value(CASE WHEN is_onset THEN hash(object_id, effect, started_at) END IGNORE NULLS)
        OVER (PARTITION BY cluster, namespace, workload, effect, subject, limited_by IS NULL ORDER BY started_at, object_id) AS episode
    FROM marked
), onsets AS (
    SELECT *, started_at - revised_at < INTERVAL 30 MINUTE AS is_new FROM episodes WHERE is_onset
), configs AS (
    SELECT *, unnest(list_concat(mounts::JSON::VARCHAR[], reads::JSON::VARCHAR[])) AS target FROM onsets
), suspects AS (
    -- The lowest rank is the cause.
    SELECT episode, if(o.started_at - t.ts < INTERVAL 1 DAY OR t.ts = revised_at, 1, 4) AS rank, t.target, t.ts, t.audit_id,
        if(rank = 1, t.evidence, 'inferred') AS evidence
    FROM onsets o JOIN triggers t ON (t.cluster, t.namespace, t.target, t.audit_id) = (o.cluster, o.namespace, o.workload, o.lowered_by)
    UNION ALL
    SELECT episode, if(restart, 5, 2), workload, revised_at, revised_by, revision_evidence FROM onsets WHERE is_new
    UNION ALL
    -- Configuration that was written along with a new revision yields to it, unless that revision is a mere restart.
    SELECT episode, if(t.ts > revised_at + INTERVAL 1 MINUTE, 1.5, 3), t.target, t.ts, t.audit_id, 'inferred'
    FROM configs o JOIN triggers t USING (cluster, namespace, target)
    WHERE t.ts < o.started_at AND (t.ts < o.born_at + INTERVAL 1 SECOND OR list_contains(mounts::JSON::VARCHAR[], t.target))
        AND (o.started_at - t.ts < INTERVAL 30 MINUTE OR is_new AND o.restart AND t.ts > o.previous_ts)
), causes AS (
    FROM suspects QUALIFY row_number() OVER (PARTITION BY episode ORDER BY rank, ts DESC, audit_id) = 1
)
SELECT e.object_id, e.cluster, e.api_group, e.resource, e.namespace, e.name, e.effect, e.started_at, e.ended_at, e.looped_at, e.workload, e.revised_by,
    coalesce(e.limited_by, c.audit_id) AS audit_id, e.limited_by IS NOT NULL AS by_admission,
    if(e.limited_by IS NULL, c.target, e.workload) AS target,
    if(e.limited_by IS NULL, list_filter(['inferred', 'replayed', 'observed'], lambda grade: grade IN (e.evidence, coalesce(c.evidence, '')))[1], e.evidence) AS evidence
FROM episodes e LEFT JOIN causes c USING (episode)
