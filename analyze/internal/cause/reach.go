package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// link is an object on which something that was hit depends.
type link struct {
	*thing
	// via is the reference that joins it. Its role is empty for what was hit, and for its workload.
	via model.Reference
	// chain leads to it from start.
	start model.Object
	chain []model.ChainLink
	// lapsed is set if that reference no longer held, or no longer matched, when the symptom began.
	lapsed bool
}

// own reports whether the link is what was hit, or the workload that made it.
func (l link) own() bool { return l.via.Role == "" }

// isDeadEnd reports whether it matters only that the link runs, or where, and not what it depends on in turn.
func (l link) isDeadEnd() bool {
	return l.via.Role == model.RoleKeeper || l.via.Role == model.RoleNeighbour
}

// isAggregated reports whether the link is a ClusterRole whose rules are gathered into another.
func (l link) isAggregated() bool { return l.via.Role == model.RoleRules && l.via.Selector != "" }

// walk gathers the links from some objects at one moment.
type walk struct {
	*inquiry
	at time.Time
	// about is the symptom, if the walk is for one.
	about *damage
	links []link
	seen  map[model.Object]bool
}

func (q *inquiry) newWalk(at time.Time, about *damage) *walk {
	return &walk{inquiry: q, at: at.Add(skew), about: about, seen: map[model.Object]bool{}}
}

// reach returns what a symptom's object depended on at a moment, the nearest first.
func (q *inquiry) reach(d *damage, at time.Time) []link {
	w := q.newWalk(at, d)
	hit := link{thing: d.hit}
	w.add(hit)
	workload := hit
	if d.workload != nil && d.workload.Object != d.hit.Object && d.hit.IsFromTemplate() {
		workload = link{thing: d.workload, start: d.hit.Object, chain: []model.ChainLink{{Role: model.RoleOwner, Object: d.workload.Object}}}
		w.add(workload)
	}
	if d.Effect == model.EffectCannotScale && d.workload != nil {
		w.add(link{thing: d.workload})
	}
	// A pod's own references may differ from what its workload's template says by now.
	for _, r := range d.References {
		if r.Role != model.RoleOwner && r.Role != model.RoleCalled && w.heeds(r) {
			w.follow(workload, r)
		}
	}
	if d.Effect == model.EffectNotReady && d.pod != nil {
		if last := q.lastWellBefore(d.workload, d.pod.From); last != nil {
			w.addKeepers(workload, last.Keepers)
		}
	}
	for _, name := range d.LastPods {
		w.follow(hit, model.Reference{Role: model.RoleSelected, Resource: "pods", Namespace: d.hit.Namespace, Name: name})
	}
	if d.Effect == model.EffectRefused {
		w.addRequester(hit, d.Refusals)
	}
	if d.Effect == model.EffectUnschedulable && !slices.ContainsFunc(d.References, picksNodes) {
		w.follow(workload, model.Reference{Role: model.RoleNode, Resource: "nodes"})
	}
	w.finish()
	if d.isBlockedEviction() {
		return budgetsAmong(w.links)
	}
	if d.isOverRights() && d.workload != nil {
		w.add(link{thing: d.workload}) // it may have been given another account
	}
	w.addRivals(workload)
	return w.links
}

func picksNodes(r model.Reference) bool { return r.Role == model.RoleNode }

// finish follows the references of each link in turn, and so of all that they lead to.
func (w *walk) finish() []link {
	const longestChain = 5
	for i := 0; i < len(w.links); i++ {
		if l := w.links[i]; len(l.chain) < longestChain && !l.isDeadEnd() {
			w.addDependencies(l)
			w.addGovernors(l)
		}
	}
	return w.links
}

func (w *walk) add(l link) {
	if !w.seen[l.Object] {
		w.seen[l.Object] = true
		w.links = append(w.links, l)
	}
}

func (w *walk) addNext(from link, to *thing, via model.Reference, lapsed bool) {
	chain := append(slices.Clip(from.chain), model.ChainLink{Role: via.Role, Object: to.Object})
	w.add(link{thing: to, via: via, start: cmp.Or(from.start, from.Object), chain: chain, lapsed: lapsed || from.lapsed})
}

