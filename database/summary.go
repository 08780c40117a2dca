package database

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Summary tells what a pipeline has been given.
type Summary struct {
	// Events counts the audit events, reads included.
	Events int `json:"events"`
	// Writes counts the events that show how a write ended.
	Writes int `json:"writes"`
	// Snapshots counts the objects in snapshots.
	Snapshots int `json:"snapshots"`
	// New counts the writes and snapshot objects that the database did not have yet.
	New int `json:"new"`
	// Pruned counts those that were left out because their object's history is pruned past them.
	Pruned int `json:"pruned"`
	// First and Last bound the events and snapshots. They are nil if there were none.
	First *time.Time `json:"first"`
	Last  *time.Time `json:"last"`
	// Skipped has one entry for each cause, in order of appearance.
	Skipped []Skipped `json:"skipped"`
}

// Skipped counts the records that were skipped for one reason, and locates the first.
type Skipped struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	File   string `json:"file"`
	Line   int64  `json:"line"`
}

// Summary tells what the pipeline has been given. New and Pruned cover what has been flushed.
func (p *Pipeline) Summary() Summary {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	summary := p.summary
	summary.Skipped = append([]Skipped{}, summary.Skipped...)
	return summary
}

func (s *Summary) add(batch *model.Batch) {
	s.Events += batch.Events
	for _, activity := range batch.Activity {
		s.cover(activity.First)
		s.cover(activity.Last)
	}
	for i := range batch.Observations {
		switch o := &batch.Observations[i]; {
		case o.Kind == model.Snapshot:
			s.Snapshots++
			s.cover(o.Received)
		case isCounted(o):
			s.Writes++
		}
	}
	for _, reject := range batch.Rejects {
		i := slices.IndexFunc(s.Skipped, func(skipped Skipped) bool { return skipped.Reason == reject.Reason })
		if i < 0 {
			i = len(s.Skipped)
			s.Skipped = append(s.Skipped, Skipped{Reason: reject.Reason, File: reject.Source.File, Line: reject.Source.Line})
		}
		s.Skipped[i].Count++
	}
}

func (s *Summary) cover(t time.Time) {
	if s.First == nil || t.Before(*s.First) {
		s.First = new(t.UTC())
	}
	if s.Last == nil || t.After(*s.Last) {
		s.Last = new(t.UTC())
	}
}

// isCounted picks the observations that users count: one for each write, and one for each object in a snapshot.
func isCounted(o *model.Observation) bool {
	return o.Kind == model.Snapshot || o.Kind == model.Request && !o.Completed.IsZero()
}
