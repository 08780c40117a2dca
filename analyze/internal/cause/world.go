package cause

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// world is what has been loaded of a cluster.
type world struct {
	cluster string
	places  map[string]*place
	edits   map[model.Object][]*model.Edit
	// These were asked for, and are not loaded yet.
	lackingPlaces map[string]bool
	lackingEdits  map[model.Object]bool
}

// inquiry is one question put to a world. What it reads that is not loaded counts as empty, and makes it incomplete.
type inquiry struct {
	*world
	incomplete bool
	read       map[string]bool
	damage     map[string]*survey
}

// inquire asks one question about each namespace, and again with what that lacked, until none lacks anything.
func inquire[Answer any](source Source, cluster string, namespaces []string, ask func(*inquiry, string) Answer) ([]Answer, error) {
	w := &world{
		cluster: cluster, places: map[string]*place{}, edits: map[model.Object][]*model.Edit{},
		lackingPlaces: map[string]bool{}, lackingEdits: map[model.Object]bool{},
	}
	for _, namespace := range namespaces {
		w.lackingPlaces[namespace] = true
	}
	var answers []Answer
	for len(namespaces) > 0 {
		if err := w.load(source); err != nil {
			return nil, err
		}
		var again []string
		for _, namespace := range namespaces {
			q := &inquiry{world: w, read: map[string]bool{}, damage: map[string]*survey{}}
			answer := ask(q, namespace)
			if q.incomplete {
				again = append(again, namespace)
			} else {
				answers = append(answers, answer)
			}
		}
		namespaces = again
	}
	return answers, nil
}

// load fetches the facts that are lacking, or else the edits: until all facts are in, it is not known whose edits matter.
func (w *world) load(source Source) error {
	defer clear(w.lackingPlaces)
	defer clear(w.lackingEdits)
	if len(w.lackingPlaces) > 0 {
		return w.loadFacts(source, slices.Sorted(maps.Keys(w.lackingPlaces)))
	}
	return w.loadEdits(source, slices.Collect(maps.Keys(w.lackingEdits)))
}

// loadFacts takes sorted namespaces.
func (w *world) loadFacts(source Source, namespaces []string) error {
	facts, err := source.Facts(namespaces)
	if err != nil {
		return err
	}
	// A namespace can have a great many, so they are divided where they lie.
	slices.SortStableFunc(facts, func(a, b model.Fact) int { return cmp.Compare(a.Object.Namespace, b.Object.Namespace) })
	for _, namespace := range namespaces {
		count := 0
		for count < len(facts) && facts[count].Object.Namespace == namespace {
			count++
		}
		w.places[namespace], facts = newPlace(facts[:count]), facts[count:]
	}
	return nil
}

func (w *world) loadEdits(source Source, objects []model.Object) error {
	edits, err := source.Edits(objects)
	if err != nil {
		return err
	}
	byObject := map[model.Object][]*model.Edit{}
	for i := range edits {
		byObject[edits[i].Object] = append(byObject[edits[i].Object], &edits[i])
	}
	for _, object := range objects {
		w.edits[object] = withDeletions(merged(byObject[object]), w.places[object.Namespace].thing(object))
	}
	return nil
}

// merged sorts an object's edits, and gives a write without a body the changes that a later sight of the object showed it to have made.
func merged(edits []*model.Edit) []*model.Edit {
	slices.SortFunc(edits, func(a, b *model.Edit) int { return cmp.Compare(a.Seq, b.Seq) })
	first := map[string]*model.Edit{}
	return slices.DeleteFunc(edits, func(e *model.Edit) bool {
		earlier := first[e.AuditID]
		if earlier == nil || e.AuditID == "" {
			first[e.AuditID] = e
			return false
		}
		earlier.Fields = append(earlier.Fields, e.Fields...)
		earlier.Evidence = earlier.Evidence.Weakest(e.Evidence)
		return true
	})
}

// withDeletions adds the request that ended each life of the object.
func withDeletions(edits []*model.Edit, t *thing) []*model.Edit {
	for _, profile := range t.profiles {
		if profile.Ending == nil {
			continue
		}
		later := slices.IndexFunc(edits, func(e *model.Edit) bool { return e.At.After(profile.Ending.At) })
		if later < 0 {
			later = len(edits)
		}
		edits = slices.Insert(edits, later, deletionOf(t.Object, profile.Ending))
	}
	return edits
}

func deletionOf(object model.Object, ending *model.Ending) *model.Edit {
	return &model.Edit{Object: object, At: ending.At, AuditID: ending.AuditID, Actor: ending.Actor, Evidence: ending.Evidence, Deletes: true}
}

func (q *inquiry) place(namespace string) *place {
	q.read[namespace] = true
	if loaded := q.places[namespace]; loaded != nil {
		return loaded
	}
	q.lackingPlaces[namespace], q.incomplete = true, true
	return newPlace(nil)
}

// thing returns what is known of an object, which may be nothing.
func (q *inquiry) thing(object model.Object) *thing { return q.place(object.Namespace).thing(object) }

// editsOf returns an object's edits in the order of storage.
func (q *inquiry) editsOf(t *thing) []*model.Edit {
	if len(t.profiles) == 0 {
		return nil
	}
	edits, loaded := q.edits[t.Object]
	if !loaded {
		q.lackingEdits[t.Object], q.incomplete = true, true
	}
	return edits
}

func (q *inquiry) namespacesRead() []string { return slices.Sorted(maps.Keys(q.read)) }

// namespaceOf returns the Namespace object that an object is in.
func (q *inquiry) namespaceOf(object model.Object) *thing {
	return q.thing(model.Object{Cluster: q.cluster, Resource: "namespaces", Name: object.Namespace})
}

// named returns the object that a reference names.
func (q *inquiry) named(r model.Reference) *thing {
	if found := q.place(r.Namespace).named(r); found != nil {
		return found
	}
	// A custom resource's reference does not say whether its target is in a namespace.
	if r.Role == model.RoleOwner || r.Role == model.RoleReferenced {
		if found := q.place("").named(r); found != nil {
			return found
		}
	}
	return &thing{Object: objectOf(q.cluster, r)}
}

func objectOf(cluster string, r model.Reference) model.Object {
	if r.Group == model.AnyGroup {
		r.Group = ""
	}
	return model.Object{Cluster: cluster, Group: r.Group, Resource: r.Resource, Namespace: r.Namespace, Name: r.Name}
}
