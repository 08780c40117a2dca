package ingest

import (
	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
)

// openRelease reads a Helm record before its bodies are redacted. One that has been redacted keeps what it had.
func openRelease(o *Observation, request, response rawjson.Value, redactor redact.Redactor, releases *helm.Memo) {
	body := response
	if !body.IsObject() {
		body = request
	}
	if release := releases.Read(o, body, redactor, guessResource); release != nil {
		o.Release = release
	}
}

// appendManifests adds what a Helm record says of each object that is kept.
func appendManifests(to []Observation, record *Observation, keep func(Object) bool) []Observation {
	for _, manifest := range record.Manifests() {
		if keep(manifest.Object) {
			to = append(to, manifest)
		}
	}
	if record.Release != nil {
		record.Release.Objects = nil
	}
	return to
}
