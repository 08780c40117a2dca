package clause

import (
	"cmp"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Severities and States are lists in SQL, the least pressing first. A rank is a position in one.
const (
	Severities = `['info', 'low', 'medium', 'high']`
	States     = `['fixed', 'unknown', 'open']`
)

// SeverityRank orders severities from 1, for info, to 4.
const SeverityRank = `list_position(` + Severities + `, severity)`

// findingActors are the columns in which Filter.Actor is looked for.
var findingActors = []string{"username", "manager", "other_username", "other_manager", "webhook", "principal", "other_principal"}

// RuledFindings is a subquery: the findings in the filter's scope and period and of its
// kinds, with its rules applied, and with the further columns acknowledged and user_quieted.
func (f Filter) RuledFindings(params Params) string {
	where := f.whereFound(params)
	if len(f.Causes) > 0 {
		params["causes"] = JSONList(f.Causes)
		byActor := Filter{Cluster: f.Cluster, Actor: f.Actor, WholeActor: f.WholeActor}.Where(params, "", findingActors...)
		where = "(" + where + " OR list_contains($causes::VARCHAR::JSON::VARCHAR[], audit_id) AND " + byActor + ")"
	}
	if f.AuditID+f.Path != "" {
		params["audit_id"], params["focus"] = f.AuditID, JSONList(append([]string{f.Path}, f.AlsoPaths...))
		where += " AND (audit_id = $audit_id OR list_contains($focus::VARCHAR::JSON::VARCHAR[], path))"
	}
	where += " AND " + f.InStates(params)
	if len(f.Kinds) > 0 {
		params["kinds"] = JSONList(f.Kinds)
		where += " AND list_contains($kinds::VARCHAR::JSON::VARCHAR[], kind)"
	}
	return `(
		SELECT * EXCLUDE (quiet_reason, user_quieted) REPLACE (
			if(user_quieted, 'info', severity) AS severity, if(user_quieted, quiet_reason, quieted_by) AS quieted_by), user_quieted
		FROM (
			SELECT *, quiet_reason IS NOT NULL AND severity <> 'info' AS user_quieted
			FROM ` + f.judged(params, "findings") + ` WHERE NOT companion AND ` + where + `))`
}

// RuledRounds is a subquery: the contest_rounds in the filter's scope and period that its rules
// do not quiet, with the further column acknowledged. To a rule, every round is an override or a comeback.
func (f Filter) RuledRounds(params Params) string {
	const rounds = `(SELECT *, if(cause = 'comeback', cause, 'override') AS kind, NULL::VARCHAR AS webhook FROM contest_rounds)`
	return `(
		SELECT * EXCLUDE (kind, webhook, quiet_reason) FROM ` + f.judged(params, rounds) + `
		WHERE NOT companion AND quiet_reason IS NULL AND ` + f.whereFound(params) + `)`
}

// whereFound is Where for findings. A question about a namespace includes its Namespace object, which is in none.
func (f Filter) whereFound(params Params) string {
	namespaces := f.NamespaceList()
	f.Namespace, f.Namespaces = "", nil
	where := f.Where(params, "ts", findingActors...)
	if len(namespaces) == 0 {
		return where
	}
	params["places"] = JSONList(namespaces)
	return where + ` AND list_contains($places::VARCHAR::JSON::VARCHAR[], if(resource = 'namespaces' AND api_group = '', name, namespace))`
}

// InStates is the condition of States.
func (f Filter) InStates(params Params) string {
	if len(f.States) == 0 {
		return "true"
	}
	params["states"] = JSONList(f.States)
	return "list_contains($states::VARCHAR::JSON::VARCHAR[], state)"
}

// Urgency orders states from 1, for fixed, to 3, for open.
const Urgency = `list_position(` + States + `, state)`

// SevereEnough is the condition of MinSeverity.
func (f Filter) SevereEnough(params Params) string {
	params["min_severity"] = string(cmp.Or(f.MinSeverity, model.Info))
	return SeverityRank + ` >= list_position(` + Severities + `, $min_severity::VARCHAR)`
}

// WithFindingContext adds what a Finding takes from its step to the rows of a relation called found, which must be short enough to hold.
// Its conditions sit inside the join keys: beside them, they would turn each join into a nested loop.
func (f Filter) WithFindingContext() string {
	const isWanted = "audit_id IN (SELECT audit_id FROM found)"
	return `
		SELECT found.* EXCLUDE (resolved_at, companion, user_quieted), s.candidates, r.outcome AS rollout, deploy
		FROM found` + f.joinDeploy("found", isWanted) + `
		LEFT JOIN (SELECT object_id, seq, candidates FROM steps WHERE candidates IS NOT NULL) s
			ON s.object_id = found.object_id AND s.seq = if(found.username IS NULL, found.seq, NULL)
		LEFT JOIN (FROM rollouts WHERE object_id IN (SELECT object_id FROM found)) r
			ON r.object_id = found.object_id AND r.seq = if(` + InPodTemplate + `, found.seq, NULL)`
}
