package database

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/fieldtrail/fieldtrail/internal/store"
)

// knownClusters returns the name of each cluster that an export has named, by the export's id for it.
func (p *Pipeline) knownClusters() map[string]string { return *p.clusters.Load() }

// recordClusters adds to the clusters that the database knows, and loads them.
func (p *Pipeline) recordClusters(ctx context.Context, tx *store.Tx, met map[string]string) error {
	recorded, err := tx.Setting(ctx, store.SettingClusters)
	if err != nil {
		return err
	}
	known := map[string]string{}
	maps.Copy(known, met)
	if recorded != "" {
		if err := json.Unmarshal([]byte(recorded), &known); err != nil {
			return err
		}
	}
	p.clusters.Store(&known)
	if len(met) == 0 {
		return nil
	}
	text, err := json.Marshal(known)
	tx.Set(ctx, store.SettingClusters, string(text))
	return err
}
