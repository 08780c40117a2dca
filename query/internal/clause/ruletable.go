package clause

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// ruleRow is a rule as SQL matches it. Its patterns are for LIKE, which unlike a regular
// expression need not be compiled for each row. One that the rule lacks is NULL.
type ruleRow struct {
	// Place is the rule's index.
	Place  int          `json:"place"`
	Action rules.Action `json:"action"`
	Reason string       `json:"reason"`
	// Bucket lets a hash join find the few rules that can match a row, among the many that ack writes.
	Bucket string `json:"bucket"`
	// OfPods says that Name and the type are those of a pod's workload.
	OfPods bool `json:"of_pods"`

	Kind      string `json:"kind_like,omitempty"`
	Actor     string `json:"actor_like,omitempty"`
	Other     string `json:"other_like,omitempty"`
	Cluster   string `json:"cluster_like,omitempty"`
	Namespace string `json:"namespace_like,omitempty"`
	Name      string `json:"name_like,omitempty"`
	Path      string `json:"path_like,omitempty"`
	ShortPath string `json:"short_path_like,omitempty"`
	typeName
}

const ruleRowType = `STRUCT(place INTEGER, action VARCHAR, reason VARCHAR, bucket VARCHAR, of_pods BOOLEAN,
	kind_like VARCHAR, actor_like VARCHAR, other_like VARCHAR, cluster_like VARCHAR, namespace_like VARCHAR, name_like VARCHAR,
	path_like VARCHAR, short_path_like VARCHAR, type_word VARCHAR, type_group VARCHAR, plurals VARCHAR[], built_in VARCHAR)`

// ruleTable is a relation of ruleRows, with the further column types: the built-in and the custom resources that the rule's type names.
func ruleTable(all []rules.Rule, params Params) string {
	rows := []ruleRow{}
	for place, rule := range all {
		if rule.Judges() {
			rows = append(rows, rowsOf(place, rule)...)
		}
	}
	text, _ := json.Marshal(rows) // strings and numbers always encode
	params["rules"] = string(text)
	return `(
		SELECT *, list_append(custom, built_in) AS types
		FROM (SELECT unnest(from_json($rules::VARCHAR, '["` + strings.Join(strings.Fields(ruleRowType), " ") + `"]'), max_depth := 2))
		LEFT JOIN (
			SELECT type_word, list(resource || '.' || api_group) AS custom
			FROM (SELECT resource, api_group, unnest(short_names || [singular, lower(kind)]) AS type_word FROM resource_names) GROUP BY ALL
		) USING (type_word))`
}

// rowsOf gives one row for each field that the rule's path may be short for.
func rowsOf(place int, r rules.Rule) (rows []ruleRow) {
	kind, name, _ := strings.Cut(cmp.Or(r.Object, r.PodsOf), "/")
	row := ruleRow{
		Place: place, Action: r.Action, Reason: r.Reason, OfPods: r.PodsOf != "",
		Kind: like(string(r.Kind)), Actor: like(r.Actor), Other: like(r.Other),
		Cluster: like(r.Cluster), Namespace: like(r.Namespace), Name: like(name),
	}
	if kind != "" && kind != "*" {
		row.typeName = parseTypeName(kind)
	}
	switch {
	case isExact(name):
		row.Bucket = "name " + name
	case isExact(r.Namespace):
		row.Bucket = "namespace " + r.Namespace
	}
	if r.Path == "" {
		return []ruleRow{row}
	}
	for _, path := range fullPaths(r.Path) {
		row.Path = pathLike(path)
		row.ShortPath = pathLike(nameKey.ReplaceAllString(path, "[$1]"))
		rows = append(rows, row)
	}
	return rows
}

func isExact(pattern string) bool { return pattern != "" && !strings.Contains(pattern, "*") }

// like spells a pattern, in which * stands for any text, for isLike.
var like = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`, `*`, `%`).Replace

func isLike(text, pattern string) string { return `(` + text + `) LIKE ` + pattern + ` ESCAPE '\'` }

// fullPaths also takes a path as spell.Path shortens it.
func fullPaths(pattern string) (paths []string) {
	if pattern[0] == '.' || pattern[0] == '*' {
		return []string{pattern}
	}
	for _, above := range []string{"", ".spec", ".spec.template.spec", ".spec.jobTemplate.spec.template.spec", ".metadata"} {
		paths = append(paths, above+"."+pattern)
	}
	return paths
}

// nameKey is the key of a list's item, which is printed as [NAME].
var nameKey = regexp.MustCompile(`\[name="([^"]*)"\]`)

// shortPath is the subject's path with its keys as they are printed.
var shortPath = `regexp_replace(subject.path, '` + nameKey.String() + `', '[\1]', 'g')`

// comparablePath ends every element of a path with a dot, so that one pathLike matches both a field and those beneath it.
func comparablePath(path string) string { return `replace(` + path + `, '[', '.[') || '.'` }

func pathLike(pattern string) string { return like(strings.ReplaceAll(pattern, "[", ".[")) + ".%" }
