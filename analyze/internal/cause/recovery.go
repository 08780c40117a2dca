package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// recoveryOf finds the write that ended a symptom, or nil. links are what it depended on when it began. cause may be nil.
func (q *inquiry) recoveryOf(d *damage, cause *suspect, links []link) *model.Edit {
	end := d.end()
	if end.IsZero() {
		return nil
	}
	// A repair may bring in something new, such as a binding that was not there before.
	for _, l := range q.reach(d, end) {
		if !slices.ContainsFunc(links, func(known link) bool { return known.Object == l.Object }) {
			links = append(links, l)
		}
	}
	var recreation, undoing, mending, restart *model.Edit
	for _, l := range links {
		for _, edit := range q.editsBetween(l.thing, d.StartedAt, end.Add(skew/2)) {
			switch {
			case edit.AuditID == "" || cause != nil && edit.AuditID == cause.AuditID || q.failedWithout(d, edit) && l.own():
			case d.isBesideThePoint(edit):
			case edit.Creates && edit.Object == d.hit.Object:
				recreation = edit
			case cause != nil && l.Object == cause.link.Object && undoes(edit, cause):
				undoing = edit
			case cause != nil && l.Object == cause.link.Object && touches(edit, cause), answers(d, l, edit, links):
				mending = later(mending, edit)
			case q.madeThePodsThatWork(d, l, edit):
				if changesPodSpec(edit.Fields) {
					mending = later(mending, edit)
				} else {
					restart = edit
				}
			}
		}
	}
	return cmp.Or(recreation, undoing, mending, restart)
}

func later(a, b *model.Edit) *model.Edit {
	if a == nil || b.At.After(a.At) {
		return b
	}
	return a
}

func (q *inquiry) editsBetween(t *thing, after, until time.Time) []*model.Edit {
	edits := q.editsOf(t)
	timeOf := func(e *model.Edit) time.Time { return e.At }
	first := countUntil(edits, after, timeOf)
	return edits[first:max(first, countUntil(edits, until, timeOf))]
}

// answers reports whether an edit is to an object that the symptom's message names, or to a field that the symptom is about.
func answers(d *damage, l link, edit *model.Edit, links []link) bool {
	if edit.Deletes && l.own() || edit.IsBuiltIn() && edit.Deletes {
		return false
	}
	if d.Refusals != nil && edit.Creates && l.via.Role == model.RoleGranted {
		return true
	}
	// A repair is a cause in reverse, so the same evidence finds it.
	reversed := *edit
	reversed.Creates, reversed.Deletes, reversed.Fields = edit.Deletes, edit.Creates, nil
	s := &suspect{Edit: &reversed, link: l}
	for _, field := range edit.Fields {
		field.Old, field.New = field.New, field.Old
		if reversed.Fields = append(reversed.Fields, field); canMatter(l, field) {
			s.standing = append(s.standing, field)
		}
	}
	if len(s.standing) == 0 && len(edit.Fields) > 0 && !edit.Creates {
		return false
	}
	return weigh(d, s, links).strength > unsupported
}

// madeThePodsThatWork reports whether an edit made the template of the first pod that was well again, while the ailing ones never were.
func (q *inquiry) madeThePodsThatWork(d *damage, l link, edit *model.Edit) bool {
	if d.workload == nil || l.Object != d.workload.Object || !slices.ContainsFunc(edit.Fields, isInTemplate) {
		return false
	}
	if d.pod != nil && d.passedByItself() {
		return false
	}
	next := q.firstWellAfter(d.workload, edit.At)
	return next != nil && !next.From.After(d.end().Add(skew)) && !q.madeAt(d.workload, *next).Before(edit.At)
}
