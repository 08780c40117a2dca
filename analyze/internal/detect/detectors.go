// Package detect finds the ways in which writes get lost. Each detector is one file: it reads the
// timeline through a view, keeps its own memory, and emits rows.
package detect

import (
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
)

// detector has a function for each moment of timeline.Observer that it cares about.
type detector struct {
	wrote    func(inspection, timeline.Result)
	refused  func(inspection, timeline.Request)
	answered func(inspection, *timeline.Request)
	stored   func(s inspection, at time.Time)
	finished func(inspection)
	ended    func(s inspection, deletion *timeline.Write)
}

// memory is what detectors carry from one write to the next. Its JSON names are part of the
// database format, and stand beside those of timeline.Saved.
type memory struct {
	orphans
	Conflicts  conflicts   `json:"Conflicts,omitempty"`
	Blocks     blocks      `json:"Blocks,omitempty"`
	Taints     taints      `json:"Taints,omitempty"`
	Entries    listEntries `json:"Entries,omitempty"`
	Orders     orders      `json:"Orders,omitempty"`
	Loops      loops       `json:"Loops,omitzero"`
	Losses     losses      `json:"Losses,omitzero"`
	Limits     addedLimits `json:"Limits,omitempty"`
	Styles     applyStyles `json:"Styles,omitzero"`
	Rollout    rollout     `json:"Rollout,omitzero"`
	Threads    threads     `json:"Threads,omitzero"`
	Revisions  revisions   `json:"Triggers,omitzero"`
	Profile    profiler    `json:"Profile,omitzero"`
	Conditions conditions  `json:"Conditions,omitzero"`
	Refusals   refusals    `json:"Refusals,omitzero"`
	Pod        podHealth   `json:"Pod,omitzero"`
	Outage     outage      `json:"Outage,omitzero"`
}

// New returns every detector, for one fold.
func New() timeline.Observer { return newObserver() }

func newObserver() observer {
	m := &memory{}
	return observer{m, []detector{
		{wrote: detectOverrides},
		{wrote: m.Taints.detect, ended: m.Taints.end},
		{wrote: detectRecreate},
		{wrote: m.Entries.note, ended: m.Entries.end},
		{wrote: m.Orders.detect, ended: m.Orders.end},
		{wrote: m.Loops.detect, finished: m.Loops.finish, ended: m.Loops.end},
		{wrote: detectRegenerated},
		{wrote: m.Losses.note, answered: m.Losses.noteDelete, stored: m.Losses.noteReturn, ended: m.Losses.end},
		{answered: noteRecordWrite},
		{refused: m.Conflicts.open, wrote: m.Conflicts.resolve, ended: m.Conflicts.end},
		{refused: m.Blocks.open, wrote: m.Blocks.resolve, ended: m.Blocks.end},
		{wrote: m.Limits.detect, stored: m.Limits.follow, ended: m.Limits.end},
		{wrote: detectResets},
		{wrote: detectIgnored},
		{wrote: m.orphans.detect, finished: m.orphans.finish, ended: m.orphans.end}, //nolint:staticcheck // the name says whose hooks these are
		{wrote: m.Styles.detect},
		{wrote: detectOwnershipEdit},
		{wrote: detectReapplies},
		{wrote: m.Rollout.begin, stored: m.Rollout.follow, ended: m.Rollout.end},
		{wrote: m.Revisions.note, stored: m.Revisions.name, ended: m.Revisions.end},
		// A pod's health is noted in its profile, which must be open before and end after.
		{wrote: m.Profile.note, stored: m.Profile.follow},
		{stored: m.Pod.follow, ended: m.Pod.end},
		{ended: m.Profile.end},
		{stored: m.Conditions.follow, ended: m.Conditions.end},
		{answered: m.Refusals.note, finished: m.Refusals.finish},
		{stored: m.Outage.follow, ended: m.Outage.end},
		{ended: tellMemberships},
		{finished: detectDrift},
		{finished: detectLatentConflicts},
		{finished: detectStuck},
		{wrote: m.Threads.note, stored: m.Threads.review, ended: m.Threads.conclude},
	}}
}

type observer struct {
	memory    *memory
	detectors []detector
}

func (o observer) Join(saved *timeline.Saved) any {
	return &struct {
		*timeline.Saved
		*memory
	}{saved, o.memory}
}

func (o observer) Wrote(v timeline.View, e timeline.Result) {
	for _, d := range o.detectors {
		if d.wrote != nil {
			d.wrote(o.inspect(v), e)
		}
	}
}

func (o observer) Refused(v timeline.View, r timeline.Request) {
	for _, d := range o.detectors {
		if d.refused != nil {
			d.refused(o.inspect(v), r)
		}
	}
}

func (o observer) Answered(v timeline.View, r *timeline.Request) {
	for _, d := range o.detectors {
		if d.answered != nil {
			d.answered(o.inspect(v), r)
		}
	}
}

func (o observer) Stored(v timeline.View, at time.Time) {
	for _, d := range o.detectors {
		if d.stored != nil {
			d.stored(o.inspect(v), at)
		}
	}
}

func (o observer) Finished(v timeline.View) {
	for _, d := range o.detectors {
		if d.finished != nil {
			d.finished(o.inspect(v))
		}
	}
}

func (o observer) Ended(v timeline.View, deletion *timeline.Write) {
	for _, d := range o.detectors {
		if d.ended != nil {
			d.ended(o.inspect(v), deletion)
		}
	}
}
