package cause

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// suspect is an edit that stood when a symptom began.
type suspect struct {
	*model.Edit
	link link
	// standing are its fields that can matter, and that nobody had changed again by then.
	standing []model.EditedField
	// weathered is set if all was well for a while after it.
	weathered bool
	// collected is set on a write that stands for a deletion only since it had the garbage collector make one.
	collected bool
	evidence
	// undoneBy put back what it had changed, and rewrittenBy changed that in any way. Either is the first after the symptom began.
	undoneBy, rewrittenBy *model.Edit
}

var (
	metadataPath = model.FieldPath("metadata")
	labelsPath   = metadataPath.Field("labels")
	replicasPath = model.FieldPath("spec", "replicas")
)

// suspectsOf lists the edits that stood when a symptom began, to the objects on which it depends, with what points at each.
func (q *inquiry) suspectsOf(d *damage, links []link) (suspects []*suspect) {
	well := q.wellnessBefore(d)
	for _, l := range links {
		edits := q.editsOf(l.thing)
		if d.Effect == model.EffectRefused {
			edits = slices.DeleteFunc(slices.Clone(edits), d.isBesideThePoint)
		}
		for _, s := range standingAt(l, edits, q.heldAt(d, l)) {
			q.traceDeletion(s)
			s.weathered = isWeathered(d, s, well)
			s.evidence = weigh(d, s, links)
			s.undoneBy, s.rewrittenBy = takenBack(s, edits, d.StartedAt)
			if (s.Known() || !s.Deletes) && bearsOn(s) {
				suspects = append(suspects, s)
			}
		}
	}
	return slices.DeleteFunc(suspects, func(s *suspect) bool { return s.IsBuiltIn() && s.Deletes })
}

// bearsOn narrows the suspects among keepers and neighbours to what stopped or moved one, and among rivals to what made one grow.
func bearsOn(s *suspect) bool {
	if s.link.isDeadEnd() {
		return s.Deletes || len(s.standing) > 0
	}
	return s.link.via.Role != model.RoleRival || s.Creates || len(s.standing) > 0
}

// heldAt is the moment as of which an object bears on a symptom. A pod keeps the template that it was made from.
func (q *inquiry) heldAt(d *damage, l link) func(model.Path) time.Time {
	// A controller may be logged as done with its answer just before the write that it answers.
	const overtaking = 250 * time.Millisecond
	began := d.StartedAt.Add(overtaking)
	if d.pod == nil || d.workload == nil || l.Object != d.workload.Object || l.IsPod() {
		return func(model.Path) time.Time { return began }
	}
	made := q.madeAt(d.workload, *d.pod)
	return func(path model.Path) time.Time {
		if inTemplate(path) {
			return made
		}
		return began
	}
}

// standingAt goes back through an object's edits, as far as its creation or deletion, and keeps what later ones left of each.
func standingAt(l link, edits []*model.Edit, heldAt func(model.Path) time.Time) (suspects []*suspect) {
	const mostUnseen = 3
	overwritten, unseen := map[model.Path]bool{}, 0
	for _, edit := range slices.Backward(edits) {
		if edit.At.After(heldAt("")) {
			continue
		}
		s := &suspect{Edit: edit, link: l}
		for _, field := range edit.Fields {
			if !overwritten[field.Path] && !edit.At.After(heldAt(field.Path)) && canMatter(l, field) {
				s.standing = append(s.standing, field)
				overwritten[field.Path] = true
			}
		}
		if edit.Unseen() {
			unseen++
		}
		if len(s.standing) > 0 || edit.Creates || edit.Deletes || edit.Unseen() && unseen <= mostUnseen {
			suspects = append(suspects, s)
		}
		if edit.Creates || edit.Deletes {
			break
		}
	}
	return suspects
}

// canMatter leaves out the labels and annotations that nothing reads, and changes that can only allow more.
func canMatter(l link, field model.EditedField) bool {
	switch {
	case l.via.Role == model.RoleKeeper:
		return stopsWorkload(field)
	case l.via.Role == model.RoleRival:
		return takesRoom(field)
	case l.via.Role == model.RoleNeighbour:
		return movesPods(l, field)
	case l.Resource == "nodes":
		return canKeepPodsAway(l, field)
	case l.Resource == "storageclasses" && l.via.Name == "":
		return strings.HasSuffix(field.Path.Key(), "/is-default-class") && field.Old == `"true"`
	case field.Path.Within(labelsPath):
		return l.Resource == "namespaces" || l.IsPod() || l.isAggregated() && mentions(l.via.Selector, field.Path.Key())
	case field.Path.Within(metadataPath):
		return isIngress(l.Object) && field.Path.Within(metadataPath.Field("annotations")) && field.Path != model.LastAppliedPath
	case l.Resource == "resourcequotas":
		return field.New != model.Absent && direction(field) <= 0
	}
	return true
}

// isIngress recognises the one kind whose annotations commonly are its configuration.
func isIngress(object model.Object) bool { return object.Resource == "ingresses" }

func canKeepPodsAway(node link, field model.EditedField) bool {
	switch {
	case field.Path.Within(labelsPath):
		return field.Old != model.Absent && mentions(node.via.Selector, field.Path.Key())
	case field.Path.Key() == "taints":
		return addsTaint(field)
	}
	return field.Path.Key() == "unschedulable" && field.New == "true"
}

func inTemplate(path model.Path) bool { return strings.Contains(dotted(path), ".template.") }

// dotted spells a path without its list items, and with a dot at either end.
func dotted(path model.Path) string {
	keys := slices.DeleteFunc(path.Keys(), func(key string) bool { return key == "" })
	return "." + strings.Join(keys, ".") + "."
}

