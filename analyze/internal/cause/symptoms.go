package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// damage is a symptom on its way to becoming a row.
type damage struct {
	model.Symptom
	hit *thing
	// workload runs what was hit, or stands behind it. It may be nil.
	workload *thing
	// pod is the life that ailed, if a pod did.
	pod     *pod
	episode *episode
	// resize is set on a pod that went in a scale-down.
	resize  *model.Resize
	showsAt time.Time
	// lapsesAt is as in model.Damage.
	lapsesAt time.Time

	verdict
	explained bool
	// ordinary is set on what is part of a healthy life, and vital on what an outage followed from.
	ordinary, vital bool
}

func (d *damage) lasts() bool { return d.EndedAt.IsZero() }

// overlaps reports whether the symptom held at some time between two moments. A zero end is none.
func (d *damage) overlaps(from, to time.Time) bool {
	return (to.IsZero() || !d.StartedAt.After(to)) && (d.lasts() || !d.EndedAt.Before(from))
}

// survey is the symptoms of one namespace, oldest first.
type survey struct {
	all []*damage
	// ofWorkload lists what befell each workload and its pods, and ofObject what befell each object itself.
	ofWorkload, ofObject map[model.Object][]*damage
}

// survey gathers the symptoms of a namespace, without explaining them.
func (q *inquiry) survey(namespace string) *survey {
	if known := q.damage[namespace]; known != nil {
		return known
	}
	s := &survey{ofWorkload: map[model.Object][]*damage{}, ofObject: map[model.Object][]*damage{}}
	q.damage[namespace] = s
	for _, t := range q.place(namespace).things {
		for _, shown := range t.symptoms {
			if d := q.newDamage(t, shown); d != nil {
				s.all = append(s.all, d)
			}
		}
		s.all = append(s.all, q.deletionsInUse(t)...)
		s.all = append(s.all, q.missingBackends(t)...)
		s.all = append(s.all, q.scaleDowns(t)...)
	}
	slices.SortStableFunc(s.all, func(a, b *damage) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), compareObjects(a.hit.Object, b.hit.Object),
			cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Message, b.Message))
	})
	for _, d := range s.all {
		s.ofObject[d.hit.Object] = append(s.ofObject[d.hit.Object], d)
		if d.workload != nil {
			s.ofWorkload[d.workload.Object] = append(s.ofWorkload[d.workload.Object], d)
		}
	}
	q.formEpisodes(s.all)
	return s
}

// newDamage places a symptom among the objects. It is nil for one that other facts show to be none.
func (q *inquiry) newDamage(t *thing, shown *model.Symptom) *damage {
	d := &damage{Symptom: *shown, hit: t}
	profile := t.lastBy(d.StartedAt)
	switch {
	case d.isBlockedEviction():
		return q.placeBlockedEviction(d)
	case d.Refusals != nil:
		return q.placeRefusals(d)
	case d.Effect == model.EffectNoEndpoints:
		return q.placeServiceOutage(d)
	case profile == nil || t.Namespace == "":
		return d
	}
	d.workload = q.thing(q.place(t.Namespace).workloadOf(t.Object, profile.References))
	if profile.Pod != nil {
		d.pod = &pod{t, profile}
	}
	if d.Effect == model.EffectJobFailed {
		q.endWithNextSuccess(d)
	}
	scaled := slices.IndexFunc(profile.References, func(r model.Reference) bool { return r.Role == model.RoleScaled })
	if scaled >= 0 {
		// An autoscaler lacks metrics for a while after many a rollout.
		d.workload, d.showsAt = q.named(profile.References[scaled]), d.StartedAt.Add(patience)
	}
	return d
}

// endWithNextSuccess ends the failure of a CronJob's run when a later run succeeds.
func (q *inquiry) endWithNextSuccess(d *damage) {
	if next := q.firstWellAfter(d.workload, d.StartedAt); next != nil {
		d.EndedAt = next.Pod.WellAt
	}
}

