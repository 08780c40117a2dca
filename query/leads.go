package query

import (
	"context"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// mostLeadPlaces bounds the namespaces that one question for leads looks into.
const mostLeadPlaces = 8

// Leads is what the filter's objects depend on, and the writes of its period that can bear on them, the likeliest first.
// They are for trouble of which no symptom is logged. A question about a whole cluster has none: it is too broad.
func Leads(ctx context.Context, source Source, filter Filter) (all analyze.Leads, _ error) {
	objects := filter.Objects
	if len(objects) == 0 && filter.Object.Name != "" {
		objects = []model.Object{filter.Object}
	}
	if len(objects) == 0 && len(filter.NamespaceList()) == 0 {
		return all, nil
	}
	params := Params{}
	places, err := Select[model.Object](ctx, source, Statement{`
		SELECT DISTINCT cluster, namespace FROM objects WHERE ` + filter.Where(params, "") + `
		ORDER BY ALL LIMIT ` + bindNumber(params, "most", mostLeadPlaces), params})
	if err != nil {
		return all, err
	}
	for _, place := range places {
		isElsewhere := func(o model.Object) bool { return o.Cluster != place.Cluster || o.Namespace != place.Namespace }
		scope := analyze.Scope{
			Namespace: place.Namespace, Objects: slices.DeleteFunc(slices.Clone(objects), isElsewhere), Since: filter.Since, Until: filter.Until,
		}
		leads, err := analyze.LeadsIn(factSource{ctx, source, Filter{Cluster: place.Cluster, Since: filter.Since}}, place.Cluster, scope)
		if err != nil {
			return all, err
		}
		all.Dependencies, all.Suspects = append(all.Dependencies, leads.Dependencies...), append(all.Suspects, leads.Suspects...)
	}
	return all, nil
}
