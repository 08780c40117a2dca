package database

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// Prune drops the evidence and the rows from before a time. Each object that still exists keeps a checkpoint in their place, so
// its present owners and authors stay known and its later history stays as it is. The rows of what is open, and why, stay too.
func (p *Pipeline) Prune(ctx context.Context, before time.Time) error {
	p.deriving.Lock()
	defer p.deriving.Unlock()
	if err := p.analyze(ctx); err != nil {
		return err
	}
	return p.pruneAnalyzed(ctx, before)
}

func (p *Pipeline) pruneAnalyzed(ctx context.Context, before time.Time) error {
	run := pruning{
		Pipeline: p, before: before.UTC().Truncate(time.Microsecond),
		held: map[int64]bool{}, damageFrom: map[store.Place]time.Time{}, sweepsNeeded: map[model.Object]time.Time{},
	}
	if err := p.store.Update(ctx, func(tx *store.Tx) error { return run.hold(ctx, tx) }); err != nil {
		return err
	}
	// Collections go last, when it is known which of their sweeps are still needed.
	for _, collections := range []bool{false, true} {
		list := func(tx *store.Tx) ([]int64, error) {
			return tx.Prunable(ctx, p.options.Cluster, run.before, collections)
		}
		if err := p.inBatches(ctx, pass{list: list, usable: noCheckpoint, work: run.prune}); err != nil {
			return err
		}
	}
	err := p.store.Update(ctx, func(tx *store.Tx) error {
		tx.DropActivity(ctx, p.options.Cluster, run.before)
		tx.DropSettledDeploys(ctx)
		tx.ReleaseHolds(ctx)
		return nil
	})
	if err != nil {
		return err
	}
	return p.analyze(ctx)
}

// pruning is one run of Prune.
type pruning struct {
	*Pipeline
	before time.Time
	// held lists the objects that stay even if they are gone.
	held map[int64]bool
	// deploysFrom and damageFrom say from when the stage that joins objects needs its input.
	deploysFrom time.Time
	damageFrom  map[store.Place]time.Time
	// sweepsNeeded gives, by collection, the time of the earliest sweep that no checkpoint has taken in.
	sweepsNeeded map[model.Object]time.Time
}

// verdict is what pruning does to one object.
type verdict struct {
	*objectInput
	// The observations received until cut are dropped; if it is zero, none is.
	cut time.Time
	// settled stands in for them. A collection has none, since its rows depend on no earlier ones.
	settled *store.Checkpoint
	// gone says that nothing of the object is worth keeping.
	gone bool
	// rest holds the later observations of the chunks that straddle the cut.
	rest []*store.Chunk
}

