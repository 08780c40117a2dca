package clause

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// Holdings are what a team owns, with its labels looked up.
type Holdings struct {
	Team     string
	Patterns []string
	// Namespaces are spelt CLUSTER/NAMESPACE.
	Namespaces []string
	ObjectIDs  []int64
}

// Add takes in an object that has the team's labels. A Namespace brings all that is in it.
func (h *Holdings) Add(object model.Object) {
	h.ObjectIDs = append(h.ObjectIDs, object.ID())
	if object.Group == "" && object.Resource == "namespaces" {
		h.Namespaces = append(h.Namespaces, object.Cluster+"/"+object.Name)
	}
}

// Owns is the condition of the holdings, for an object that is already at hand.
func (h *Holdings) Owns(object model.Object) bool {
	matches := func(pattern string) bool { return rules.Match(pattern, object.Namespace) }
	return slices.ContainsFunc(h.Patterns, matches) ||
		slices.Contains(h.Namespaces, object.Cluster+"/"+object.Namespace) ||
		slices.Contains(h.ObjectIDs, object.ID())
}

func (h *Holdings) condition(params Params) string {
	params["team_namespaces"] = JSONList(h.Namespaces)
	conditions := []string{"list_contains($team_namespaces::VARCHAR::JSON::VARCHAR[], cluster || '/' || namespace)"}
	for i, pattern := range h.Patterns {
		name := "team_pattern" + strconv.Itoa(i)
		params[name] = like(pattern)
		conditions = append(conditions, isLike("namespace", "$"+name+"::VARCHAR"))
	}
	if len(h.ObjectIDs) > 0 {
		conditions = append(conditions, amongObjects(h.ObjectIDs))
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}
