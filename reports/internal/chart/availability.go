package chart

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// availabilities has a lane for each workload that met with damage, so that a reader can keep to one application.
func (c Contents) availabilities() (lanes []Lane) {
	var subjects []model.Object
	bySubject := map[model.Object][]query.Effect{}
	for _, effect := range c.Effects {
		subject := effect.Subject()
		if bySubject[subject] == nil {
			subjects = append(subjects, subject)
		}
		bySubject[subject] = append(bySubject[subject], effect)
	}
	for _, subject := range subjects {
		lanes = append(lanes, c.availability(subject, bySubject[subject]))
	}
	return lanes
}

// availability has a track for the workload, for each of its Services, and for all its pods that met the same fate.
func (c Contents) availability(workload model.Object, effects []query.Effect) Lane {
	l := Lane{Title: "availability", Subject: c.Words.Subject(workload).String()}
	if c.Terms != nil {
		l.Terms = c.Terms(workload, effects)
	}
	slices.SortStableFunc(effects, func(a, b query.Effect) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.StartedAt.Compare(b.StartedAt))
	})
	// last is the latest span of each track, and hit the number of effects that it stands for.
	last, hit := map[int]int{}, map[int]int{}
	for _, effect := range effects {
		subject, look := c.Words.Subject(effect.Object).String(), "outage"
		harm := say.Harms([]query.Harm{{Effect: effect.Effect}}, false)
		wanted := track{Name: subject, FullName: subject}
		if effect.IsPod() {
			wanted, look = track{Name: "pods", FullName: harm, Detail: harm}, "harm"
		}
		row, during := l.trackOf(wanted), stretch{effect.StartedAt, c.end(effect.EndedAt)}
		at, started := last[row]
		if !started || l.Spans[at].To.Before(during.From) {
			at, l.Spans = len(l.Spans), append(l.Spans, span{stretch: during, Track: row, Look: look})
			l.captioned = append(l.captioned, during.From)
		}
		last[row] = at
		hit[at]++
		bar := &l.Spans[at]
		if during.To.After(bar.To) {
			bar.To = during.To
		}
		bar.Text = harm
		if effect.IsPod() {
			bar.Text = spell.Count(hit[at], "pod")
		}
		bar.Title = bar.Text + ", from " + c.Words.Clock(bar.From, say.Milliseconds)
		if effect.EndedAt != nil {
			bar.Text += ", " + spell.Duration(bar.To.Sub(bar.From))
			bar.Title += " for " + spell.Duration(bar.To.Sub(bar.From))
		}
	}
	return l
}

// rank puts what users felt before the pods that explain it.
func rank(effect query.Effect) int {
	if effect.IsPod() {
		return 1
	}
	return 0
}
