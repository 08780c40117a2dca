package cause

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// thing is all that one object's fold has told, each list oldest first.
type thing struct {
	model.Object
	profiles     []*model.Profile
	symptoms     []*model.Symptom
	revisions    []*model.Revision
	resizes      []*model.Resize
	losses       []*model.Loss
	stuck        []*model.Finding
	recordWrites []*model.RecordWrite
}

// hasAlias reports whether the server's messages have ever called the object by a name.
func (t *thing) hasAlias(name string) bool {
	return slices.ContainsFunc(t.profiles, func(profile *model.Profile) bool { return slices.Contains(profile.Aliases, name) })
}

// lastBy returns the last profile that had begun by a moment, even if it had ended too. It is nil if there is none.
func (t *thing) lastBy(at time.Time) *model.Profile {
	if profiles := t.until(at); len(profiles) > 0 {
		return profiles[len(profiles)-1]
	}
	return nil
}

// until returns the profiles that had begun by a moment. An object that was first seen later is taken to have been there.
func (t *thing) until(at time.Time) []*model.Profile {
	begun := countUntil(t.profiles, at, func(p *model.Profile) time.Time { return p.From })
	if begun == 0 && len(t.profiles) > 0 && !t.profiles[0].Born {
		begun = 1
	}
	return t.profiles[:begun]
}

// at returns the profile that held at a moment, or nil if the object was not there or had been asked to go.
func (t *thing) at(moment time.Time) *model.Profile {
	profile := t.lastBy(moment)
	if profile == nil || profile.Ending != nil && !profile.Ending.At.After(moment) {
		return nil
	}
	return profile
}

// countUntil counts the items of a sorted list that are no later than a moment.
func countUntil[Item any](items []Item, moment time.Time, timeOf func(Item) time.Time) int {
	count, _ := slices.BinarySearchFunc(items, moment, func(item Item, moment time.Time) int {
		if timeOf(item).After(moment) {
			return 1
		}
		return -1
	})
	return count
}

// pod is one life of a pod.
type pod struct {
	*thing
	*model.Profile
}

// wasSeenWhole goes by the labels, without which no Service selects a pod and no workload owns one.
func (p pod) wasSeenWhole() bool { return len(p.Labels) > 0 }

// edge is a reference, with who held it and when.
type edge struct {
	from    *thing
	profile *model.Profile
	model.Reference
}

// target names an object within a place. References do not always give the API group.
type target struct{ resource, name string }

// place is the facts of one namespace, with indexes.
type place struct {
	// things are sorted, so that every walk through them has one order.
	things []*thing
	byName map[target][]*thing
	// pointingAt holds the references by name, whatever namespace they point into, and selecting the others.
	pointingAt map[target][]edge
	selecting  []edge
	// podsOf lists each workload's pods by their birth. A pod without a controller is its own workload.
	podsOf map[model.Object][]pod
}

func newPlace(facts []model.Fact) *place {
	p := &place{byName: map[target][]*thing{}, pointingAt: map[target][]edge{}, podsOf: map[model.Object][]pod{}}
	p.gather(facts)
	for _, t := range p.things {
		p.byName[target{t.Resource, t.Name}] = append(p.byName[target{t.Resource, t.Name}], t)
	}
	for _, t := range p.things {
		for _, profile := range t.profiles {
			p.index(t, profile)
		}
	}
	for _, pods := range p.podsOf {
		slices.SortStableFunc(pods, func(a, b pod) int { return a.From.Compare(b.From) })
	}
	for _, t := range p.things {
		nameRollbacks(t, p.podsOf[t.Object])
	}
	return p
}

func (p *place) gather(facts []model.Fact) {
	slices.SortStableFunc(facts, func(a, b model.Fact) int {
		return cmp.Or(compareObjects(a.Object, b.Object), cmp.Compare(a.EmittedAt, b.EmittedAt))
	})
	for _, fact := range facts {
		if len(p.things) == 0 || p.things[len(p.things)-1].Object != fact.Object {
			p.things = append(p.things, &thing{Object: fact.Object})
		}
		t := p.things[len(p.things)-1]
		switch {
		case fact.Profile != nil:
			t.profiles = append(t.profiles, fact.Profile)
		case fact.Symptom != nil:
			t.symptoms = append(t.symptoms, fact.Symptom)
		case fact.Revision != nil:
			t.revisions = append(t.revisions, fact.Revision)
		case fact.Resize != nil:
			t.resizes = append(t.resizes, fact.Resize)
		case fact.Loss != nil:
			t.losses = append(t.losses, fact.Loss)
		case fact.RecordWrite != nil:
			t.recordWrites = append(t.recordWrites, fact.RecordWrite)
		case fact.Stuck != nil:
			t.stuck = append(t.stuck, fact.Stuck)
		}
	}
	for _, t := range p.things {
		slices.SortStableFunc(t.profiles, func(a, b *model.Profile) int { return a.From.Compare(b.From) })
		slices.SortStableFunc(t.revisions, func(a, b *model.Revision) int { return a.At.Compare(b.At) })
		slices.SortStableFunc(t.resizes, func(a, b *model.Resize) int { return a.At.Compare(b.At) })
	}
}

func compareObjects(a, b model.Object) int {
	return cmp.Or(
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
}

func (p *place) index(t *thing, profile *model.Profile) {
	if profile.Pod != nil {
		workload := p.workloadOf(t.Object, profile.References)
		p.podsOf[workload] = append(p.podsOf[workload], pod{t, profile})
	}
	for _, r := range profile.References {
		switch {
		case r.Role == model.RoleOwner:
		case r.Name == "":
			p.selecting = append(p.selecting, edge{t, profile, r})
		default:
			p.pointingAt[target{r.Resource, r.Name}] = append(p.pointingAt[target{r.Resource, r.Name}], edge{t, profile, r})
		}
	}
}

func (p *place) thing(object model.Object) *thing {
	for _, t := range p.byName[target{object.Resource, object.Name}] {
		if t.Object == object {
			return t
		}
	}
	return &thing{Object: object}
}

func (p *place) named(r model.Reference) *thing {
	for _, t := range p.byName[target{r.Resource, r.Name}] {
		if r.Group == t.Group || r.Group == model.AnyGroup {
			return t
		}
	}
	return nil
}

// workloadOf climbs from a pod, a ReplicaSet or a Job to the object whose template made it.
func (p *place) workloadOf(object model.Object, references []model.Reference) model.Object {
	const deepest = 3
	for range deepest {
		if !object.IsFromTemplate() || len(references) == 0 || references[0].Role != model.RoleOwner || references[0].Namespace == "" {
			break
		}
		object, references = objectOf(object.Cluster, references[0]), nil
		if profiles := p.thing(object).profiles; len(profiles) > 0 {
			references = profiles[0].References
		}
	}
	return object
}

// matches reports whether a selector, as a reference spells it, picks what has some labels.
func matches(selector string, has map[string]string) bool {
	parsed, err := labels.Parse(selector)
	return err == nil && parsed.Matches(labels.Set(has))
}
