package database

import (
	"context"
	"fmt"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// StateAt is an object at a moment, or at the end of its evidence if at is
// zero. AsOf is zero if no evidence is that old.
func (s Source) StateAt(ctx context.Context, object model.Object, at time.Time) (model.ObjectState, error) {
	var (
		inputs   []objectInput
		recorded analysis
	)
	err := s.store.View(ctx, func(tx *store.Tx) (err error) {
		if recorded, err = recordedAnalysis(ctx, tx); err != nil {
			return err
		}
		usable := func(c *store.Checkpoint) bool { return recorded.current && (at.IsZero() || c.Horizon.Before(at)) }
		if inputs, err = gather(ctx, tx, []int64{object.ID()}, usable); err != nil {
			return err
		}
		return load(ctx, tx, inputs, newDefinitions())
	})
	if err != nil || len(inputs) == 0 {
		return model.ObjectState{Object: object}, err
	}
	in := &inputs[0]
	if resume := in.resume(); resume != nil && !at.IsZero() && at.Before(resume.Horizon) {
		return model.ObjectState{}, fmt.Errorf("the history of %s is pruned up to %s; ask about a later time",
			object, resume.Horizon.Format(time.RFC3339Nano))
	}
	job, err := in.job(recorded.trackEphemeral)
	if err != nil {
		return model.ObjectState{}, err
	}
	state, err := analyze.StateAt(job, at)
	if err != nil || state.Deleted == nil {
		return state, err
	}
	return state, s.store.View(ctx, func(tx *store.Tx) error { return tx.Charge(ctx, object, state.Deleted) })
}
