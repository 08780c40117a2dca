package clause

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// judged is a relation of findings, or of rows with their columns, under the names that the filter's rules give to users.
// The further columns quiet_reason and acknowledged hold the reason of the first rule with that action that matches, or NULL.
func (f Filter) judged(params Params, relation string) string {
	if !slices.ContainsFunc(f.Rules, rules.Rule.Judges) {
		named := f.Named(params, relation, "principal", "other_principal")
		return `(SELECT *, NULL::VARCHAR AS quiet_reason, NULL::VARCHAR AS acknowledged FROM ` + named + `)`
	}
	return `(
		SELECT * EXCLUDE (logged_principal, other_logged_principal, workload, verdict), verdict.quiet_reason, verdict.acknowledged
		FROM (
			SELECT *, (
				SELECT {
					quiet_reason: arg_min(rule.reason, rule.place) FILTER (rule.action = '` + string(rules.Quiet) + `'),
					acknowledged: arg_min(rule.reason, rule.place) FILTER (rule.action = '` + string(rules.Acknowledge) + `')}
				FROM ` + f.matchingRules(params) + `) AS verdict
			FROM ` + f.subjects(params, relation) + ` subject))`
}

// MatchedRules is a statement that gives the index of each of the filter's rules that matches a row of a relation, as place.
func (f Filter) MatchedRules(params Params, relation string) string {
	return `
		SELECT DISTINCT place
		FROM ` + f.subjects(params, relation) + ` subject, (SELECT rule.place FROM ` + f.matchingRules(params) + `)`
}

// subjects keeps each principal as the log has it beside its name, so that naming a user undoes no rule about it.
func (f Filter) subjects(params Params, relation string) string {
	both := `(SELECT *, principal AS logged_principal, other_principal AS other_logged_principal FROM ` + f.withWorkloads(relation) + `)`
	return f.Named(params, both, "principal", "other_principal")
}

// withWorkloads gives a relation the column workload. It is NULL but for a pod, and is looked up only if a rule asks.
func (f Filter) withWorkloads(relation string) string {
	if !slices.ContainsFunc(f.Rules, func(r rules.Rule) bool { return r.PodsOf != "" }) {
		return `(SELECT *, NULL::STRUCT(api_group VARCHAR, resource VARCHAR, name VARCHAR) AS workload FROM ` + relation + `)`
	}
	return `(
		FROM ` + relation + ` LEFT JOIN (
			SELECT cluster, resource, namespace, name,
				{api_group: workload_group, resource: workload_resource, name: workload_name} AS workload
			FROM ` + Owners("true") + ` WHERE resource = 'pods'
		) USING (cluster, resource, namespace, name))`
}

// matchingRules is a FROM clause with the rules, called rule, that match an outer row called subject.
// The rules are data, so that the statement's length, and the time to plan it, do not grow with them.
func (f Filter) matchingRules(params Params) string {
	return ruleTable(f.Rules, params) + ` rule
		JOIN (
			SELECT unnest(['name ' || subject.name, 'name ' || subject.workload.name, 'namespace ' || subject.namespace, '']) AS bucket
		) USING (bucket)
		WHERE ` + strings.Join([]string{
		// A rule for overrides covers every round of a fight.
		fitsAny("kind_like", "subject.kind", "if(subject.kind = 'comeback', 'override', subject.kind)"),
		fitsAny("cluster_like", "subject.cluster"),
		fitsAny("namespace_like", "subject.namespace"),
		named("name") + " IS NOT NULL",
		fitsAny("name_like", named("name")),
		fitsType,
		`(` + fitsAny("path_like", comparablePath("subject.path")) + ` OR ` + fitsAny("short_path_like", comparablePath(shortPath)) + `)`,
		fitsAny("actor_like", append(spellings("subject."), "subject.webhook")...),
		fitsAny("other_like", spellings("subject.other_")...),
	}, " AND ")
}

// fitsAny holds if the rule has no such pattern, or one of the texts matches it.
func fitsAny(pattern string, texts ...string) string {
	conditions := []string{"rule." + pattern + " IS NULL"}
	for _, text := range texts {
		conditions = append(conditions, isLike(text, "rule."+pattern))
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// named is a column of the object that the rule names: the subject, or the workload that runs it.
func named(column string) string {
	return "if(rule.of_pods, subject.workload." + column + ", subject." + column + ")"
}

// fitsType is IsType for the type that a rule names.
var fitsType = `(rule.type_word IS NULL OR starts_with(` + named("api_group") + ` || '.', rule.type_group) AND (
	list_contains(rule.plurals, ` + named("resource") + `)
	OR list_contains(rule.types, ` + named("resource") + ` || '.' || ` + named("api_group") + `)))`

// spellings are the ways in which the output names a side: by user or manager, in full or short, or by both.
func spellings(side string) []string {
	manager := side + "manager"
	all := []string{side + "username", manager}
	for _, principal := range []string{side + "principal", side + "logged_principal"} {
		short := "regexp_replace(" + principal + ", '^system:serviceaccount:(kube-system:)?', '')"
		withManager := " || ' (' || " + manager + " || ')'"
		all = append(all, principal, short, principal+withManager, short+withManager)
	}
	return all
}

// RuleSubject is what rules can match of a finding that is not in the database.
type RuleSubject struct {
	model.Object
	Kind           model.FindingKind `json:"kind"`
	Path           string            `json:"path,omitempty"`
	Webhook        string            `json:"webhook,omitempty"`
	Manager        string            `json:"manager,omitempty"`
	Username       string            `json:"username,omitempty"`
	Principal      string            `json:"principal,omitempty"`
	OtherManager   string            `json:"other_manager,omitempty"`
	OtherUsername  string            `json:"other_username,omitempty"`
	OtherPrincipal string            `json:"other_principal,omitempty"`
}

// RuleVerdicts is a statement that gives, for each subject in turn, the reasons for which it is quieted and acknowledged.
func (f Filter) RuleVerdicts(params Params, subjects []RuleSubject) string {
	text, _ := json.Marshal(subjects) // strings always encode
	params["subjects"] = string(text)
	columns := strings.Fields(`cluster api_group resource namespace name kind path webhook
		manager username principal other_manager other_username other_principal`)
	for i, column := range columns {
		columns[i] = fmt.Sprintf("value->>'%s' AS %[1]s", column)
	}
	relation := `(SELECT key::BIGINT AS turn, ` + strings.Join(columns, ", ") + ` FROM json_each($subjects::VARCHAR))`
	return `SELECT quiet_reason AS quieted, acknowledged FROM ` + f.judged(params, relation) + ` ORDER BY turn`
}