// changesPodSpec reports whether an edit changes what new pods run, which a restart does not.
func changesPodSpec(fields []model.EditedField) bool {
	return slices.ContainsFunc(fields, func(field model.EditedField) bool {
		path := dotted(field.Path)
		return strings.Contains(path, ".template.spec.")
	})
}

// traceDeletion charges a deletion that a built-in controller carried out to the write that set it off.
func (q *inquiry) traceDeletion(s *suspect) {
	if !s.Deletes {
		return
	}
	if ended := s.link.endedBetween(s.At, s.At); ended != nil {
		adoption := q.fatalAdoption(s.link.thing, ended)
		s.Edit, s.collected = cmp.Or(adoption, q.originOf(s.link.thing, ended).edit()), adoption != nil
	}
}

func isWeathered(d *damage, s *suspect, well wellness) bool {
	switch {
	case d.Effect == model.EffectNoEndpoints && s.link.via.Role == model.RoleSelected && !s.link.IsPod():
		neverServed := !well.template.IsZero() && s.At.After(well.template) && slices.ContainsFunc(s.standing, isInTemplate)
		return !s.link.lapsed && !neverServed
	case d.Effect == model.EffectNoEndpoints && len(s.link.chain) <= 1 && s.link.via.Role != model.RoleNamespace:
		// Endpoints follow their Service and its pods within moments.
		return d.StartedAt.Sub(s.At) > time.Minute
	case s.link.via.Role == model.RoleKeeper && d.Effect == model.EffectImagePull:
		return false // the last token works until it expires
	case d.Refusals != nil && d.Refusals.AcceptedAt.After(s.At.Add(skew)):
		return true
	case d.Refusals != nil && !isSetbackOfWorkload(d) && !s.link.own():
		return false
	case d.workload == nil && d.Refusals == nil:
		return d.StartedAt.Sub(s.At) > time.Minute
	case d.workload != nil && s.Object == d.workload.Object && slices.ContainsFunc(s.standing, isInTemplate):
		return !s.At.After(well.template)
	}
	return !s.At.After(well.other)
}

func isInTemplate(field model.EditedField) bool { return inTemplate(field.Path) }

// takenBack finds the first edits after a moment that undid a suspect, and that wrote over it at all.
func takenBack(s *suspect, edits []*model.Edit, after time.Time) (undoneBy, rewrittenBy *model.Edit) {
	for _, later := range edits[countUntil(edits, after, func(e *model.Edit) time.Time { return e.At }):] {
		if later == s.Edit || !touches(later, s) {
			continue
		}
		rewrittenBy = cmp.Or(rewrittenBy, later)
		if undoes(later, s) {
			return later, rewrittenBy
		}
	}
	return nil, rewrittenBy
}

// touches reports whether a later edit of the same object bears on what a suspect did.
func touches(later *model.Edit, s *suspect) bool {
	if later.Creates || later.Deletes || later.Unseen() {
		return true
	}
	return slices.ContainsFunc(later.Fields, func(field model.EditedField) bool {
		if s.Unseen() || s.Creates && !s.link.own() {
			return !field.Path.Within(metadataPath)
		}
		return slices.ContainsFunc(s.telling(), func(theirs model.EditedField) bool { return theirs.Path == field.Path })
	})
}

func undoes(later *model.Edit, s *suspect) bool {
	if s.Creates || s.Deletes {
		return s.Creates && later.Deletes || s.Deletes && later.Creates
	}
	return slices.ContainsFunc(later.Fields, func(field model.EditedField) bool {
		putsBack := func(theirs model.EditedField) bool { return theirs.Path == field.Path && theirs.Old == field.New }
		return slices.ContainsFunc(s.telling(), putsBack)
	})
}

// telling are the suspect's fields that evidence points at, or else those that pods run with, or else all that stood.
func (s *suspect) telling() []model.EditedField {
	if len(s.fields) > 0 {
		return s.fields
	}
	inPods := where(s.standing, func(field model.EditedField) bool { return changesPodSpec([]model.EditedField{field}) })
	if len(inPods) > 0 {
		return inPods
	}
	return s.standing
}

// isRestart reports whether the edit only had pods made anew, or changed their number.
func (s *suspect) isRestart() bool {
	return !s.Creates && len(s.standing) > 0 && !changesPodSpec(s.standing) &&
		!slices.ContainsFunc(s.standing, func(field model.EditedField) bool { return !inTemplate(field.Path) && field.Path != replicasPath })
}

// rank sorts suspects, the likeliest first.
func rank(suspects []*suspect) {
	first := func(a, b bool) int { return compareBool(b, a) }
	slices.SortStableFunc(suspects, func(a, b *suspect) int {
		return cmp.Or(
			first(a.strength > unsupported && !a.weathered, b.strength > unsupported && !b.weathered),
			first(a.undoneBy != nil && !a.weathered, b.undoneBy != nil && !b.weathered),
			cmp.Compare(b.strength, a.strength),
			first(!a.weathered, !b.weathered),
			first(a.undoneBy != nil, b.undoneBy != nil),
			first(!a.isIncidental(), !b.isIncidental()),
			b.At.Compare(a.At),
		)
	})
}

// isIncidental recognises what seldom breaks anything: a restart, a namespace's label, a controller's routine.
func (s *suspect) isIncidental() bool {
	return s.isRestart() || s.link.Resource == "namespaces" && !s.Deletes || tool.ClassOf(s.Actor) == model.ClassController
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
