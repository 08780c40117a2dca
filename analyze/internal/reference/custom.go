package reference

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// impliedResources gives what a field points at if its name holds a word and the reference has no kind.
var impliedResources = []struct{ word, resource string }{
	{"secret", "secrets"}, {"configmap", "configmaps"}, {"serviceaccount", "serviceaccounts"}, {"service", "services"},
	{"scaletarget", "deployments.apps"},
}

// appendCustom adds the references in the fields named *Ref or *Refs, at any depth of a custom resource's spec.
func appendCustom(references []model.Reference, id model.Object, value gjson.Result) []model.Reference {
	if value.Type != gjson.JSON || !strings.Contains(value.Raw, "Ref") {
		return references
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if !strings.HasSuffix(key.Str, "Ref") && !strings.HasSuffix(key.Str, "Refs") {
			references = appendCustom(references, id, member)
			return true
		}
		for _, found := range flattened(member) {
			reference := customEntry(key.Str).named(id, found)
			if reference.Name != "" && reference.Resource != "" {
				references = append(references, reference)
			}
		}
		return true
	})
	return references
}

func customEntry(field string) entry {
	e := entry{role: model.RoleReferenced, name: "name"}
	field = strings.ToLower(field)
	if strings.Contains(field, "target") {
		e.role = model.RoleGoverned
	}
	for _, implied := range impliedResources {
		if strings.Contains(field, implied.word) {
			e.to = implied.resource
			break
		}
	}
	return e
}
