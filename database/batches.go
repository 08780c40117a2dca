package database

import (
	"context"
	"slices"
	"sync"

	"github.com/fieldtrail/fieldtrail/internal/store"
)

// batchObjects is the most objects that one transaction derives or prunes.
const batchObjects = 16384

// pass is some work on a list of stored objects, in one transaction for as many as fit the budget.
type pass struct {
	list func(*store.Tx) ([]int64, error)
	// usable says from which checkpoints the work can resume.
	usable func(*store.Checkpoint) bool
	// work is given inputs that are complete and loaded, and a function to call for each that it has done.
	work func(ctx context.Context, tx *store.Tx, inputs []objectInput, didOne func()) error
	// independent is set if batches may be worked on at the same time.
	independent bool
}

// lane is a share of a pass's objects, which it takes a batch at a time.
type lane struct {
	queue []int64
	// ask is how many objects to list for the next batch.
	ask int
}

// inBatches makes a pass. In a large database it takes one region of the file at a time, since deleting rows all over it takes much memory.
func (p *Pipeline) inBatches(ctx context.Context, pass pass) error {
	var queue []int64
	if err := p.store.View(ctx, func(tx *store.Tx) (err error) { queue, err = pass.list(tx); return err }); err != nil {
		return err
	}
	var counting sync.Mutex
	done := 0
	didOne := func() {
		counting.Lock()
		defer counting.Unlock()
		done++
		p.options.Progress(done, len(queue))
	}

	regions, err := p.store.ByRegion(ctx, queue)
	if err != nil {
		return err
	}
	for _, region := range regions {
		if err := p.inRounds(ctx, pass, region, didOne); err != nil {
			return err
		}
		if len(regions) > 1 {
			if err := p.store.ReleaseDeletes(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// inRounds works through some objects in rounds of one batch for each lane, between which other writers get their turn.
func (p *Pipeline) inRounds(ctx context.Context, pass pass, queue []int64, didOne func()) error {
	count := 1
	if pass.independent {
		count = max(min(p.options.Budget.lanesIn(p.store), len(queue)/p.options.Budget.laneObjects), 1)
	}
	for lanes := intoLanes(queue, count); len(lanes) > 0; {
		var round []func(*store.Tx) error
		for _, l := range lanes {
			round = append(round, func(tx *store.Tx) error {
				inputs, err := l.take(ctx, tx, pass.usable, p.options.Budget.evidencePerBatch())
				if err != nil {
					return err
				}
				if err := load(ctx, tx, inputs, p.definitions); err != nil {
					return err
				}
				return pass.work(ctx, tx, inputs, didOne)
			})
		}
		if err := p.store.UpdateSideBySide(ctx, round); err != nil {
			return err
		}
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return len(l.queue) == 0 })
	}
	return nil
}

// intoLanes keeps neighbours together, since their evidence lies together in the file.
func intoLanes(queue []int64, count int) (lanes []*lane) {
	for share := range slices.Chunk(queue, len(queue)/count+1) {
		lanes = append(lanes, &lane{queue: share, ask: batchObjects})
	}
	return lanes
}

// take gathers the next objects whose stored evidence fits a size.
func (l *lane) take(ctx context.Context, tx *store.Tx, usable func(*store.Checkpoint) bool, size int) ([]objectInput, error) {
	taken := min(len(l.queue), l.ask)
	inputs, err := gather(ctx, tx, l.queue[:taken], usable)
	if err != nil {
		return nil, err
	}
	if n := fitting(inputs, size); n < len(inputs) {
		taken = slices.Index(l.queue, inputs[n].id)
		inputs = inputs[:n]
	}
	// Asking for little more than fitted last time saves listing the same objects again and again.
	l.queue, l.ask = l.queue[taken:], min(2*taken, batchObjects)
	return inputs, nil
}
