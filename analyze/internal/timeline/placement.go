package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// placer settles the place of the events that neither a resourceVersion nor the clocks can order.
//
// A request without a resourceVersion is fitted in by time, and servers' clocks differ. Where that puts it at a
// place at which it cannot have been true, it moves to the nearest place, within the skew, at which it can.
type placer struct {
	*knowledge
	*queue
}

// maxDisplacement bounds how many events a request is moved past.
const maxDisplacement = 64

// placeFloating settles the place of each such request before the fold passes the earliest one that it could take.
func (p placer) placeFloating() {
	if !p.tracked() {
		return
	}
	for p.examined = max(p.examined, p.next); p.examined < min(p.next+maxDisplacement, len(p.events)); p.examined++ {
		i, e := p.examined, p.events[p.examined]
		if i > p.next && e.Received.Sub(p.events[p.next].at) > clockSkew {
			return
		}
		if e.placed || !p.mayBeMisplaced(e) {
			continue
		}
		p.APIVersion = cmp.Or(p.APIVersion, p.events[p.next].Version, e.Version)
		p.events[i].placed = true
		p.dependOn(e.at)
		o := e.Loaded()
		if !p.impossibleAt(o, i, i) {
			continue
		}
		if to := p.moveToNearest(o, i); to > i {
			p.examined-- // another event has taken its index
		}
	}
}

func (p placer) mayBeMisplaced(e event) bool {
	if e.Kind != model.Request || e.anchored() || e.DryRun {
		return false
	}
	toSubresource := e.Succeeded() && e.Subresource != ""
	return len(e.Conflicts) > 0 || toSubresource && (bindsOrEvicts(e.Observation) || p.Existence != alive)
}

// createsObjectOf reports whether an event made the very object that a request was sent to.
func (e event) createsObjectOf(o *model.Observation) bool {
	return creates(e.Observation) && e.UID != "" && e.UID == o.UID
}

// moveToNearest takes the request at an index, and returns its new one.
func (p placer) moveToNearest(o *model.Observation, from int) int {
	type place struct {
		before   int
		distance time.Duration
	}
	var places []place
	at := p.events[from].at
	for i := from - 1; i >= p.next && o.Received.Sub(p.events[i].at) <= clockSkew; i-- {
		places = append(places, place{i, at.Sub(p.events[i].at)})
	}
	for i := from + 1; i < min(from+maxDisplacement, len(p.events)); i++ {
		e := p.events[i]
		if e.Received.Sub(at) <= clockSkew || e.createsObjectOf(o) {
			places = append(places, place{i + 1, e.at.Sub(at)})
			p.dependOn(e.at)
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.distance, b.distance) })
	nearest := slices.IndexFunc(places, func(candidate place) bool { return !p.impossibleAt(o, from, candidate.before) })
	if nearest < 0 {
		return from
	}
	to := places[nearest].before
	if to > from {
		to--
	}
	p.move(from, to)
	p.displaced = max(p.displaced, from+1, to+1)
	return to
}

// impossibleAt reports whether the evidence rules out that the request, which is at index own, came just before an event.
func (p placer) impossibleAt(o *model.Observation, own, before int) bool {
	doc, existence := p.documentBefore(before, own)
	next := p.nextStored(o, own, before)
	nextLacks := func(names ...string) bool {
		shown := next != nil && showsObject(next.Loaded()) && !creates(next)
		return shown && object.Field(next.Loaded().Response, names...) == model.Absent
	}
	switch {
	case existence != alive:
		return existence == gone || next != nil && creates(next)
	case len(o.Conflicts) > 0:
		return doc.Body != model.Absent && !p.wouldConflict(o, doc)
	case o.Subresource == binding:
		alreadyBound := object.Text(doc.Body, "spec", "nodeName") != ""
		return alreadyBound || nextLacks("spec", "nodeName")
	case o.Subresource == eviction:
		alreadyEvicted := p.kind().Has(doc.Body, disruptedPath) && object.Field(doc.Body, "metadata", "deletionTimestamp") != model.Absent
		return alreadyEvicted || nextLacks("metadata", "deletionTimestamp")
	}
	return false
}