func (r *pruning) prune(ctx context.Context, tx *store.Tx, inputs []objectInput, didOne func()) error {
	verdicts := make([]verdict, len(inputs))
	for i := range inputs {
		verdicts[i].objectInput = &inputs[i]
	}
	err := inParallel(verdicts, func(v *verdict) error {
		if err := r.judge(v); err != nil {
			return fmt.Errorf("cannot prune %s: %w", v.object, err)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}

	var frames, gone []int64
	settled := store.Positions{}
	for i := range verdicts {
		v := &verdicts[i]
		didOne()
		if !v.gone {
			r.noteNeededSweeps(v)
		}
		if v.cut.IsZero() {
			continue
		}
		frames = append(frames, v.replaceEvidence(tx)...)
		switch {
		case v.gone:
			gone = append(gone, v.id)
		case v.settled != nil:
			settled[v.id] = v.settled.Seq
		default:
			tx.Mark(v.id, store.News{})
		}
	}
	tx.MarkUnjoined(ctx, slices.AppendSeq(gone, maps.Keys(settled)))
	tx.DropFrames(ctx, frames)
	tx.DropObjects(ctx, gone)
	tx.DropSettledRows(ctx, settled, r.deploysFrom)
	return nil
}

func (r *pruning) judge(v *verdict) (err error) {
	if v.object.Name == "" {
		r.judgeCollection(v)
	} else if err := r.judgeObject(v); err != nil {
		return err
	}
	if v.cut.IsZero() {
		return nil
	}
	reachesPastCut := func(c *store.Chunk) bool { return c.Last.After(v.cut) }
	v.gone = v.gone && v.news == nil && !r.held[v.id] && !slices.ContainsFunc(v.chunks, reachesPastCut)
	straddling := slices.DeleteFunc(slices.Clone(v.chunks), func(c *store.Chunk) bool { return c.First.After(v.cut) || !reachesPastCut(c) })
	v.rest, err = repack(v.object, straddling, v.cut)
	return err
}

// judgeCollection keeps evidence where an object would keep rows, since a collection's rows are derived again from what is left.
func (r *pruning) judgeCollection(v *verdict) {
	keepFrom, needed := r.sweepsNeeded[v.object]
	if !needed {
		keepFrom = r.before
	}
	if r.held[v.id] {
		keepFrom = clock.Earlier(keepFrom, r.damageFrom[store.Place{Cluster: v.object.Cluster, Namespace: v.object.Namespace}])
	}
	// Late evidence waits for the next prune, so that the objects which it sweeps take it in first.
	if !keepFrom.IsZero() && (v.news == nil || !v.news.Earliest.Before(keepFrom)) {
		v.cut, v.gone = keepFrom.Add(-time.Microsecond), true
	}
}

func (r *pruning) judgeObject(v *verdict) error {
	job, err := v.job(r.options.TrackEphemeral)
	if err != nil {
		return err
	}
	point, err := analyze.Compact(job, r.before)
	if err != nil || point == nil {
		return err
	}
	// Even with nothing more to settle, the rows that an earlier prune held may now go.
	settled := v.resume()
	if settled == nil || point.Checkpoint.Cut.After(settled.Cut) {
		settled = store.PackCheckpoint(point.Checkpoint)
	}
	// A busy object always has evidence that has come since the analysis. Its rows match the checkpoint unless that came late.
	if v.news != nil && (v.news.NeverDerived || !v.news.Spares(settled)) {
		return nil
	}
	settled.Settled = true
	v.cut, v.settled = settled.Cut, settled
	// Events expire without a logged delete, and have no state to keep.
	v.gone = point.Gone || !r.options.TrackEphemeral && !v.object.HasHistory()
	return nil
}

func (r *pruning) noteNeededSweeps(v *verdict) {
	covered := v.cut
	if covered.IsZero() && len(v.checkpoints) > 0 && v.checkpoints[0].Settled {
		covered = v.checkpoints[0].Cut
	}
	for _, sweeps := range v.sweeps {
		for i := range sweeps {
			sweep := &sweeps[i]
			earliest := cmp.Or(r.sweepsNeeded[sweep.Object], r.before)
			if sweep.Received.After(covered) && sweep.Received.Before(earliest) {
				r.sweepsNeeded[sweep.Object] = sweep.Received
			}
		}
	}
}

// replaceEvidence stores what stands in for the evidence until the cut, and returns the frames that it replaces.
func (v *verdict) replaceEvidence(tx *store.Tx) (frames []int64) {
	var wanted []*store.Checkpoint
	if v.settled != nil && !v.gone {
		wanted = append(wanted, v.settled)
		for _, checkpoint := range slices.Concat(v.checkpoints, v.passedOver) {
			if checkpoint.Seq > v.settled.Seq {
				wanted = append(wanted, checkpoint)
			}
		}
	}
	frames = v.replaceCheckpoints(tx, wanted)
	for _, chunk := range v.chunks {
		if !chunk.First.After(v.cut) {
			frames = append(frames, chunk.ID)
		}
	}
	for _, chunk := range v.rest {
		tx.AddChunk(chunk)
	}
	return frames
}

// repack packs the observations that loaded chunks hold from after a time into as few as it can.
func repack(object model.Object, chunks []*store.Chunk, after time.Time) ([]*store.Chunk, error) {
	if len(chunks) == 0 {
		return nil, nil
	}
	unpacked, err := store.Unpack(object, chunks, store.Period{After: after})
	if err != nil {
		return nil, err
	}
	observations := make([]*model.Observation, len(unpacked))
	for i := range unpacked {
		observations[i] = unpacked[i].Loaded()
	}
	repacked, _, err := store.Pack(chunks[0].ObjectID, observations, nil)
	return repacked, err
}