// explain gives a symptom its verdict, once. One that is reached again while it is being explained has none yet.
func (q *inquiry) explain(d *damage) {
	if d.explained {
		return
	}
	d.explained = true
	switch {
	case d.Effect == model.EffectNoEndpoints, d.Effect == model.EffectUnavailable:
		q.explainOutage(d)
	case q.followsFromAnother(d):
	case d.episode != nil && d.episode.onset() != d:
		q.explain(d.episode.onset())
		d.verdict = d.episode.onset().verdict
	default:
		if d.verdict = q.judge(d); d.cause == nil {
			q.followCallee(d)
		}
	}
	if d.LimitedBy != "" {
		d.blameAdmission()
	}
}

// followsFromAnother gives a symptom the verdict of the one that it is a consequence of, if there is such.
func (q *inquiry) followsFromAnother(d *damage) bool {
	sources := q.sourcesOf(d)
	if len(sources) == 0 {
		return false
	}
	q.inherit(d, sources)
	// A Job that ran into its deadline may owe that to the deadline, whatever its pods were doing.
	return d.cause != nil || d.Effect != model.EffectJobFailed && d.Effect != model.EffectRefused
}

// sourcesOf lists the symptoms that one is a consequence of.
func (q *inquiry) sourcesOf(d *damage) []*damage {
	here := q.survey(d.hit.Namespace)
	switch {
	case d.Effect == model.EffectCrashLoop:
		return during(d, here.ofObject[d.hit.Object], func(other *damage) bool {
			return other.Effect == model.EffectOOMKilled || other.Effect == model.EffectCannotStart
		})
	case d.Effect == model.EffectNotReady && d.pod != nil && !d.pod.Pod.ReadyAt.IsZero():
		return q.troubleOfNode(d)
	case d.Effect == model.EffectStalled && d.workload != nil:
		return during(d, here.ofWorkload[d.workload.Object], isSetback)
	case d.Effect == model.EffectJobFailed && d.workload != nil:
		began := d.hit.lastBy(d.StartedAt).From
		return where(here.ofWorkload[d.workload.Object], func(other *damage) bool {
			return isSetback(other) && other.overlaps(began.Add(skew), d.StartedAt)
		})
	case d.isBlockedEviction():
		return q.troubleBehindBudget(d)
	case d.Refusals != nil:
		return q.troubleOfWebhook(d)
	}
	return nil
}

// isSetback recognises what keeps a workload from having its pods: their own ailments, and refusals to create them.
func isSetback(d *damage) bool {
	return d.pod != nil && d.Effect != model.EffectPodDeleted || d.Effect == model.EffectRefused && d.hit.Object == d.workload.Object
}

// troubleOfNode lists what was wrong with a pod's node when the pod ceased to be ready.
func (q *inquiry) troubleOfNode(d *damage) []*damage {
	for _, r := range d.pod.References {
		if r.Role != model.RoleNode || r.Name == "" {
			continue
		}
		node := q.named(r)
		trouble := where(q.survey("").ofObject[node.Object], func(other *damage) bool {
			return other.Effect == model.EffectNodeNotReady && other.overlaps(d.StartedAt, d.StartedAt.Add(skew))
		})
		if len(trouble) > 0 {
			d.Reason, d.Message = "NodeNotReady", "node "+node.Name+": "+trouble[0].Message
		}
		return trouble
	}
	return nil
}

func during(d *damage, others []*damage, fits func(*damage) bool) []*damage {
	return where(others, func(other *damage) bool { return fits(other) && other.overlaps(d.StartedAt, d.StartedAt.Add(skew)) })
}

func where[Item any](items []Item, fits func(Item) bool) (kept []Item) {
	for _, item := range items {
		if fits(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// inherit gives a symptom the verdict of the first of its sources that has a cause, or else of the first.
func (q *inquiry) inherit(d *damage, sources []*damage) {
	source := sources[0]
	for _, other := range sources {
		q.explain(other)
		if source.cause == nil && other.cause != nil {
			source = other
		}
	}
	d.verdict = source.verdict
}
