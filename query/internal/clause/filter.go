// Package clause holds the SQL that several questions share: what a filter and
// a user's rules keep, and the conditions that have a name.
package clause

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// Params are always text, which the SQL casts where it needs another type.
type Params map[string]string

// Filter narrows a question. Its zero value asks about everything.
type Filter struct {
	Cluster, Namespace string
	// Namespaces takes the place of Namespace if there are several.
	Namespaces []string
	// Object is one object, or, without a Name, every object of its Group and Resource.
	Object model.Object
	// Objects, if there are any, take the place of Object, which then only names the workload that brought them.
	Objects []model.Object
	// Team, if set, keeps only what a team owns.
	Team *Holdings
	// Selection says how Objects were chosen, in the words of the command line.
	Selection string
	// AuditID narrows changes and findings to those of one request. With Path, the findings on that field are kept too.
	AuditID, Path string
	// AlsoPaths are kept as Path is.
	AlsoPaths []string
	// Causes are the audit ids of writes outside the scope or the period that did damage within them. Their findings are kept too.
	Causes []string
	// Deploy narrows changes to those of the deploy with this id.
	Deploy string
	// Since and Until bound the period, and both belong to it.
	Since, Until time.Time
	// Actor is a part of a username or manager name, on either side of a finding.
	// With WholeActor it is all of one.
	Actor      string
	WholeActor bool

	// Kinds, MinSeverity, States and Rules narrow findings only.
	Kinds       []model.FindingKind
	MinSeverity model.Severity
	States      []model.FindingState
	Rules       []rules.Rule

	// ShowValues is set if the user has asked a report to show what looks like a credential.
	ShowValues bool

	// Top, unless 0, keeps only the first rows of Findings and Contested.
	Top int
}

// Where is a condition, for any relation that has the object columns, that keeps
// the rows in the filter's scope and period. timeColumn is "" to leave the period
// out; actorColumns are those that Actor is looked for in. It adds to params the
// values that it binds.
func (f Filter) Where(params Params, timeColumn string, actorColumns ...string) string {
	conditions := []string{"true"}
	bind := func(condition, name, value string) {
		conditions = append(conditions, condition)
		params[name] = value
	}
	if f.Cluster != "" {
		bind("cluster = $cluster", "cluster", f.Cluster)
	}
	if f.Namespace != "" {
		bind("namespace = $namespace", "namespace", f.Namespace)
	}
	if len(f.Namespaces) > 0 {
		bind("list_contains($namespaces::VARCHAR::JSON::VARCHAR[], namespace)", "namespaces", JSONList(f.Namespaces))
	}
	if f.Team != nil {
		conditions = append(conditions, f.Team.condition(params))
	}
	switch {
	case len(f.Objects) > 0:
		conditions = append(conditions, amongObjects(f.objectIDs()))
	case f.Object.Name != "":
		bind("object_id = $object_id::VARCHAR::BIGINT", "object_id", strconv.FormatInt(f.Object.ID(), 10))
	case f.Object.Resource != "":
		bind("api_group = $api_group", "api_group", f.Object.Group)
		bind("resource = $resource", "resource", f.Object.Resource)
	}
	if timeColumn != "" && !f.Since.IsZero() {
		bind(timeColumn+" >= $since::VARCHAR::TIMESTAMP", "since", timestamp(f.Since))
	}
	if timeColumn != "" && !f.Until.IsZero() {
		bind(timeColumn+" <= $until::VARCHAR::TIMESTAMP", "until", timestamp(f.Until))
	}
	if len(actorColumns) > 0 && f.Actor != "" {
		// Column by column, DuckDB tests each distinct name once.
		var tests []string
		for _, column := range actorColumns {
			tests = append(tests, f.isActor(column))
		}
		bind("coalesce("+strings.Join(tests, " OR ")+", false)", "actor", f.Actor)
	}
	return strings.Join(conditions, " AND ")
}

// objectIDs is empty unless the filter keeps to objects that it names.
func (f Filter) objectIDs() (ids []int64) {
	for _, object := range f.Objects {
		ids = append(ids, object.ID())
	}
	if len(ids) == 0 && f.Object.Name != "" {
		ids = []int64{f.Object.ID()}
	}
	return ids
}

func (f Filter) isActor(column string) string {
	if f.WholeActor {
		return "lower(" + column + ") = lower($actor)"
	}
	return "contains(lower(" + column + "), lower($actor))"
}

// amongObjects spells ids as constants, which unlike a join let DuckDB skip the other objects before it evaluates the views.
func amongObjects(ids []int64) string {
	spelt := make([]string, len(ids))
	for i, id := range ids {
		spelt[i] = strconv.FormatInt(id, 10)
	}
	return "object_id IN (" + strings.Join(spelt, ", ") + ")"
}

// NamespaceList is Namespace or Namespaces, whichever is set.
func (f Filter) NamespaceList() []string {
	if f.Namespace != "" {
		return []string{f.Namespace}
	}
	return f.Namespaces
}

// Nearby is the filter for the namespaces of some objects.
func Nearby(objects []model.Object) (near Filter) {
	for _, object := range objects {
		near.Namespaces = append(near.Namespaces, object.Namespace)
	}
	slices.Sort(near.Namespaces)
	near.Namespaces = slices.Compact(near.Namespaces)
	return near
}

// Limit is the LIMIT clause of Top.
func (f Filter) Limit() string {
	if f.Top <= 0 {
		return ""
	}
	return " LIMIT " + strconv.Itoa(f.Top)
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.999999") }

// JSONList binds a list as one parameter, which the SQL reads back with ::JSON::VARCHAR[].
func JSONList[T ~string](items []T) string {
	text, _ := json.Marshal(append([]T{}, items...)) // strings always encode
	return string(text)
}
