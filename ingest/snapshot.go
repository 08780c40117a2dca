package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Observe turns one live object, given as JSON, into a redacted snapshot of it at a time.
func Observe(object Object, body []byte, at time.Time, source Source, key []byte) (Observation, error) {
	value, ok := rawjson.Parse(bytes.ToValidUTF8(body, []byte("\ufffd")))
	if !ok || !value.IsObject() {
		return Observation{}, fmt.Errorf("%s is not a JSON object", object)
	}
	if at.IsZero() {
		return Observation{}, errors.New("a snapshot needs the time at which it was taken")
	}
	o := snapshotOf(object, readHead(value.Compact()), source, redact.Redactor{Key: key})
	o.Received = at.UTC()
	return o, nil
}

func snapshotOf(object model.Object, h head, source model.Source, redactor redact.Redactor) Observation {
	_, version := splitAPIVersion(h.apiVersion.String())
	o := Observation{
		Object: object, Kind: model.Snapshot, Source: source, Version: version, UID: h.uid.String(), ResourceVersion: h.resourceVersion,
	}
	keepBodies(&o, nil, h.raw, redactor, &helm.Memo{})
	return o
}

func splitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

// snapshot is an object from a file. Until it is emitted, its resource is a
// guess and it may lack its time. Its fields are exported for the spool.
type snapshot struct {
	Observation Observation
	Kind        string

	newest     time.Time
	hasManaged bool
}

// Object observes an object from a snapshot.
func (p *parser) Object(line int64, object rawjson.Value) {
	h, metadata := readHead(object), object.Get("metadata")
	s := snapshot{Kind: p.word(h.kind), newest: newestTime(object), hasManaged: metadata.Get("managedFields").First() != nil}
	// A manifest says what somebody wanted, not what the cluster held. It passes
	// for a snapshot only if the user names the file and says when it was true.
	isStored := h.uid != nil || h.resourceVersion != 0 || s.hasManaged || !s.newest.IsZero()
	if !isStored && (!p.input.named || p.opts.TakenAt.IsZero()) {
		p.Reject(line, reject.Manifest)
		return
	}
	if !h.isWhole() || h.name == nil {
		p.Reject(line, reject.Unrecognised)
		return
	}
	// YAML that was cut off still parses, and would pass for an object that had lost fields.
	if lacksOwned(object, "spec") {
		p.Reject(line, reject.CutOff)
		return
	}
	if lacksOwned(object, "status") {
		p.Warn("has an object without the status that its managedFields list; if the file was cut off, what it lost will look removed")
	}
	group, _ := splitAPIVersion(p.word(h.apiVersion))
	id := model.Object{
		Cluster: p.opts.Cluster, Group: group, Resource: guessResource(s.Kind),
		Namespace: p.word(h.namespace), Name: h.name.String(),
	}
	s.Observation = snapshotOf(id, h, p.source(line), p.redactor)
	p.yield.snapshots = append(p.yield.snapshots, s)
}

// lacksOwned reports whether a section of an object is missing, although a manager owns fields in it.
func lacksOwned(object rawjson.Value, section string) bool {
	if object.Get(section) != nil {
		return false
	}
	for entry := range object.Get("metadata", "managedFields").Elements() {
		if bytes.Contains(entry.Get("fieldsV1", "f:"+section), []byte(`"f:`)) {
			return true
		}
	}
	return false
}

// newestTime is the latest moment that an object shows to have passed. Times
// that may lie ahead, such as deletionTimestamp or an expiry, do not count.
func newestTime(object rawjson.Value) time.Time {
	metadata := object.Get("metadata")
	newest := envelope.ParseTime(metadata.Get("creationTimestamp"))
	for entry := range metadata.Get("managedFields").Elements() {
		newest = clock.Later(newest, envelope.ParseTime(entry.Get("time")))
	}
	for condition := range object.Get("status", "conditions").Elements() {
		for _, key := range []string{"lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime", "lastProbeTime"} {
			newest = clock.Later(newest, envelope.ParseTime(condition.Get(key)))
		}
	}
	newest = clock.Later(newest, envelope.ParseTime(object.Get("spec", "renewTime")))
	return clock.Later(newest, envelope.ParseTime(object.Get("lastTimestamp")))
}
