package cause

import (
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Plan is a deploy that has yet to be made.
type Plan struct {
	Deletes []model.Object
	// Writes has the links that each of its manifests will give an object.
	Writes map[model.Object]model.Links
	// Namespaces are those in which to look, beside those of the objects above.
	Namespaces []string
}

// Foresee tells what each of a plan's deletions takes with it, and what still refers to it afterwards.
func Foresee(source Source, cluster string, plan Plan) (map[model.Object]model.Aftermath, error) {
	answers, err := inquire(source, cluster, []string{""}, func(q *inquiry, _ string) map[model.Object]model.Aftermath {
		return q.outcomeOf(plan).aftermaths()
	})
	if err != nil {
		return nil, err
	}
	return answers[0], nil
}

// outcome is the objects in a plan's namespaces, as they will be once its manifests are written.
type outcome struct {
	objects []model.Object
	links   map[model.Object]model.Links
	// routine is set on what Kubernetes has made itself.
	routine map[model.Object]bool
	// goesWith has each object that goes, with the planned deletion that takes it.
	goesWith map[model.Object]model.Object
}

func (q *inquiry) outcomeOf(plan Plan) *outcome {
	namespaces := append([]string{""}, plan.Namespaces...)
	for _, object := range slices.Concat(plan.Deletes, slices.Collect(maps.Keys(plan.Writes))) {
		namespaces = append(namespaces, object.Namespace)
	}
	o := &outcome{links: map[model.Object]model.Links{}, routine: map[model.Object]bool{}, goesWith: map[model.Object]model.Object{}}
	for _, object := range plan.Deletes {
		o.goesWith[object] = object
		if object.IsNamespace() {
			namespaces = append(namespaces, object.Name)
		}
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		for _, t := range q.place(namespace).things {
			if profile := t.at(clock.EndOfTime); profile != nil {
				o.links[t.Object], o.routine[t.Object] = profile.Links, isMadeByKubernetes(t, profile)
			}
		}
	}
	maps.Copy(o.links, plan.Writes)
	o.objects = slices.SortedFunc(maps.Keys(o.links), compareObjects)
	for grown := true; grown; {
		grown = o.cascade(q.cluster)
	}
	return o
}

// cascade adds the objects whose namespace, CRD or owners go, and reports whether there are any.
func (o *outcome) cascade(cluster string) (grown bool) {
	for _, object := range o.objects {
		if o.goes(object) {
			continue
		}
		holders := []model.Object{{Cluster: cluster, Resource: "namespaces", Name: object.Namespace}, object.Definition()}
		var owners []model.Object
		for _, r := range o.links[object].References {
			if r.Role == model.RoleOwner {
				owners = append(owners, objectOf(cluster, r))
			}
		}
		if !slices.ContainsFunc(owners, o.stays) {
			holders = append(holders, owners...)
		}
		if i := slices.IndexFunc(holders, o.goes); i >= 0 {
			o.goesWith[object], grown = o.goesWith[holders[i]], true
		}
	}
	return grown
}

func (o *outcome) goes(object model.Object) bool {
	_, goes := o.goesWith[object]
	return goes
}

func (o *outcome) stays(object model.Object) bool { return !o.goes(object) }

func (o *outcome) aftermaths() map[model.Object]model.Aftermath {
	all := map[model.Object]model.Aftermath{}
	for _, object := range o.objects {
		if o.routine[object] {
			continue
		}
		if cause, goes := o.goesWith[object]; goes {
			if after := all[cause]; cause != object {
				after.Takes = append(after.Takes, object)
				all[cause] = after
			}
			continue
		}
		for _, lost := range o.missedBy(object) {
			if after := all[o.goesWith[lost]]; !slices.Contains(after.UsedBy, object) {
				after.UsedBy = append(after.UsedBy, object)
				all[o.goesWith[lost]] = after
			}
		}
	}
	return all
}

// missedBy lists what goes of all that an object names. A Service misses its workloads only if none of them stays.
func (o *outcome) missedBy(object model.Object) (lost []model.Object) {
	for _, r := range o.links[object].References {
		named := objectOf(object.Cluster, r)
		switch {
		case r.Role == model.RoleSelected:
			selected := slices.DeleteFunc(slices.Clone(o.objects), func(other model.Object) bool {
				return other.Namespace != r.Namespace || o.routine[other] || !matches(r.Selector, o.links[other].Labels)
			})
			if !slices.ContainsFunc(selected, o.stays) {
				lost = append(lost, selected...)
			}
		case r.Role != model.RoleOwner && !r.Optional && o.goes(named):
			lost = append(lost, named)
		}
	}
	return lost
}
