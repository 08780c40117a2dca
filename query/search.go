package query

import (
	"context"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// KnownObject is an object, and when the evidence shows it.
type KnownObject struct {
	model.Object
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Deleted   bool      `json:"deleted"`
}

// containsAll is the condition that an expression holds every word, whatever their case.
func containsAll(params Params, expression string, words []string) string {
	condition := "true"
	for _, word := range words {
		name := "word" + strconv.Itoa(len(params))
		params[name] = word
		condition += " AND contains(lower(" + expression + "), lower($" + name + "::VARCHAR))"
	}
	return condition
}

// SearchObjects lists the objects under the filter, of a type unless that is empty, whose namespace and name hold every word.
// An exact name comes first, and what controllers make and discard comes last.
func SearchObjects(ctx context.Context, source Source, filter Filter, typeName string, words []string) ([]KnownObject, error) {
	params := Params{"words": clause.JSONList(words)}
	where := filter.Where(params, "") + " AND " + containsAll(params, "concat_ws(' ', namespace, name)", words)
	if typeName == "" && len(words) == 0 {
		where += " AND " + clause.HasHistory
	}
	if typeName != "" {
		where += " AND " + clause.IsType(typeName, func(field, value string) string {
			params[field] = value
			return "$" + field + "::VARCHAR"
		})
	}
	return Select[KnownObject](ctx, source, Statement{`
		FROM objects WHERE ` + where + `
		ORDER BY list_contains($words::VARCHAR::JSON::VARCHAR[], name) DESC, deleted,
			resource IN ('pods', 'replicasets', 'controllerrevisions', 'endpoints', 'endpointslices', 'events', 'leases')
				OR ` + clause.IsHelmRelease + `,
			last_seen DESC, object_id` + filter.Limit(), params})
}

// NameKind says what a Name stands for.
type NameKind string

// The kinds of name.
const (
	NameOfNamespace NameKind = "namespace"
	NameOfActor     NameKind = "actor"
	NameOfRelease   NameKind = "release"
	NameOfWrite     NameKind = "write"
	NameOfFinding   NameKind = "finding"
)

// Name is something other than an object that a user can ask about by name or id.
type Name struct {
	Kind NameKind `json:"kind"`
	Name string   `json:"name"`
}

// shortestID is how much of an id must be given for it to be looked for.
const shortestID = 6

// SearchNames lists the namespaces, actors, webhooks and releases under the filter that hold a text, and the
// audit ids and finding ids that start with it. The filter's Top bounds each kind.
func SearchNames(ctx context.Context, source Source, filter Filter, text string) ([]Name, error) {
	params := Params{}
	scope, holds := filter.Where(params, ""), containsAll(params, "name", []string{text})
	first := func(kind NameKind, relation string) string {
		return `(SELECT DISTINCT '` + string(kind) + `' AS kind, name FROM (` + relation + `)
			WHERE ` + holds + ` ORDER BY length(name), name` + filter.Limit() + `)`
	}
	sql := `WITH seen AS (SELECT DISTINCT namespace, username, manager, principal FROM steps WHERE ` + scope + `)` +
		first(NameOfNamespace, `SELECT namespace AS name FROM seen`) +
		` UNION ALL ` + first(NameOfActor, `SELECT unnest([username, manager, principal]) AS name FROM seen
			UNION ALL SELECT DISTINCT webhook FROM findings WHERE `+scope) +
		` UNION ALL ` + first(NameOfRelease, `SELECT application AS name FROM (
			SELECT cluster, application_namespace AS namespace, application FROM internal.run_facts
			UNION ALL SELECT cluster, coalesce(application_namespace, namespace), application FROM internal.tool_write_facts) WHERE `+scope)
	if len(text) >= shortestID {
		params["id"] = text
		sql += ` UNION ALL ` + first(NameOfWrite, `SELECT audit_id AS name FROM steps WHERE starts_with(audit_id, $id::VARCHAR) AND `+scope) +
			` UNION ALL ` + first(NameOfFinding, `SELECT finding_id AS name FROM findings WHERE starts_with(finding_id, $id::VARCHAR) AND `+scope)
	}
	return Select[Name](ctx, source, Statement{sql, params})
}
