package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// ErrResidue is wrapped by the error of a Scrub that did all but its last step. The database can be used.
var ErrResidue = errors.New("redacted values may linger in the free space")

// Scrub gives a database that began in format 1 today's redaction, once, and then moves it to a new
// file so that no byte of the old values stays. Nothing else may use the store meanwhile.
func (p *Pipeline) Scrub(ctx context.Context) error {
	var unscrubbed string
	err := p.store.View(ctx, func(tx *store.Tx) (err error) {
		unscrubbed, err = tx.Setting(ctx, store.SettingUnscrubbed)
		return err
	})
	if err != nil || unscrubbed == "" {
		return err
	}
	key, err := p.store.SecretKey()
	if err != nil {
		return err
	}
	run := scrubbing{rewrite: func(s *scrubbed) error { return s.redact(key) }}
	list := func(tx *store.Tx) ([]int64, error) { return tx.AllObjects(ctx) }
	if err := p.inBatches(ctx, pass{list: list, usable: noCheckpoint, work: run.scrub}); err != nil {
		return err
	}
	if run.changed > 0 {
		p.options.Note(fmt.Sprintf("Redacted values that an earlier fieldtrail had stored for %s. "+
			"Its backups, exports and reports still hold them.",
			spell.Count(run.changed, "object")))
	}
	if run.restarted > 0 {
		p.options.Note(fmt.Sprintf("For %d of them, the owners and authors from before the last prune had to go too.", run.restarted))
	}
	if err := p.Analyze(ctx); err != nil {
		return err
	}
	if err := p.store.Rewrite(ctx, store.SettingUnscrubbed, ""); err != nil {
		return fmt.Errorf("%w of %s, which could not be written anew: %w", ErrResidue, p.store.Path(), err)
	}
	return nil
}

// scrubbing is one pass that rewrites the evidence of every object. It counts objects.
type scrubbing struct {
	rewrite            func(*scrubbed) error
	changed, restarted int
}

// scrubbed is what takes the place of some of one object's evidence.
type scrubbed struct {
	*objectInput
	replaced []int64
	added    []*store.Chunk
	// restarted says that the settled checkpoint is among the replaced.
	restarted bool
}

func (r *scrubbing) scrub(ctx context.Context, tx *store.Tx, inputs []objectInput, didOne func()) error {
	results := make([]scrubbed, len(inputs))
	for i := range inputs {
		results[i].objectInput = &inputs[i]
	}
	if err := inParallel(results, r.rewrite); err != nil {
		return err
	}
	var replaced []int64
	for _, s := range results {
		didOne()
		if len(s.replaced) == 0 {
			continue
		}
		for _, chunk := range s.added {
			tx.AddChunk(chunk)
		}
		// Deriving it from the start replaces its rows and its other checkpoints.
		tx.Mark(s.id, store.News{})
		replaced = append(replaced, s.replaced...)
		r.changed++
		if s.restarted {
			r.restarted++
		}
	}
	tx.DropFrames(ctx, replaced)
	return nil
}

func (s *scrubbed) redact(key []byte) error {
	if err := s.rewriteChunks(func(o *model.Observation) bool { return ingest.Scrub(o, key) }); err != nil {
		return err
	}
	if settled := s.resume(); settled != nil {
		return s.redactSettled(settled, key)
	}
	return nil
}

// rewriteChunks replaces each chunk in which edit says that it changed an observation.
func (s *scrubbed) rewriteChunks(edit func(*model.Observation) bool) error {
	for _, chunk := range s.unread() {
		observations, err := store.Unpack(s.object, []*store.Chunk{chunk}, store.Period{})
		if err != nil {
			return err
		}
		loaded, changed := make([]*model.Observation, len(observations)), false
		for i := range observations {
			loaded[i] = observations[i].Loaded()
			changed = edit(loaded[i]) || changed
		}
		if changed {
			if err := s.replace(chunk.ID, loaded); err != nil {
				return err
			}
		}
	}
	return nil
}

// redactSettled puts a snapshot in the place of a checkpoint that may hold values which are to go. They
// are spread all over its state and its rows, where the redaction, which needs whole objects, cannot find them.
func (s *scrubbed) redactSettled(settled *store.Checkpoint, key []byte) error {
	checkpoint, err := settled.Unpack()
	if err != nil {
		return err
	}
	// The names are those of format 1.
	var state struct {
		Doc, Past struct{ Body model.Value }
		Intents   []struct{ Manifest model.Value }
		Partial   bool
	}
	if err := json.Unmarshal(checkpoint.State, &state); err != nil {
		return fmt.Errorf("the checkpoint of %s is damaged: %w", s.object, err)
	}
	snapshot := func(body model.Value) *model.Observation {
		return &model.Observation{Object: s.object, Kind: model.Snapshot, Received: settled.Cut, Bodies: model.Bodies{Response: body}}
	}
	bodies := []model.Value{state.Doc.Body, state.Past.Body}
	for _, intent := range state.Intents {
		bodies = append(bodies, intent.Manifest)
	}
	needsScrub := func(body model.Value) bool { return ingest.Scrub(snapshot(body), key) }
	s.restarted = len(s.replaced) > 0 || slices.ContainsFunc(bodies, needsScrub)
	if !s.restarted {
		return nil
	}
	if state.Doc.Body == model.Absent || state.Partial {
		return s.replace(settled.ID, nil)
	}
	last := snapshot(state.Doc.Body)
	ingest.Scrub(last, key)
	return s.replace(settled.ID, []*model.Observation{last})
}

func (s *scrubbed) replace(frame int64, observations []*model.Observation) error {
	chunks, _, err := store.Pack(s.id, observations, nil)
	s.replaced, s.added = append(s.replaced, frame), append(s.added, chunks...)
	return err
}
