package database

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// objectInput is what the database holds on one object, from which a job for the analyzer is made.
type objectInput struct {
	id     int64
	object model.Object
	chunks []*store.Chunk
	// news is nil unless the object is pending.
	news *store.News
	// checkpoints still hold, and the last is the one to resume from. The others are passed over.
	checkpoints, passedOver []*store.Checkpoint

	sweeps     [][]model.Observation
	definition *analyze.Definition
	secretKey  []byte
	settings   model.AllSettings
}

// gather makes the inputs of stored objects, without loading their evidence.
// Of the checkpoints that pending evidence spares, it resumes from the last that is usable. A settled one always is.
func gather(ctx context.Context, tx *store.Tx, ids []int64, usable func(*store.Checkpoint) bool) ([]objectInput, error) {
	objects, err := tx.Objects(ctx, ids)
	if err != nil {
		return nil, err
	}
	pending, err := tx.News(ctx, ids)
	if err != nil {
		return nil, err
	}
	chunks, err := tx.Chunks(ctx, ids)
	if err != nil {
		return nil, err
	}
	checkpoints, err := tx.Checkpoints(ctx, ids)
	if err != nil {
		return nil, err
	}

	inputs := make([]objectInput, 0, len(objects))
	for _, id := range ids {
		object, stored := objects[id]
		if !stored {
			continue
		}
		in := objectInput{id: id, object: object, chunks: chunks[id]}
		if news, ok := pending[id]; ok {
			in.news = &news
		}
		saved := checkpoints[id]
		holding := slices.IndexFunc(saved, func(c *store.Checkpoint) bool {
			return !c.Settled && (in.news != nil && !in.news.Spares(c) || !usable(c))
		})
		if holding < 0 {
			holding = len(saved)
		}
		in.checkpoints, in.passedOver = saved[:holding:holding], saved[holding:]
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func anyCheckpoint(*store.Checkpoint) bool { return true }
func noCheckpoint(*store.Checkpoint) bool  { return false }

// resume returns the checkpoint to resume from, or nil.
func (in *objectInput) resume() *store.Checkpoint {
	if len(in.checkpoints) == 0 {
		return nil
	}
	return in.checkpoints[len(in.checkpoints)-1]
}

// unread lists the chunks that hold observations past the checkpoint to resume from.
func (in *objectInput) unread() []*store.Chunk {
	resume := in.resume()
	if resume == nil {
		return in.chunks
	}
	return slices.DeleteFunc(slices.Clone(in.chunks), func(c *store.Chunk) bool { return !c.Last.After(resume.Cut) })
}

// frames lists what must be loaded before job.
func (in *objectInput) frames() []*store.Frame {
	frames := appendFrames(nil, in.unread())
	if resume := in.resume(); resume != nil {
		frames = append(frames, &resume.Frame)
	}
	return frames
}

func (in *objectInput) job(trackEphemeral bool) (job analyze.Job, err error) {
	job = analyze.Job{Object: in.object, Definition: in.definition, TrackEphemeral: trackEphemeral, SecretKey: in.secretKey,
		Settings: in.settings}
	var cut time.Time
	if resume := in.resume(); resume != nil {
		if job.Resume, err = resume.Unpack(); err != nil {
			return job, err
		}
		cut = resume.Cut
	}
	if job.Observations, err = store.Unpack(in.object, in.unread(), store.Period{After: cut}); err != nil {
		return job, err
	}
	for _, sweeps := range in.sweeps {
		for i := range sweeps {
			if sweeps[i].Received.After(cut) {
				job.Observations = append(job.Observations, sweeps[i])
			}
		}
	}
	return job, nil
}

// fitting counts the leading inputs, at least one, whose frames together take no more than size bytes.
func fitting(inputs []objectInput, size int) int {
	for i := range inputs {
		for _, frame := range inputs[i].frames() {
			size -= frame.Size
		}
		if size < 0 {
			return max(i, 1)
		}
	}
	return len(inputs)
}

// attachSweeps gives each object the observations that speak for its whole collection.
func attachSweeps(ctx context.Context, tx *store.Tx, inputs []objectInput) error {
	collectionsOf := func(object model.Object) []model.Object {
		if object.Name == "" {
			return nil
		}
		own := object.Collection()
		everywhere := own
		everywhere.Namespace = ""
		return slices.Compact([]model.Object{own, everywhere})
	}
	ids := map[model.Object]int64{}
	for i := range inputs {
		for _, collection := range collectionsOf(inputs[i].object) {
			if _, seen := ids[collection]; !seen {
				ids[collection] = collection.ID()
			}
		}
	}
	chunks, err := tx.SweepChunks(ctx, slices.Collect(maps.Values(ids)))
	if err != nil || len(chunks) == 0 {
		return err
	}
	if err := tx.Load(ctx, appendFrames(nil, slices.Concat(slices.Collect(maps.Values(chunks))...))); err != nil {
		return err
	}
	sweeps := map[model.Object][]model.Observation{}
	for collection, id := range ids {
		sweeps[collection], err = store.Unpack(collection, chunks[id], store.Period{})
		if err != nil {
			return err
		}
	}
	for i := range inputs {
		for _, collection := range collectionsOf(inputs[i].object) {
			inputs[i].sweeps = append(inputs[i].sweeps, sweeps[collection])
		}
	}
	return nil
}

// load fetches the inputs' frames, and adds what other objects' evidence says of them.
func load(ctx context.Context, tx *store.Tx, inputs []objectInput, known *definitions) error {
	if err := attachSweeps(ctx, tx, inputs); err != nil {
		return err
	}
	if err := known.attach(ctx, tx, inputs); err != nil {
		return err
	}
	settings, err := deploySettingsInForce(ctx, tx)
	if err != nil {
		return err
	}
	key := tx.ExistingKey()
	var frames []*store.Frame
	for i := range inputs {
		inputs[i].secretKey, inputs[i].settings = key, settings
		frames = append(frames, inputs[i].frames()...)
	}
	return tx.Load(ctx, frames)
}
