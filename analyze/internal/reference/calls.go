package reference

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// addresses match a Service's name, and its namespace if that is given: `db.shop.svc`, `http://db/path` and `db:5432`.
var addresses = []*regexp.Regexp{
	regexp.MustCompile(`([a-z][-a-z0-9]*)\.([a-z0-9][-a-z0-9]*)\.svc\b`),
	regexp.MustCompile(`://(?:[^/@]*@)?([a-z][-a-z0-9]*)()(?::\d+)?(?:/|$)`),
	regexp.MustCompile(`(?:^|=)([a-z][-a-z0-9]*)():\d{2,5}$`),
}

// calls lists the Services whose addresses are in the variables and the arguments of a pod's containers.
func calls(id model.Object, spec model.Value) (references []model.Reference) {
	for _, setting := range flattened(gjson.Get(string(spec), containers+"[env.#.value,args]")) {
		if !strings.Contains(setting.Str, ":") && !strings.Contains(setting.Str, ".svc") {
			continue
		}
		for _, address := range addresses {
			if found := address.FindStringSubmatch(setting.Str); found != nil && found[1] != "localhost" {
				references = append(references, model.Reference{
					Role: model.RoleCalled, Resource: "services", Optional: true,
					Namespace: cmp.Or(strings.Clone(found[2]), id.Namespace), Name: strings.Clone(found[1]),
				})
			}
		}
	}
	return references
}
