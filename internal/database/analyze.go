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

// batchObjects is the most objects that one transaction derives or prunes.
const batchObjects = 16384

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
		if err := p.inBatches(ctx, list, anyCheckpoint, p.derive); err != nil {
			return err
		}
	}
	var changed bool
	err := p.store.Update(ctx, func(tx *store.Tx) (err error) { changed, err = enforceIgnoreRules(ctx, tx); return err })
	if err != nil || !changed {
		return err
	}
	return p.analyze(ctx)
}

// inBatches works through the listed objects, in one transaction for as many as fit the budget.
// work is given inputs that are complete and loaded, and a function to call for each that it has done.
func (p *Pipeline) inBatches(
	ctx context.Context,
	list func(*store.Tx) ([]int64, error),
	usable func(*store.Checkpoint) bool,
	work func(ctx context.Context, tx *store.Tx, inputs []objectInput, didOne func()) error,
) error {
	var queue []int64
	if err := p.store.View(ctx, func(tx *store.Tx) (err error) { queue, err = list(tx); return err }); err != nil {
		return err
	}
	done, total := 0, len(queue)
	didOne := func() { done++; p.options.Progress(done, total) }
	for ask := batchObjects; len(queue) > 0; {
		err := p.store.Update(ctx, func(tx *store.Tx) error {
			taken := min(len(queue), ask)
			inputs, err := gather(ctx, tx, queue[:taken], usable)
			if err != nil {
				return err
			}
			if n := fitting(inputs, p.options.Budget.buffer/2); n < len(inputs) {
				inputs, taken = inputs[:n], slices.Index(queue, inputs[n].id)
			}
			// Asking for little more than fitted last time saves listing the same objects again and again.
			queue, ask = queue[taken:], min(2*taken, batchObjects)
			if err := load(ctx, tx, inputs, p.definitions); err != nil {
				return err
			}
			return work(ctx, tx, inputs, didOne)
		})
		if err != nil {
			return err
		}
	}
	return nil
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

// derive replaces the rows of pending objects. All cores analyze, and this goroutine stores.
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
	const queueSize = 16 * mebibyte
	pieces, room := make(chan piece, 1024), semaphore.NewWeighted(queueSize)
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pieces)
		return inParallel(inputs, func(in *objectInput) error {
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
