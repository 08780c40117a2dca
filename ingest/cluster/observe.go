package cluster

import (
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/snapshotfile"
)

// Observe redacts revisions and turns them into evidence.
func Observe(revisions []Revision, options ingest.Options) (batch model.Batch, err error) {
	source := model.Source{File: "cluster"}
	for _, s := range revisions {
		s.Object.Cluster = options.Cluster
		if s.Kind == snapshotfile.Undiscovered {
			batch.Shortfalls = append(batch.Shortfalls, snapshotfile.ShortfallOf(s.Object, s.At))
			continue
		}
		if options.Keep != nil && !options.Keep(s.Object) {
			continue
		}
		observation := model.Observation{Object: s.Object, Kind: s.Kind, Source: source, Received: s.At, UID: uid(s)}
		if s.Kind == model.Snapshot {
			if observation, err = ingest.Observe(s.Object, s.Body, s.At, source, options.SecretKey); err != nil {
				return batch, err
			}
		}
		batch.Mended = snapshotfile.AppendMended(batch.Mended, &observation)
		batch.Observations = append(batch.Observations, observation)
		for _, manifest := range observation.Manifests() {
			if options.Keep == nil || options.Keep(manifest.Object) {
				batch.Observations = append(batch.Observations, manifest)
			}
		}
	}
	return batch, nil
}
