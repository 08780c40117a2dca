package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// secretKey returns the key under which to hash Secrets' values. Hashes under two keys cannot be compared, and every
// value would look changed. So if the stored ones are under another key, it returns none, and Add withholds all hashes.
func (p *Pipeline) secretKey(ctx context.Context) ([]byte, error) {
	var stamped string
	err := p.store.View(ctx, func(tx *store.Tx) (err error) {
		stamped, err = tx.Setting(ctx, store.SettingKey)
		return err
	})
	if err != nil {
		return nil, err
	}
	if stamped != "" && stamped != model.KeyFingerprint(store.KeyOf(p.store.Path())) {
		p.keyLost.Store(true)
		p.options.Note(fmt.Sprintf("The key that %s was written with is missing, so writes to Secrets are stored without their values. "+
			"Put its .key file back or set %s, and ingest again. If the key is lost for good, run `fieldtrail rebuild --new-key`.",
			p.store.Path(), store.KeyVariable))
		return nil, nil
	}
	key, err := p.store.SecretKey()
	if err != nil {
		return nil, err
	}
	p.keyLost.Store(false)
	if stamped == "" {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.keyToStamp = model.KeyFingerprint(key)
	}
	return key, nil
}

// withholdHashes leaves the caller's observations as they are.
func withholdHashes(observations []model.Observation) []model.Observation {
	kept := slices.Clone(observations)
	for i := range kept {
		if kept[i].HoldsHash() {
			kept[i] = kept[i].WithoutValues()
		}
	}
	return kept
}

func holdHashes(observations []model.Observation) bool {
	for i := range observations {
		if observations[i].HoldsHash() {
			return true
		}
	}
	return false
}

// GiveUpKey drops all that was hashed under a key which is lost, so that the database can go on under another.
// Who wrote and when stays. Nothing else may use the store meanwhile.
func (p *Pipeline) GiveUpKey(ctx context.Context) error {
	var stamped string
	err := p.store.View(ctx, func(tx *store.Tx) (err error) {
		stamped, err = tx.Setting(ctx, store.SettingKey)
		return err
	})
	if err != nil {
		return err
	}
	if stamped == "" || stamped == model.KeyFingerprint(store.KeyOf(p.store.Path())) {
		p.options.Note("The key is not lost, so nothing was dropped.")
		return nil
	}
	run := scrubbing{rewrite: (*scrubbed).dropHashes}
	list := func(tx *store.Tx) ([]int64, error) { return tx.AllObjects(ctx) }
	if err := p.inBatches(ctx, pass{list: list, usable: noCheckpoint, work: run.scrub}); err != nil {
		return err
	}
	p.options.Note(fmt.Sprintf("Dropped the values of %s. Ingest their logs again to get them back under the new key.",
		spell.Count(run.changed, "object")))
	return p.store.Update(ctx, func(tx *store.Tx) error {
		tx.Set(ctx, store.SettingKey, "")
		return nil
	})
}

func (s *scrubbed) dropHashes() error {
	err := s.rewriteChunks(func(o *model.Observation) bool {
		if !o.HoldsHash() {
			return false
		}
		*o = o.WithoutValues()
		return true
	})
	settled := s.resume()
	if err != nil || settled == nil {
		return err
	}
	checkpoint, err := settled.Unpack()
	if err != nil || !model.Value(checkpoint.State).HoldsHash() {
		return err
	}
	s.restarted = true
	return s.replace(settled.ID, nil)
}
