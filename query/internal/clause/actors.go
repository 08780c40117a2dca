package clause

import (
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// Named is a relation in which users have the names and classes that the filter's rules give them.
// columns lists those of principal, other_principal and actor_class that the relation has.
func (f Filter) Named(params Params, relation string, columns ...string) string {
	var replacements []string
	for _, column := range columns {
		users, says := []string{"username", "principal"}, func(r rules.Rule) string { return r.Name }
		switch column {
		case "principal":
		case "other_principal":
			users = []string{"other_username", "other_principal"}
		case "actor_class":
			says = func(r rules.Rule) string { return string(r.Class) }
		default:
			continue
		}
		var cases strings.Builder
		for i, rule := range f.Rules {
			if rule.Action != rules.Identify || says(rule) == "" {
				continue
			}
			user, value := fmt.Sprintf("rule%d_user", i), fmt.Sprintf("rule%d_%s", i, column)
			params[user], params[value] = like(rule.Actor), says(rule)
			pattern := "$" + user + "::VARCHAR"
			fmt.Fprintf(&cases, " WHEN %s OR %s THEN $%s::VARCHAR", isLike(users[0], pattern), isLike(users[1], pattern), value)
		}
		if cases.Len() > 0 {
			replacements = append(replacements, fmt.Sprintf("CASE%s ELSE %s END AS %[2]s", &cases, column))
		}
	}
	if len(replacements) == 0 {
		return relation
	}
	return "(SELECT * REPLACE (" + strings.Join(replacements, ", ") + ") FROM " + relation + ")"
}

// ChargedSteps is Named for the steps in which each deletion that Kubernetes carried out is charged to the write that set it off.
func (f Filter) ChargedSteps(params Params) string {
	return f.Named(params, "internal.charged_steps", "principal", "actor_class")
}

// NamedSteps is Named for the relation steps.
func (f Filter) NamedSteps(params Params) string {
	return f.Named(params, "steps", "principal", "actor_class")
}
