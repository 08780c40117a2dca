-- One row per way in which a write got lost.
-- @day ts
-- @export rejoined
-- finding_id: Names the finding; it is the same in every run.
-- kind: override, comeback, conflict, mutation, reset, ignored, orphan, blocked, latent-conflict, drift, mixed-apply, ownership-edit, deleted, stuck, loop or regenerated.
-- severity: info, low, medium or high.
-- mechanism: How an override came about: client-side-apply, apply, forced-apply, update, patch, scale, recreate or conversion. For a deletion: delete, owner-reference, namespace or definition.
-- other_manager: The field manager that it was done to; NULL if unknown.
-- other_username: The user that it was done to; NULL if unknown.
-- deployer: The release, Application or Kustomization that did it, as its kind and then its name if that is known; NULL for any other writer.
-- other_deployer: The same for the writer that it was done to.
-- other_principal: The person or pipeline behind other_username.
-- reverts: Whether an override put back what stood before the other's change.
-- atomic: Whether the leaf is a list or map that is replaced as a whole.
-- summary: The finding in one sentence.
-- other_audit_id: The audit ID of the write that it was done to.
-- advice: What to do about it.
-- lived_seconds: How long the overridden value had stood, or a loop has run; NULL if unknown.
-- lost_entries: The other writer's items that an override dropped from an atomic list, as a JSON array.
-- resolution: How a conflict, an orphan or a block ended: open, forced, yielded, matched, removed or unknown.
-- resolved_at: When a conflict, an orphan or a block ended (UTC).
-- forecast: What the applier's next, unchanged apply will do: keep, revert, refused, mutated, ignored or regenerate.
-- cause: What lies behind the finding, such as hotfix, autoscaler or force; NULL where nothing more is known than its kind.
-- added_entries: The items that an override added to an atomic list, as a JSON array.
-- field_count: How many fields a finding about the whole object concerns.
-- state: open while its loss stands against somebody's wish, or the next deploy would bring it about again; fixed once neither holds; or unknown.
-- did_harm: Whether new_value is known to be the cause of some damage.
-- fixed_by: The audit ID of the write that fixed it; NULL if none did, or the log does not show which.
-- write_count: How many writes a loop has made.
-- detail: What else the finding names: the API version that lost a field, the two owners in a loop, the owner from which an operator writes the object, what a deleted object went with, a finalizer's controller, the pods that use a claim, or what a namespace waits for.
-- origin_id: The same for all deleted or stuck objects that have one cause: the audit ID of the first write that set them off.

-- A write that mended damage overrode nobody's wish: if the next deploy would undo it, a drift says so.
-- And no advice may be to keep a value that did harm. While that harm goes on, its finding is neither routine nor fixed.
SELECT * EXCLUDE (judged_object, judged_write, repair, mended_by, lasts, harmful_paths, is_repair, is_mended, still_harms) REPLACE (
    CASE WHEN is_repair THEN 'info' WHEN still_harms AND severity = 'info' THEN 'medium' ELSE severity END AS severity,
    CASE WHEN is_repair THEN coalesce(quieted_by, 'repair') WHEN NOT still_harms THEN quieted_by END AS quieted_by,
    CASE WHEN is_repair OR is_mended THEN 'fixed' WHEN still_harms THEN 'open' ELSE state END AS state,
    CASE WHEN is_mended THEN mended_by WHEN NOT still_harms THEN fixed_by END AS fixed_by,
    CASE
        WHEN is_repair THEN NULL
        WHEN did_harm THEN 'This value did harm. Put back the one that stood before it, and keep it out of the manifest.'
        ELSE advice
    END AS advice)
FROM (
    SELECT *, repair AND kind <> 'drift' AS is_repair, coalesce(list_contains(harmful_paths, path), false) AS did_harm,
        did_harm AND mended_by IS NOT NULL AS is_mended, did_harm AND lasts AND kind = 'override' AS still_harms
    FROM (SELECT COLUMNS(lambda name: name <> 'did_harm') FROM internal.finding_rows) f
    LEFT JOIN (
        SELECT object_id AS judged_object, audit_id AS judged_write,
            bool_and(repair) AS repair, min(mended_by) AS mended_by, bool_or(lasts) AS lasts,
            list(path) FILTER (NOT repair) AS harmful_paths
        FROM internal.judgements GROUP BY ALL
    ) ON judged_object = f.object_id AND judged_write = if(f.kind IN ('override', 'drift', 'deleted'), f.audit_id, NULL)
)
