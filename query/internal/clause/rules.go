package clause

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// ruleReason is SQL for the reason of the first rule with the action that matches a row of findings, or NULL.
func ruleReason(all []rules.Rule, action rules.Action, params Params) string {
	var cases strings.Builder
	for i, rule := range all {
		if rule.Action != action {
			continue
		}
		bind := binder(params, i)
		fmt.Fprintf(&cases, " WHEN %s THEN %s", matches(rule, bind), bind("reason", rule.Reason))
	}
	if cases.Len() == 0 {
		return "NULL::VARCHAR"
	}
	return "CASE" + cases.String() + " END"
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
	columns := strings.Fields("cluster api_group resource namespace name kind path webhook manager username principal other_manager other_username other_principal")
	for i, column := range columns {
		columns[i] = fmt.Sprintf("value->>'%s' AS %[1]s", column)
	}
	relation := `(SELECT key::BIGINT AS place, ` + strings.Join(columns, ", ") + ` FROM json_each($subjects::VARCHAR))`
	return `SELECT ` + ruleReason(f.Rules, rules.Quiet, params) + ` AS quieted, ` + ruleReason(f.Rules, rules.Acknowledge, params) + ` AS acknowledged
		FROM ` + f.Named(params, relation, "principal", "other_principal") + ` ORDER BY place`
}

// RuleMatches is SQL for a list that says of each rule whether it matches any row.
func RuleMatches(all []rules.Rule, params Params) string {
	tests := make([]string, len(all))
	for i, rule := range all {
		tests[i] = "coalesce(bool_or(" + matches(rule, binder(params, i)) + "), false)"
	}
	return "[" + strings.Join(tests, ", ") + "]"
}

func binder(params Params, rule int) func(field, value string) string {
	return func(field, value string) string {
		name := "rule" + strconv.Itoa(rule) + "_" + field
		params[name] = value
		return "$" + name + "::VARCHAR"
	}
}

// spellings are the ways in which the output names a side: by user or manager, in full or short, or by both.
func spellings(side string) []string {
	user, principal, manager := side+"username", side+"principal", side+"manager"
	short := "regexp_replace(" + principal + ", '^system:serviceaccount:(kube-system:)?', '')"
	withManager := " || ' (' || " + manager + " || ')'"
	return []string{user, principal, manager, short, principal + withManager, short + withManager}
}

var shortKey = regexp.MustCompile(`\\\[([^=\]]+)\\\]`)

// pathExpression also takes a path as spell.Path shortens it.
func pathExpression(pattern string) string {
	expression := shortKey.ReplaceAllString(rules.Expression(pattern), `\[(name=")?${1}"?\]`) + `([.\[].*)?`
	if pattern[0] == '.' || pattern[0] == '*' {
		return expression
	}
	return `(\.spec|(\.spec\.jobTemplate)?\.spec\.template\.spec|\.metadata)?\.` + expression
}

func matches(r rules.Rule, bind func(field, value string) string) string {
	conditions := []string{"true"}
	match := func(field, pattern string, translate func(string) string, columns ...string) {
		if pattern == "" {
			return
		}
		expression := bind(field, translate(pattern))
		for i, column := range columns {
			columns[i] = "regexp_full_match(" + column + ", " + expression + ")"
		}
		conditions = append(conditions, "("+strings.Join(columns, " OR ")+")")
	}
	typeName, name, _ := strings.Cut(r.Object, "/")
	match("kind", string(r.Kind), rules.Expression, "kind")
	match("actor", r.Actor, rules.Expression, append(spellings(""), "webhook")...)
	match("other", r.Other, rules.Expression, spellings("other_")...)
	match("cluster", r.Cluster, rules.Expression, "cluster")
	match("namespace", r.Namespace, rules.Expression, "namespace")
	match("name", name, rules.Expression, "name")
	match("path", r.Path, pathExpression, "path")
	if typeName != "" && typeName != "*" {
		conditions = append(conditions, IsType(typeName, bind))
	}
	return strings.Join(conditions, " AND ")
}
