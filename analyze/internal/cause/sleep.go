package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// sleep is a stretch for which a program had scaled a workload to zero, as a downscaler does at night.
type sleep struct {
	began *model.Resize
	// ended is the next write to the replicas, or nil.
	ended *model.Resize
}

// sleepsOf leaves out deploy tools, whose zero comes from a manifest.
func sleepsOf(workload *thing) (sleeps []sleep) {
	for i, resize := range workload.resizes {
		if resize.To != 0 || !resize.IsMachine() || tool.OfActor(resize.Actor).Deploys.Prunes {
			continue
		}
		next := sleep{began: resize}
		if i+1 < len(workload.resizes) {
			next.ended = workload.resizes[i+1]
		}
		sleeps = append(sleeps, next)
	}
	return sleeps
}

// wasUndisturbed reports whether the program woke the workload itself.
func (s sleep) wasUndisturbed() bool { return s.ended != nil && s.ended.SameUser(s.began.Actor) }

// keepsTimeWith reports whether one program began two sleeps at the same time on different days.
func (s sleep) keepsTimeWith(other sleep) bool {
	const day, jitter = 24 * time.Hour, 15 * time.Minute
	apart := s.began.At.Sub(other.began.At).Abs()
	return s.began.SameUser(other.began.Actor) && apart > day/2 && (apart-apart.Round(day)).Abs() <= jitter
}

// heedSchedule sets aside an outage that a scale to zero began, if that is a habit: the same program has put the workload
// to sleep at that hour on another day, and woken it. One night alone cannot be told from a mistake.
func (d *damage) heedSchedule(workload *thing, began *model.Resize) {
	sleeps := sleepsOf(workload)
	at := slices.IndexFunc(sleeps, func(s sleep) bool { return s.began == began })
	if at < 0 {
		return
	}
	this, longest := sleeps[at], time.Duration(0)
	for _, other := range sleeps {
		if other.wasUndisturbed() && this.keepsTimeWith(other) {
			longest = max(longest, other.ended.At.Sub(other.began.At))
		}
	}
	switch {
	case longest == 0:
	case this.ended == nil:
		d.showsAt = began.At.Add(longest + aftermath) // it has overslept
	case this.wasUndisturbed() && d.lasts():
		d.showsAt = this.ended.At.Add(patience)
	case this.wasUndisturbed():
		d.ordinary = d.EndedAt.Sub(this.ended.At) <= patience
	}
}
