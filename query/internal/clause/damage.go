package clause

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Damage is a relation of what befell objects, explained by a write or not, in at least the filter's namespaces.
func (f Filter) Damage(params Params) string {
	namespaces, objects := slices.Clone(f.NamespaceList()), f.Objects
	if len(objects) == 0 && f.Object.Name != "" {
		objects = []model.Object{f.Object}
	}
	if namespaces = append(namespaces, Nearby(objects).Namespaces...); len(namespaces) == 0 {
		return "internal.damage_in(NULL::VARCHAR[])"
	}
	params["damaged"] = JSONList(namespaces)
	return "internal.damage_in($damaged::VARCHAR::JSON::VARCHAR[])"
}
