package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Scope is some objects of a namespace over a period. Without objects it is all the applications there. A zero time is no bound.
type Scope struct {
	Namespace    string
	Objects      []model.Object
	Since, Until time.Time
}

// Leads is what can be said of a scope in which no symptom is logged.
type Leads struct {
	// Dependencies are the objects on which it depends, its own among them.
	Dependencies []model.Object
	// Suspects are the writes of the period to those objects, the likeliest first.
	Suspects []model.Suspect
}

// LeadsIn follows the references from a scope, and ranks the writes to what they reach.
func LeadsIn(source Source, cluster string, scope Scope) (Leads, error) {
	scope.Until = cmp.Or(scope.Until, clock.EndOfTime)
	answers, err := inquire(source, cluster, []string{scope.Namespace}, func(q *inquiry, _ string) Leads { return q.leadsIn(scope) })
	if err != nil {
		return Leads{}, err
	}
	return answers[0], nil
}

func (q *inquiry) leadsIn(scope Scope) (leads Leads) {
	var suspects []*suspect
	for _, l := range q.dependenciesOf(scope) {
		if len(l.profiles) > 0 {
			leads.Dependencies = append(leads.Dependencies, l.Object)
		}
		if !l.IsFromTemplate() {
			suspects = append(suspects, q.editsIn(scope, l)...)
		}
	}
	// What somebody took back is the best lead. What made the application in the first place is the worst.
	slices.SortStableFunc(suspects, func(a, b *suspect) int {
		return cmp.Or(
			compareBool(b.undoneBy != nil, a.undoneBy != nil),
			compareBool(a.weathered, b.weathered),
			compareBool(a.isIncidental(), b.isIncidental()),
			compareBool(b.steersTraffic(), a.steersTraffic()),
			b.At.Compare(a.At),
		)
	})
	leads.Suspects = leadsAmong(suspects, nil)
	return leads
}

func (q *inquiry) dependenciesOf(scope Scope) []link {
	here := q.place(scope.Namespace)
	w := q.newWalk(scope.Until, nil)
	for _, object := range scope.Objects {
		w.add(link{thing: q.thing(object)})
	}
	for _, t := range here.things {
		isApplication := len(here.podsOf[t.Object]) > 0 || slices.Contains(entrances, t.Resource)
		if len(scope.Objects) == 0 && isApplication {
			w.add(link{thing: t})
		}
	}
	for _, l := range slices.Clone(w.links) {
		for _, p := range q.podsOf(l.thing) {
			if p.From.After(scope.Until) || !p.To.IsZero() && p.To.Before(scope.Since) {
				continue
			}
			for _, r := range where(p.References, picksNodes) {
				w.follow(l, r)
			}
		}
	}
	return w.finish()
}

// editsIn lists the edits of one object within a period that can matter.
func (q *inquiry) editsIn(scope Scope, l link) (suspects []*suspect) {
	const mostOfOneObject = 50
	edits := q.editsBetween(l.thing, scope.Since.Add(-time.Microsecond), scope.Until)
	for _, edit := range edits[max(len(edits)-mostOfOneObject, 0):] {
		s := &suspect{Edit: edit, link: l, standing: where(edit.Fields, func(field model.EditedField) bool { return canMatter(l, field) })}
		if len(s.standing) == 0 && len(edit.Fields) > 0 && !edit.Creates || edit.IsBuiltIn() {
			continue
		}
		s.weathered = edit.Creates && !l.via.Role.Governs()
		if !s.weathered {
			s.undoneBy, _ = takenBack(s, q.editsOf(l.thing), edit.At)
		}
		suspects = append(suspects, s)
	}
	// A write that takes another back is no lead of its own.
	return where(suspects, func(s *suspect) bool {
		return !slices.ContainsFunc(suspects, func(earlier *suspect) bool { return earlier.undoneBy == s.Edit })
	})
}

// steersTraffic recognises the objects that can cut users off while every status looks well.
func (s *suspect) steersTraffic() bool {
	return slices.Contains(entrances, s.Object.Resource) || s.Object.Resource == "networkpolicies" || s.link.via.Role == model.RoleCertificate
}
