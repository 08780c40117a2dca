// Package snapshotfile is the format of the file that fieldtrail snapshot writes.
package snapshotfile

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Undiscovered is the kind of a line that names an API group whose resources the cluster would not tell.
const Undiscovered model.ObservationKind = "undiscovered"

// ShortfallOf marks the moment of a snapshot as incomplete, for lack of an object's group.
func ShortfallOf(object model.Object, at time.Time) model.Shortfall {
	return model.Shortfall{Kind: model.ShortfallUndiscovered, Cluster: object.Cluster, Source: cmp.Or(object.Group, "core"), From: at, To: at}
}

// AppendMended clears a group's shortfalls if the observation is a listing of it.
func AppendMended(mended []model.Shortfall, o *model.Observation) []model.Shortfall {
	if cleared := ShortfallOf(o.Object, time.Time{}); o.Kind == model.Listing && !slices.Contains(mended, cleared) {
		return append(mended, cleared)
	}
	return mended
}

// Line is one line of the file that fieldtrail snapshot writes. Unlike
// kubectl's output it says when it was true, and what was not there.
type Line struct {
	Kind model.ObservationKind `json:"sighting"`
	At   time.Time             `json:"at"`
	model.Object
	UID string `json:"uid,omitempty"`
	// Key is the fingerprint of the key, on the lines about Secrets and on all others that hold a hash.
	Key string `json:"key,omitempty"`
	// Body is already redacted. Hashing it again would make every Secret look changed.
	Body model.Value `json:"object,omitempty"`
	// Release is on a Helm record, which no longer opens, and on the sealed manifests that came out of it.
	Release *model.Release `json:"release,omitempty"`
}

// IsComplete reports whether the line has all that its kind needs.
func (s *Line) IsComplete() bool {
	if s.Kind == Undiscovered {
		return !s.At.IsZero() && s.Group != ""
	}
	needsBody := s.Kind == model.Snapshot || s.Kind == model.Manifest && s.Release != nil
	isObject := s.Kind == model.Absence || needsBody && strings.HasPrefix(string(s.Body), "{")
	return !s.At.IsZero() && s.Resource != "" && (isObject && s.Name != "" || s.Kind == model.Listing && s.Name == "")
}

// Write writes what a cluster showed as lines that ingest takes back unchanged.
func Write(w io.Writer, batch model.Batch, key []byte) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, s := range batch.Shortfalls {
		if err := encoder.Encode(Line{Kind: Undiscovered, At: s.From, Object: model.Object{Cluster: s.Cluster, Group: s.Source}}); err != nil {
			return err
		}
	}
	for i := range batch.Observations {
		o := &batch.Observations[i]
		line := Line{Kind: o.Kind, At: o.Received, Object: o.Object, UID: o.UID, Body: cmp.Or(o.Response, o.Request), Release: o.Release}
		if o.Object.IsSecret() || o.HoldsHash() {
			line.Key = model.KeyFingerprint(key)
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// Opens reports whether a stream starts as Write starts one.
func Opens(r io.Reader) bool {
	const opening = `{"sighting":`
	start := make([]byte, len(opening))
	_, err := io.ReadFull(r, start)
	return err == nil && string(start) == opening
}
