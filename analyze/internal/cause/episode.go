package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// episode is one kind of symptom in one workload, from its onset until the workload is well again. It runs on
// through attempts to mend it, so that they are not blamed for it.
type episode struct {
	members []*damage
	// endedAt is zero while the workload has not been seen well again.
	endedAt time.Time
	// previous is the one before it of the same kind, if there was any.
	previous *episode

	// lastEnd is when the last member ended, unless one lasts. passed is set if that member got over it.
	lastEnd       time.Time
	lasts, passed bool
}

func (e *episode) onset() *damage { return e.members[0] }

type episodeKey struct {
	subject model.Object
	effect  model.Effect
	detail  string
}

func keyOf(d *damage) episodeKey {
	key := episodeKey{subject: d.hit.Object, effect: d.Effect, detail: d.Subject}
	if d.workload != nil {
		key.subject = d.workload.Object
	}
	if d.Effect == model.EffectCrashed {
		key.effect = model.EffectCrashLoop
	}
	if d.Refusals != nil {
		key.detail = d.Refusals.Username + " " + string(d.Refusals.Verb) + " " + d.Reason + " " + d.Subject
		if !isSetbackOfWorkload(d) && !d.isBlockedEviction() {
			key.subject = d.hit.Collection()
		}
	}
	return key
}

func isSetbackOfWorkload(d *damage) bool { return d.workload != nil && isSetback(d) }

// formEpisodes groups the ailments of pods, and refusals. The symptoms come oldest first.
func (q *inquiry) formEpisodes(all []*damage) {
	latest := map[episodeKey]*episode{}
	for _, d := range all {
		if d.Refusals == nil && !isSetbackOfWorkload(d) {
			continue
		}
		key := keyOf(d)
		e := latest[key]
		if e == nil || !q.continues(e, d) {
			e = &episode{previous: e}
			latest[key] = e
		}
		q.extend(e, d)
	}
}

// continues reports whether a symptom is a part of the latest episode of its kind.
func (q *inquiry) continues(e *episode, d *damage) bool {
	// A day is the longest that a CronJob commonly waits between two runs that fail alike.
	const longestPause = 25 * time.Hour
	switch {
	case e.lasts:
		return true
	case e.endedAt.IsZero():
		return d.StartedAt.Sub(e.lastEnd) <= longestPause
	case !d.StartedAt.After(e.endedAt):
		return true
	case d.pod == nil || symptom.Of(d.Effect).IsWait():
		return false
	}
	// Containers that crash are well in between. That ends nothing, unless the next to crash comes from a later template.
	return d.StartedAt.Sub(e.endedAt) <= aftermath && !q.madeAt(d.workload, *d.pod).After(e.endedAt)
}

func (q *inquiry) extend(e *episode, d *damage) {
	d.episode, e.members = e, append(e.members, d)
	e.lasts = e.lasts || d.lasts()
	if !d.EndedAt.Before(e.lastEnd) {
		e.lastEnd, e.passed = d.EndedAt, d.Passed
	}
	e.endedAt = time.Time{}
	switch {
	case e.lasts:
	case e.passed:
		e.endedAt = e.lastEnd
	default:
		// Its pods went while they ailed, which tells nothing until one that came after them is well.
		if next := q.firstWellAfter(d.workload, d.bornAt()); next != nil {
			e.endedAt = clock.Later(e.lastEnd, next.Pod.WellAt)
		} else if d.workload != nil {
			e.endedAt = q.withdrawnAt(d, e.lastEnd)
		}
	}
}

// withdrawnAt returns when the last ailing pod went, if a rollback took it away and left the earlier pods serving.
func (q *inquiry) withdrawnAt(last *damage, went time.Time) time.Time {
	if last.pod == nil || last.pod.Pod.Revision == "" {
		return time.Time{}
	}
	current := revisionAt(last.workload, went)
	if current == nil || current.Name == last.pod.Pod.Revision {
		return time.Time{}
	}
	serves := func(p pod) bool {
		return p.Pod.Revision == current.Name && !p.Pod.WellAt.IsZero() && (p.Ending == nil || p.Ending.At.After(went))
	}
	if slices.ContainsFunc(q.podsOf(last.workload), serves) {
		return went
	}
	return time.Time{}
}

// bornAt is when the pod that ailed was made, or else when the symptom began.
func (d *damage) bornAt() time.Time {
	if d.pod != nil {
		return d.pod.From
	}
	return d.StartedAt
}

// isPersistent tells requests that are refused again and again from a controller's ordinary retries.
func (e *episode) isPersistent() bool {
	const fewest, shortest = 3, 10 * time.Second
	count, last := 0, time.Time{}
	for _, d := range e.members {
		count, last = count+d.Refusals.Count, clock.Later(last, d.Refusals.LastAt)
	}
	return count >= fewest && last.Sub(e.onset().StartedAt) >= shortest
}
