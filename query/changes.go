package query

import (
	"context"
	"iter"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// The ops of a Change beyond those of field_changes.
const (
	// OpOwners changes who owns a leaf, and not its value.
	OpOwners model.Op = "owners"
	// OpCreate and OpDelete are about the whole object.
	OpCreate model.Op = "create"
	OpDelete model.Op = "delete"
	// OpUnknown is a write that succeeded, of which the evidence does not show the effect.
	OpUnknown model.Op = "unknown"
	// OpUndone is a write that asked for another value, which admission or the server undid.
	OpUndone model.Op = "undone"
)

// Change is one thing that a step did to a leaf, or to its object if Path is empty.
type Change struct {
	model.Object
	Seq    int         `json:"seq"`
	At     time.Time   `json:"ts"`
	Path   Text        `json:"path"`
	Op     model.Op    `json:"op"`
	Old    model.Value `json:"old_value"`
	New    model.Value `json:"new_value"`
	Parsed model.Path  `json:"-"`
	// Asked is the value that an OpUndone asked for.
	Asked model.Value `json:"asked_value"`
	// Gained and Lost are the owners that the step gave the leaf and took from it. Only History fills them in.
	Gained []Holder `json:"owners_gained"`
	Lost   []Holder `json:"owners_lost"`

	Manager     Text              `json:"manager"`
	Username    Text              `json:"username"`
	Candidates  []model.Candidate `json:"candidates"`
	Method      Text              `json:"method"`
	Forced      *bool             `json:"forced"`
	Subresource string            `json:"subresource"`
	AuditID     Text              `json:"audit_id"`
	StepKind    model.StepKind    `json:"step_kind"`
	// NotBefore is set where the change is only known to lie between then and At.
	NotBefore *time.Time `json:"not_before"`
	Origin    Text       `json:"origin"`
	Webhook   Text       `json:"webhook"`

	// Override is the severity, if the change is an override above info.
	Override Text `json:"override"`
	// Rollout is how the rollout ended that the step set off, if it set one off.
	Rollout   Text           `json:"rollout"`
	QuietedBy Text           `json:"quieted_by"`
	Evidence  model.Evidence `json:"evidence"`

	Principal Text `json:"principal"`
	// Deploy is nil unless the write was part of a notable one.
	Deploy *Deploy `json:"deploy"`
	// WentWith is set on a deletion that Kubernetes carried out, and the actor then set it off: by deleting the object named,
	// or if that is empty by giving this one an owner that is not there.
	WentWith *string `json:"went_with,omitempty"`
	// Since is when the object first changed, in a row of Diff.
	Since time.Time `json:"-"`
}

// Actor is who made the change.
func (c Change) Actor() model.Actor { return actor(c.Manager, c.Username, c.Principal) }

// asSnapshot strips a baseline of its step's writer, whose response only showed the value.
func (c Change) asSnapshot() Change {
	return Change{
		Object: c.Object, Seq: c.Seq, At: c.At, Path: c.Path, Parsed: c.Parsed, Op: c.Op, New: c.New,
		Gained: c.Gained, StepKind: model.StepSnapshot, Evidence: c.Evidence,
	}
}

// Holder is one entry of managedFields.
type Holder struct {
	Manager     string          `json:"manager"`
	Operation   model.Operation `json:"operation"`
	Subresource string          `json:"subresource"`
}

// attributed completes the rows of a relation called events from their steps, and keeps those in the filter's period and by its actor.
func attributed(params Params, filter Filter) string {
	scope := filter.Where(params, "")
	return `
		SELECT s.cluster, s.api_group, s.resource, s.namespace, s.name, s.ts, e.*,
			s.manager, s.username, s.principal, s.candidates, s.method, s.forced, s.subresource, s.audit_id,
			s.kind AS step_kind, s.not_before, s.went_with,
			` + clause.Severities + `[o.rank] AS override, r.outcome AS rollout, deploy
		FROM events e
		JOIN (
			FROM ` + filter.ChargedSteps(params) + `
			WHERE ` + filter.Where(params, "ts", "username", "principal", "manager") + ` AND ` + ofRequest(params, filter) + `
		) s ON s.object_id = e.object_id AND s.seq = e.seq
		LEFT JOIN (
			SELECT object_id, seq, path, max(` + clause.SeverityRank + `)::TINYINT AS rank
			FROM overrides WHERE severity <> 'info' AND ` + scope + ` GROUP BY ALL
		) o ON o.object_id = e.object_id AND o.seq = e.seq AND o.path = e.path
		LEFT JOIN (FROM rollouts WHERE ` + scope + `) r ON r.object_id = e.object_id AND r.seq = e.seq` + filter.JoinDeploy("s")
}

// ofRequest keeps the charged steps of the filter's request or deploy, if it names one.
func ofRequest(params Params, filter Filter) string {
	switch {
	case filter.AuditID != "":
		params["audit_id"] = filter.AuditID
		return "$audit_id IN (audit_id, carried_out_by)"
	case filter.Deploy != "":
		params["deploy"] = filter.Deploy
		return "(object_id, audit_id) IN (SELECT (object_id, audit_id) FROM internal.deploy_reach WHERE deploy_id = $deploy)"
	}
	return "true"
}

// RoutineChanges counts the changes under a filter that a list leaves out unless asked for them.
func RoutineChanges(ctx context.Context, source Source, filter Filter) (int, error) {
	params := Params{}
	return count(ctx, source, Statement{`
		SELECT count(*) AS count FROM (SELECT *, NULL AS carried_out_by FROM field_changes)
		WHERE (quieted_by IS NOT NULL OR path_elements[1] = '.status') AND NOT companion
			AND ` + filter.Where(params, "ts", "username", "manager") + ` AND ` + ofRequest(params, filter), params})
}

// History lists each change of value or owner at or beneath a path of the filter's object, in storage
// order. The root path gives the whole object, and then routine changes come only if asked for.
func History(ctx context.Context, source Source, filter Filter, path model.Path, withRoutine bool) ([]Change, error) {
	return collect(StreamHistory(ctx, source, filter, path, withRoutine))
}

// StreamHistory is History in bounded memory.
func StreamHistory(ctx context.Context, source Source, filter Filter, path model.Path, withRoutine bool) iter.Seq2[Change, error] {
	params := Params{}
	object := filter.Where(params, "")
	leaves := object + " AND " + within(params, path)
	wholeSteps, shown := "deleted", "true"
	if path == "" {
		wholeSteps = "deleted OR created OR " + clause.UnseenWrite(object)
		if !withRoutine {
			shown = "quieted_by IS NULL AND path_elements[1] <> '.status'"
		}
	}
	params["asked"] = path.String()
	changes := Stream[Change](ctx, source, Statement{`
		WITH value_changes AS (
			SELECT object_id, seq, path, path_elements, op, old_value, new_value, origin, webhook, quieted_by, companion, evidence
			FROM ` + clause.Changes + ` WHERE ` + leaves + `
			UNION ALL BY NAME
			SELECT object_id, from_seq AS seq, path, path_elements, op, value AS new_value, evidence
			FROM field_values WHERE op = 'baseline' AND ` + leaves + `
			UNION ALL BY NAME
			SELECT DISTINCT object_id, seq, path, path_elements, 'undone' AS op, new_value AS old_value, new_value, old_value AS asked_value,
				if(kind = 'mutation', 'webhook', 'server') AS origin, webhook, evidence
			FROM findings ANTI JOIN (SELECT object_id, seq, path FROM field_changes WHERE ` + leaves + `) USING (object_id, seq, path)
			WHERE kind IN ('mutation', 'ignored') AND severity <> 'info' AND old_value IS NOT NULL AND NOT companion AND ` + leaves + `
		), owner_changes AS (
			SELECT object_id, seq, path, path_elements, list(holder ORDER BY holder) FILTER (gained) AS owners_gained,
				list(holder ORDER BY holder) FILTER (NOT gained) AS owners_lost, min(evidence) AS evidence
			FROM (
				SELECT object_id, path, path_elements, evidence, {manager: manager, operation: operation, subresource: subresource} AS holder,
					unnest([from_seq, to_seq]) AS seq, unnest([true, false]) AS gained
				FROM ownership WHERE ` + leaves + `)
			WHERE seq IS NOT NULL GROUP BY ALL
		), first_sight AS (
			-- The first owners of an object that was not seen being created were there before.
			SELECT seq FROM steps WHERE NOT created AND ` + object + ` AND seq = (SELECT min(from_seq) FROM ownership WHERE ` + object + `)
		), leaf_events AS (
			SELECT object_id, seq, path, path_elements, coalesce(v.op, if(seq = (FROM first_sight), 'baseline', 'owners')) AS op,
				v.old_value, v.new_value, v.asked_value, v.origin, v.webhook, v.quieted_by,
				o.owners_gained, o.owners_lost, coalesce(v.evidence, o.evidence) AS evidence
			FROM value_changes v FULL JOIN owner_changes o USING (object_id, seq, path, path_elements)
			WHERE v.companion IS NOT TRUE OR path = $asked
		), events AS (
			FROM leaf_events ANTI JOIN (SELECT seq FROM steps WHERE deleted AND ` + object + `) USING (seq) WHERE ` + shown + `
			UNION ALL BY NAME
			SELECT object_id, seq, ` + wholeStepOp + ` AS op, evidence FROM steps WHERE (` + wholeSteps + `) AND ` + object + `
		)` + attributed(params, filter) + `
		ORDER BY e.seq, e.op <> 'baseline', e.path NULLS FIRST`, params})
	return func(yield func(Change, error) bool) {
		for c, err := range changes {
			if c.Op == model.OpBaseline {
				c = c.asSnapshot()
			}
			if c.Op == model.OpBaseline && filter.Actor != "" || c.Op == OpOwners && c.Parsed != path && c.Parsed.IsItemKey() {
				continue
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

// notRoutineLeaf also leaves out how a pod is marked on its way out. Its delete is told by itself.
const notRoutineLeaf = `quieted_by IS NULL
	AND NOT (resource = 'pods' AND path IN ('.metadata.deletionTimestamp', '.metadata.deletionGracePeriodSeconds'))`

// notRoutineObject keeps the creates and deletes that are worth telling.
var notRoutineObject = clause.HasHistory + " AND NOT " + clause.ByControlPlane + " AND NOT " + clause.IsHelmRelease

const wholeStepOp = `CASE WHEN deleted THEN 'delete' WHEN created THEN 'create' ELSE 'unknown' END`

// Timeline lists what changed across objects, oldest first. A create is one change, plus the leaves on which it overrode.
// Unless withRoutine is set, it leaves out routine changes and what Kubernetes' own controllers create and delete.
func Timeline(ctx context.Context, source Source, filter Filter, withRoutine bool) ([]Change, error) {
	return collect(StreamTimeline(ctx, source, filter, withRoutine))
}

// StreamTimeline is Timeline in bounded memory.
func StreamTimeline(ctx context.Context, source Source, filter Filter, withRoutine bool) iter.Seq2[Change, error] {
	params := Params{}
	scope := filter.Where(params, "ts")
	leaves, wholes := "true", "true"
	if !withRoutine {
		leaves, wholes = notRoutineLeaf, notRoutineObject
	}
	return Stream[Change](ctx, source, Statement{`
		WITH whole_steps AS (
			SELECT object_id, seq FROM steps WHERE (created OR deleted) AND ` + scope + `
		), events AS (
			SELECT object_id, seq, path, path_elements, op, old_value, new_value, origin, webhook, quieted_by, evidence
			FROM ` + clause.Changes + `
			WHERE NOT companion AND step_kind <> 'correction' AND ` + leaves + ` AND ` + scope + `
				AND ((object_id, seq) NOT IN (SELECT (object_id, seq) FROM whole_steps) OR (object_id, seq, path) IN (
					SELECT (object_id, seq, path) FROM overrides SEMI JOIN whole_steps USING (object_id, seq)
					WHERE severity <> 'info' AND ` + scope + `))
			UNION ALL BY NAME
			SELECT object_id, seq, ` + wholeStepOp + ` AS op, evidence FROM internal.charged_steps
			WHERE name <> '' AND (created OR deleted OR ` + clause.UnseenWrite(scope) + `) AND ` + wholes + ` AND ` + scope + `
		), attributed AS MATERIALIZED (` + attributed(params, filter) + `)
		-- The rows are set aside first, because a long sort does not fit in memory beside the joins that feed it.
		FROM attributed ORDER BY ts, object_id, seq, path NULLS FIRST`, params})
}
