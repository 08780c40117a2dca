package database

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// Add takes a batch in. It is durable only after Flush, though a full buffer is
// stored in the background. Always Flush before closing the store.
func (p *Pipeline) Add(ctx context.Context, batch model.Batch) error {
	for _, note := range batch.Notes {
		p.options.Note(note)
	}
	// Names are committed first, so that the next run gives stored evidence the same.
	if len(batch.Clusters) > 0 {
		if err := p.store.Update(ctx, func(tx *store.Tx) error { return p.recordClusters(ctx, tx, batch.Clusters) }); err != nil {
			return err
		}
	}
	p.mutex.Lock()
	p.summary.add(&batch)
	if p.keyLost.Load() {
		batch.Observations = withholdHashes(batch.Observations)
	}
	failure := p.failure
	if failure == nil {
		if p.keyToStamp != "" && !p.buffer.hasHashes {
			p.buffer.hasHashes = holdHashes(batch.Observations)
		}
		p.buffer.add(&batch, &p.options)
	}
	full := p.buffer.size >= p.options.Budget.buffer
	p.mutex.Unlock()

	if full {
		p.flushing.Lock()
		b := p.takeBuffer()
		go func() {
			defer p.flushing.Unlock()
			_ = p.flush(ctx, b) // the next Add or Flush reports it
		}()
	}
	return failure
}

// Flush makes everything that was added durable. It runs to its end even if ctx is cancelled.
func (p *Pipeline) Flush(ctx context.Context) error {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	return p.flush(ctx, p.takeBuffer())
}

// Recover lets Add and Flush work again after a failure. Whatever was added since
// the last Flush that succeeded is dropped, and the caller must add it again.
func (p *Pipeline) Recover() {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.buffer, p.failure = newBuffer(), nil
}

func (p *Pipeline) takeBuffer() (taken *buffer) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	taken, p.buffer = p.buffer, newBuffer()
	return taken
}

func (p *Pipeline) flush(ctx context.Context, b *buffer) error {
	// The buffer may hold the batches of other callers, who did not ask to stop.
	ctx = context.WithoutCancel(ctx)
	p.mutex.Lock()
	keyToStamp, err := p.keyToStamp, p.failure
	p.mutex.Unlock()
	if err != nil || b.size == 0 {
		return err
	}

	var writes []objectWrite
	err = p.store.Update(ctx, func(tx *store.Tx) (err error) {
		if writes, err = p.storeObservations(ctx, tx, b); err != nil {
			return err
		}
		if b.hasHashes && keyToStamp != "" {
			tx.Set(ctx, store.SettingKey, keyToStamp)
		}
		for _, activity := range b.activity {
			tx.AddActivity(activity)
		}
		tx.ForgetRejects(ctx, b.opened)
		for _, reject := range b.rejects {
			tx.AddReject(reject)
		}
		for source, position := range b.cursors {
			tx.Set(ctx, store.SettingCursor(p.options.Cluster, source), position)
		}
		return storeShortfalls(ctx, tx, b.shortfalls)
	})

	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failure = err
	if err != nil {
		return err
	}
	if b.hasHashes {
		p.keyToStamp = ""
	}
	for i := range writes {
		p.summary.New += writes[i].counted
		p.summary.Pruned += writes[i].pruned
	}
	return nil
}

// objectWrite is an objectBatch set against what the database already holds of its object.
type objectWrite struct {
	*objectBatch
	stored bool
	known  store.Digests
	// prunedUntil is the cut of the object's settled checkpoint, if it has one.
	prunedUntil time.Time
	// smallChunks are small stored chunks, to be merged.
	smallChunks []*store.Chunk

	chunks []*store.Chunk
	// news sums up the observations that were not known, and sweeps those of them that speak for a whole collection. Either may be nil.
	news, sweeps    *store.News
	counted, pruned int
}

// storeObservations stores what is new in a buffer, and marks the objects that it concerns.
func (p *Pipeline) storeObservations(ctx context.Context, tx *store.Tx, b *buffer) ([]objectWrite, error) {
	writes, err := p.lookUp(ctx, tx, b)
	if err != nil {
		return nil, err
	}
	if err := inParallel(writes, (*objectWrite).pack); err != nil {
		return nil, err
	}

	var replaced []int64
	swept := map[model.Object]store.News{}
	for i := range writes {
		w := &writes[i]
		for _, small := range w.smallChunks {
			replaced = append(replaced, small.ID)
		}
		for _, chunk := range w.chunks {
			tx.AddChunk(chunk)
		}
		if w.news == nil {
			continue
		}
		if !w.stored {
			tx.AddObject(w.id, w.object)
		}
		w.news.NeverDerived = !w.stored
		tx.Mark(w.id, *w.news)
		if w.sweeps != nil {
			swept[w.object] = *w.sweeps
		}
	}
	tx.DropFrames(ctx, replaced)
	tx.MarkMembers(ctx, swept)
	return writes, nil
}

func (p *Pipeline) lookUp(ctx context.Context, tx *store.Tx, b *buffer) ([]objectWrite, error) {
	if len(b.objects) == 0 {
		return nil, nil
	}
	ids := make([]int64, len(b.objects))
	for i, a := range b.objects {
		ids[i] = a.id
	}
	stored, err := tx.Objects(ctx, ids)
	if err != nil {
		return nil, err
	}
	ids = slices.Collect(maps.Keys(stored))
	known, err := tx.Digests(ctx, ids, b.first, b.last)
	if err != nil {
		return nil, err
	}
	checkpoints, err := tx.Checkpoints(ctx, ids)
	if err != nil {
		return nil, err
	}
	smallChunks, err := tx.SmallChunks(ctx, ids, p.options.Budget.buffer/2)
	if err != nil {
		return nil, err
	}

	var frames []*store.Frame
	writes := make([]objectWrite, len(b.objects))
	for i, a := range b.objects {
		w := objectWrite{objectBatch: a, known: known[a.id], smallChunks: smallChunks[a.id]}
		_, w.stored = stored[a.id]
		saved := checkpoints[a.id]
		if len(saved) > 0 && saved[0].Settled {
			w.prunedUntil = saved[0].Cut
		}
		writes[i], frames = w, appendFrames(frames, w.smallChunks)
	}
	return writes, tx.Load(ctx, frames)
}

// pack lets go of the observations, which frees their memory for the next buffer.
func (w *objectWrite) pack() error {
	observations := slices.DeleteFunc(dropOvertaken(w.observations), func(o *model.Observation) bool {
		tooOld := !w.prunedUntil.IsZero() && !o.Received.After(w.prunedUntil)
		if tooOld && isCounted(o) {
			w.pruned++
		}
		return tooOld
	})
	w.observations = nil
	chunks, fresh, err := store.Pack(w.id, observations, w.known)
	if err != nil {
		return err
	}
	for _, o := range fresh {
		if isCounted(o) {
			w.counted++
		}
	}
	w.news = store.NewsOf(fresh)
	w.sweeps = store.NewsOf(slices.DeleteFunc(fresh, func(o *model.Observation) bool { return !o.Sweeps() }))
	merged, err := store.Merge(w.smallChunks)
	w.chunks = slices.Concat(merged, chunks)
	return err
}

func appendFrames(frames []*store.Frame, chunks []*store.Chunk) []*store.Frame {
	for _, chunk := range chunks {
		frames = append(frames, &chunk.Frame)
	}
	return frames
}
