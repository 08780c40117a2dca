package ingest

import (
	"cmp"
	"encoding/json"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/snapshotfile"
)

// SnapshotLine observes a line that fieldtrail snapshot wrote.
func (p *parser) SnapshotLine(line int64, record rawjson.Value) {
	var s snapshotfile.Line
	err := json.Unmarshal(record, &s)
	if err != nil || !s.IsComplete() {
		p.Reject(line, reject.Unrecognised)
		return
	}
	if p.opts.Cluster != "" {
		s.Cluster = p.opts.Cluster
	}
	if s.Key != "" && s.Key != model.KeyFingerprint(p.opts.SecretKey) {
		p.Reject(line, reject.OtherKey) // every value would look changed
		// The listing of Secrets is rejected too, but that of another type stays.
		if s.Kind == model.Snapshot && !s.IsSecret() {
			withheld := Observation{Object: s.Object, Kind: model.Withheld, Source: p.source(line), Received: s.At.UTC()}
			p.yield.snapshots = append(p.yield.snapshots, snapshot{Observation: withheld, hasManaged: true})
		}
		return
	}
	if s.Kind == snapshotfile.Undiscovered {
		p.yield.undiscovered = append(p.yield.undiscovered, snapshotfile.ShortfallOf(s.Object, s.At.UTC()))
		return
	}
	o := Observation{Object: s.Object, Kind: s.Kind, Source: p.source(line), Received: s.At.UTC(), UID: s.UID}
	if s.Kind == model.Snapshot {
		// The file may have been reformatted, or edited, since it was written.
		again := redact.Redactor{Key: p.opts.SecretKey, Again: true}
		o = snapshotOf(s.Object, readHead(rawjson.Value(s.Body).Compact()), o.Source, again)
		o.Received = s.At.UTC()
	}
	o.Release = cmp.Or(o.Release, s.Release)
	if s.Kind == model.Manifest {
		keepBodies(&o, rawjson.Value(s.Body).Compact(), nil, redact.Redactor{Key: p.opts.SecretKey, Again: true}, p.releases)
	}
	p.yield.snapshots = append(p.yield.snapshots, snapshot{Observation: o, hasManaged: true})
}
