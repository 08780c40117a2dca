package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// Analyze brings the rows of every object up to date with its flushed evidence.
func (p *Pipeline) Analyze(ctx context.Context) error {
	p.deriving.Lock()
	defer p.deriving.Unlock()
	return p.analyze(ctx)
}

// Rebuild derives every object's rows again from its evidence, after a Scrub.
func (p *Pipeline) Rebuild(ctx context.Context) error {
	if err := p.store.Update(ctx, func(tx *store.Tx) error { tx.MarkAll(ctx); return nil }); err != nil {
		return err
	}
	if err := p.Scrub(ctx); err != nil {
		return err
	}
	return p.Analyze(ctx)
}

func (p *Pipeline) analyze(ctx context.Context) error {
	// CRDs go first, since they make other objects pending.
	for _, onlyCRDs := range []bool{true, false} {
		list := func(tx *store.Tx) ([]int64, error) { return tx.Queue(ctx, onlyCRDs) }
		if err := p.inBatches(ctx, pass{list: list, usable: anyCheckpoint, work: p.derive, independent: true}); err != nil {
			return err
		}
	}
	var changed bool
	err := p.store.Update(ctx, func(tx *store.Tx) (err error) { changed, err = enforceDeploySettings(ctx, tx); return err })
	if err != nil {
		return err
	}
	if changed {
		return p.analyze(ctx)
	}
	return p.join(ctx)
}

// piece is a part of what the analysis of one object yields. The last has no rows.
type piece struct {
	*objectInput
	rows *model.History
	// checkpoints come with the last piece: all that are worth keeping, old and new.
	checkpoints []*store.Checkpoint
}

// size estimates the memory that a piece holds on to. Its values are parts of the evidence.
func (p piece) size() int64 {
	const rowSize, most = 256, 2 * mebibyte
	if p.rows == nil {
		return 0
	}
	size := rowSize * (len(p.rows.Changes) + len(p.rows.Spans))
	for _, chunk := range p.chunks[:min(len(p.chunks), 16)] {
		size += chunk.RawSize
	}
	return int64(min(size, most))
}

// derive replaces the rows of pending objects. The cores that are free analyze, and one goroutine stores.
func (p *Pipeline) derive(ctx context.Context, tx *store.Tx, inputs []objectInput, didOne func()) error {
	// Rows in this order let DuckDB skip the row groups of other objects.
	slices.SortFunc(inputs, func(a, b objectInput) int { return cmp.Compare(a.id, b.id) })
	var ids, obsolete []int64
	rewound := store.Positions{}
	for i := range inputs {
		in := &inputs[i]
		ids = append(ids, in.id)
		if resume := in.resume(); resume != nil {
			rewound[in.id] = resume.Seq
		} else if in.news == nil || !in.news.NeverDerived {
			rewound[in.id] = -1
		}
	}

	// The queue is long enough for the cores to go on while DuckDB compresses a row group.
	const queueSize = 8 * mebibyte
	pieces, room := make(chan piece, 1024), semaphore.NewWeighted(queueSize)
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pieces)
		return inParallel(inputs, func(in *objectInput) error {
			if err := p.cores.Acquire(working, 1); err != nil {
				return err
			}
			defer p.cores.Release(1)
			return p.run(in, func(next piece) error {
				if err := room.Acquire(working, next.size()); err != nil {
					return err
				}
				select {
				case pieces <- next:
					return working.Err()
				case <-working.Done():
					return working.Err()
				}
			})
		})
	})
	group.Go(func() error {
		tx.Rewind(ctx, rewound)
		tx.Unmark(ctx, ids)
		if err := p.definitions.refresh(ctx, tx, inputs); err != nil {
			return err
		}
		for next := range pieces {
			room.Release(next.size())
			if next.rows != nil {
				if err := tx.AddHistory(next.id, next.rows); err != nil {
					return err
				}
				model.Recycle(next.rows)
				continue
			}
			obsolete = append(obsolete, next.replaceCheckpoints(tx, next.checkpoints)...)
			didOne()
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	tx.DropFrames(ctx, obsolete)
	return nil
}

// run analyzes one object.
func (p *Pipeline) run(in *objectInput, send func(piece) error) error {
	checkpoints := slices.Clone(in.checkpoints)
	emit := func(rows *model.History) error {
		for _, checkpoint := range rows.Checkpoints {
			checkpoints = thin(append(checkpoints, store.PackCheckpoint(checkpoint)))
		}
		return send(piece{objectInput: in, rows: rows})
	}
	var err error
	switch {
	case !p.options.Shard.Owns(in.id):
	case in.object.Name == "":
		err = runCollection(in, p.options.TrackEphemeral, emit)
	default:
		var job analyze.Job
		if job, err = in.job(p.options.TrackEphemeral); err == nil {
			err = analyze.Run(job, emit)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot analyze %s: %w", in.object, err)
	}
	for _, frame := range in.frames() {
		frame.Unload()
	}
	return send(piece{objectInput: in, checkpoints: checkpoints})
}

// replaceCheckpoints stores those of the wanted checkpoints that are new, and returns the frames of the stored ones that are not wanted.
func (in *objectInput) replaceCheckpoints(tx *store.Tx, wanted []*store.Checkpoint) (obsolete []int64) {
	for _, stored := range slices.Concat(in.checkpoints, in.passedOver) {
		if !slices.Contains(wanted, stored) {
			obsolete = append(obsolete, stored.ID)
		}
	}
	for _, checkpoint := range wanted {
		if checkpoint.ID == 0 {
			tx.AddCheckpoint(in.id, checkpoint)
		}
	}
	return obsolete
}

// thin drops each checkpoint whose neighbours are closer to each other than to
// the latest. What remains is few, and spaced geometrically.
func thin(checkpoints []*store.Checkpoint) []*store.Checkpoint {
	latest := checkpoints[len(checkpoints)-1].Seq
	kept, previous := checkpoints[:0], 0
	for i, c := range checkpoints {
		if c.Settled || i == len(checkpoints)-1 || checkpoints[i+1].Seq-previous > latest-checkpoints[i+1].Seq {
			kept, previous = append(kept, c), c.Seq
		}
	}
	return kept
}
