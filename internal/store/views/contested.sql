-- One row per field that is fought over: two reverts, or two comebacks.
-- @export rejoined
-- actors: Everyone on either side of a round, as "principal (manager)".
-- rounds: The number of writes that reverted the field or brought it back.
-- first_seen: The time of the first round (UTC).
-- last_seen: The time of the last round (UTC).
-- evidence: The weakest grade among the rounds: observed, replayed or inferred.
-- state: open if any round is, else unknown if any is, else fixed.

-- One write can be both a revert and a comeback, so rounds counts steps.
SELECT cluster, api_group, resource, namespace, name, path,
    list_sort(list_distinct(flatten(list([
        coalesce(principal || ' (' || manager || ')', principal, manager),
        coalesce(other_principal || ' (' || other_manager || ')', other_principal, other_manager)])))) AS actors,
    count(DISTINCT seq) AS rounds, min(ts) AS first_seen, max(ts) AS last_seen,
    CASE WHEN bool_or(evidence = 'inferred') THEN 'inferred' WHEN bool_or(evidence = 'replayed') THEN 'replayed' ELSE 'observed' END AS evidence,
    bool_and(companion) AS companion, path_elements, object_id,
    CASE WHEN bool_or(state = 'open') THEN 'open' ELSE max(state) END AS state
FROM contest_rounds
GROUP BY cluster, api_group, resource, namespace, name, path, path_elements, object_id
HAVING count(*) FILTER (cause = 'revert') >= 2 OR count(*) FILTER (cause = 'comeback') >= 2