// nextStored returns the first event from an index on that stores the object soon after a request, or nil.
func (p placer) nextStored(o *model.Observation, own, from int) *model.Observation {
	for i := from; i < min(from+maxDisplacement, len(p.events)); i++ {
		e := p.events[i]
		if i != own && mayStore(e.Observation) && (e.Received.Sub(o.Time()) <= clockSkew || e.createsObjectOf(o)) {
			p.dependOn(e.at)
			return e.Observation
		}
	}
	return nil
}

// documentBefore returns the object as it stood before an event, passing over another. It is empty where the evidence does not show it.
func (p placer) documentBefore(index, passOver int) (doc object.Document, _ existence) {
	for i := index - 1; i >= p.next; i-- {
		if i == passOver || !mayStore(p.events[i].Observation) {
			continue
		}
		switch o := p.events[i].Loaded(); {
		case o.Removed:
			return doc, gone
		case showsObject(o):
			return object.Split(o.Response), alive
		case o.Subresource == "scale" && o.Response != model.Absent && p.replicasPath() != nil:
			if earlier, _ := p.documentBefore(i, passOver); earlier.Body != model.Absent {
				doc.Body = withReplicas(earlier.Body, p.replicasPath(), object.Number(o.Response, "spec", "replicas"))
			}
		}
		return doc, alive
	}
	if p.Existence != alive {
		return doc, "" // one that was thought gone may only have been waiting for a finalizer
	}
	if p.known() && p.certainty() == model.Observed {
		doc.Body = p.Doc.Body
		if p.Owners == model.Observed {
			doc.Entries = p.Doc.Entries
		}
	}
	return doc, alive
}

// wouldConflict reports whether each manager that refused an apply holds its field, at another value than was asked for.
func (p placer) wouldConflict(o *model.Observation, doc object.Document) bool {
	storedAsAsked := map[string]bool{}
	for _, leaf := range p.kind().Diff(model.Absent, o.Request) {
		storedAsAsked[leaf.Path.String()] = true
	}
	for _, leaf := range p.kind().Unmet(o.Request, doc.Body) {
		storedAsAsked[leaf.Path.String()] = false
	}
	return !slices.ContainsFunc(o.Conflicts, func(c model.Conflict) bool { return storedAsAsked[c.Path] || !mayHold(doc, c) })
}

// mayHold is false if managedFields shows that the manager in a conflict does not hold its field.
func mayHold(doc object.Document, c model.Conflict) bool {
	if len(doc.Entries) == 0 || !(model.ManagerKey{Manager: c.Manager}).IsActor() {
		return true
	}
	entries, _ := partition(doc.Entries, func(e object.Entry) bool { return e.Manager == c.Manager })
	return slices.ContainsFunc(object.OwnedFields(entries...), func(held object.OwnershipChange) bool {
		return strings.HasPrefix(held.Path.String(), c.Path)
	})
}

// chooseWriter puts first, among writes that answered with the same revision, one that can have stored it.
func (p placer) chooseWriter() {
	first := p.events[p.next]
	changesKnownObject := p.known() && first.UID == p.UID && first.Verb != model.VerbCreate && first.Verb != model.VerbDelete
	if !changesKnownObject || first.ResourceVersion == p.Version {
		return
	}
	rivals := p.rivalsForVersion(p.next)
	if len(rivals) < 2 {
		return
	}
	chosen := slices.IndexFunc(rivals, func(i int) bool { return p.explainsAll(p.events[i].Loaded()) })
	if chosen < 0 {
		chosen = slices.IndexFunc(rivals, func(i int) bool { return p.events[i].Subresource == "scale" })
	}
	if chosen > 0 {
		p.move(rivals[chosen], p.next)
	}
}

// explainsAll reports whether a request can have made all that its response shows to have changed.
func (p placer) explainsAll(o *model.Observation) bool {
	if o.Subresource == "scale" || o.BasedOn == o.ResourceVersion || o.Response == model.Absent {
		return false
	}
	r := p.read(o)
	x := p.compare(object.Split(o.Response), o.Time(), model.Observed).answering(r)
	x.identify()
	_, foreign := x.split()
	return foreign.Empty()
}
