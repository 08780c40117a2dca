package database

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// windowSize is about how much raw evidence of a collection is analyzed at a time.
const windowSize = mebibyte

// runCollection analyzes the requests that name no object. A busy cluster has
// millions, such as access reviews, but no step depends on an earlier one. So
// they are taken in windows of time, with a checkpoint without state after each.
func runCollection(in *objectInput, trackEphemeral bool, emit func(*model.History) error) error {
	var reached model.Checkpoint
	if resume := in.resume(); resume != nil {
		reached = resume.Checkpoint
	}
	unread := slices.Clone(in.unread())
	slices.SortFunc(unread, func(a, b *store.Chunk) int { return a.Last.Compare(b.Last) })

	for len(unread) > 0 {
		n, size := 0, 0
		for ; n < len(unread) && (size < windowSize || unread[n].Last.Equal(unread[n-1].Last)); n++ {
			size += unread[n].RawSize
		}
		cut := unread[n-1].Last
		within := slices.DeleteFunc(slices.Clone(unread), func(c *store.Chunk) bool { return c.First.After(cut) })
		observations, err := store.Unpack(in.object, within, store.Period{After: reached.Cut, Until: cut})
		if err != nil {
			return err
		}
		offset := reached.Seq
		job := analyze.Job{Object: in.object, Observations: observations, TrackEphemeral: trackEphemeral}
		err = analyze.Run(job, func(rows *model.History) error {
			for i := range rows.Steps {
				rows.Steps[i].Seq += offset
				reached.Seq = rows.Steps[i].Seq
			}
			return emit(rows)
		})
		unread = unread[n:]
		if err != nil || size < windowSize {
			return err
		}
		// Seq must grow even where a window has no steps, for checkpoints to be thinned evenly.
		reached = model.Checkpoint{Seq: max(reached.Seq, offset+len(observations)), Cut: cut, Horizon: cut, State: []byte("null")}
		if err := emit(&model.History{Checkpoints: []model.Checkpoint{reached}}); err != nil {
			return err
		}
	}
	return nil
}