func (w *walk) addDependencies(from link) {
	if profile := from.lastBy(w.at); profile != nil {
		for _, r := range profile.References {
			if w.leadsOn(from, r) {
				w.follow(from, r)
			}
		}
		if from.via.Role == model.RolePullSecret {
			w.addKeepers(from, w.renewersOf(from.thing, w.at))
		}
	}
	if from.Namespace != "" && len(from.chain) <= 1 && !from.via.Role.Governs() {
		w.addNext(from, w.namespaceOf(from.Object), model.Reference{Role: model.RoleNamespace}, false)
	}
}

// leadsOn keeps a walk from straying into what cannot bear on the symptom.
func (w *walk) leadsOn(from link, r model.Reference) bool {
	switch {
	case r.Role.Governs(), r.Role == model.RoleCalled, !w.heeds(r):
		return false
	case r.Role == model.RoleNode && from.IsPod() && w.about != nil && w.about.Effect == model.EffectUnschedulable:
		return r.Name == "" // the node that it got in the end is no more to blame than any other
	case r.Role == model.RoleOwner:
		return r.Resource != "replicasets" && r.Resource != "jobs"
	case from.via.Role == model.RoleGoverned && r.Role == model.RoleBackend:
		// Every request passes many webhooks. What serves one matters only if the refusal names it.
		return w.about != nil && namesObject(w.about.Message, from.thing)
	}
	return true
}

// heeds leaves out a pod's neighbours, unless the scheduler has objected to them.
func (w *walk) heeds(r model.Reference) bool {
	return r.Role != model.RoleNeighbour || w.about != nil && symptom.BlamesNeighbours(w.about.Message)
}

func (w *walk) follow(from link, r model.Reference) {
	if r.Name != "" {
		w.addNext(from, w.named(r), r, false)
		return
	}
	for _, t := range w.place(r.Namespace).things {
		isWorkload := r.Resource == "pods" && len(w.place(r.Namespace).podsOf[t.Object]) > 0
		if t.Resource != r.Resource && !isWorkload || t.IsPod() && !isWorkload {
			continue
		}
		if ever, still := w.selects(r.Selector, t); ever {
			w.addNext(from, t, r, !still)
		}
	}
}

// selects reports whether a selector had ever matched an object, and whether it still did.
func (w *walk) selects(selector string, t *thing) (ever, still bool) {
	for _, profile := range t.until(w.at) {
		still = matches(selector, profile.Labels)
		ever = ever || still
	}
	return ever || selector == "", still || selector == ""
}

// addGovernors adds the objects that point at a link and bind it: its autoscaler, its policies, its bindings.
func (w *walk) addGovernors(of link) {
	places := []string{of.Namespace}
	if !of.via.Role.Governs() && of.via.Role != model.RoleRules {
		places = append(places, "")
		if of.Resource == "namespaces" {
			places = append(places, of.Name)
		}
		if w.about != nil {
			places = append(places, w.about.hit.Namespace)
		}
	}
	for _, namespace := range places {
		p := w.place(namespace)
		for _, e := range slices.Concat(p.pointingAt[target{of.Resource, of.Name}], p.selecting) {
			if w.binds(e, of) && slices.Contains(e.from.until(w.at), e.profile) {
				w.addNext(of, e.from, e.Reference, !w.stillHolds(e))
			}
		}
	}
}

func (w *walk) binds(e edge, of link) bool {
	switch {
	case !e.Role.Governs() || e.Namespace != of.Namespace || e.from.Resource == "endpointslices":
		return false
	case e.Name != "":
		return true
	case e.Resource == "pods" && len(w.place(of.Namespace).podsOf[of.Object]) == 0:
		return false
	case e.Resource != "pods" && e.Resource != of.Resource:
		return false
	}
	ever, _ := w.selects(e.Selector, of.thing)
	return ever
}

func (w *walk) stillHolds(e edge) bool {
	profile := e.from.lastBy(w.at)
	return profile != nil && slices.Contains(profile.References, e.Reference)
}
