package envelope

import (
	"bytes"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// The forms that Kubernetes and fieldtrail themselves write.
var (
	native = envelope{
		format: "native", read: (*Walker).native, yamlKeys: []string{"auditID"},
		timeLayouts: []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime},
	}
	list         = envelope{read: (*Walker).list, readLists: []string{"items"}, yamlKeys: []string{"items"}}
	snapshotLine = envelope{read: (*Walker).snapshotLine}
	object       = envelope{format: SnapshotFormat, read: (*Walker).object, yamlKeys: []string{"apiVersion", "kind", "metadata"}}
)

// Event holds the fields of an audit event as raw JSON, so that the reads,
// which are most events, cost no decoding. Any may be missing.
type Event struct {
	AuditID, Stage, Level, Verb, RequestURI rawjson.Value
	User, ImpersonatedUser                  rawjson.Value
	SourceIPs, UserAgent                    rawjson.Value
	ObjectRef, ResponseStatus, Annotations  rawjson.Value
	Request, Response                       rawjson.Value
	// Received and Staged are the two timestamps. Timestamp is the only one of old events.
	Received, Staged, Timestamp rawjson.Value

	// Cluster is the id by which the export names the event's cluster, if it does.
	Cluster string
	// Review is set for an AdmissionReview, which has FieldManager in place of a
	// query string, and in Previous the object as it was stored.
	Review                 bool
	FieldManager, Previous rawjson.Value

	// Loose is set if the bodies may not be compact.
	Loose bool
	// BodiesLost is set if the envelope dropped bodies that the server had logged.
	BodiesLost bool
	// QueryLost is set if the envelope dropped the query string, all but DryRun.
	QueryLost, DryRun bool
}

// native reads an Event of any version, also where a shipper has added keys to it.
func (w *Walker) native(record *rawjson.Object) bool {
	if record.Get("auditID") == nil && (record.Get("requestURI") == nil || record.Get("verb") == nil) {
		return false
	}
	w.readEvent(record)
	w.emit()
	return true
}

func (w *Walker) readEvent(record *rawjson.Object) {
	w.event = Event{Loose: record.Loose}
	e := &w.event
	for _, member := range record.Members {
		switch value := member.Value; string(member.Key) {
		case "auditID":
			e.AuditID = value
		case "stage":
			e.Stage = value
		case "level":
			e.Level = value
		case "verb":
			e.Verb = value
		case "requestURI":
			e.RequestURI = value
		case "user":
			e.User = value
		case "impersonatedUser":
			e.ImpersonatedUser = value
		case "sourceIPs":
			e.SourceIPs = value
		case "userAgent":
			e.UserAgent = value
		case "objectRef":
			e.ObjectRef = value
		case "responseStatus":
			e.ResponseStatus = value
		case "annotations":
			e.Annotations = value
		case "requestObject":
			e.Request = value
		case "responseObject":
			e.Response = value
		case "requestReceivedTimestamp":
			e.Received = value
		case "stageTimestamp":
			e.Staged = value
		}
	}
	if level := record.Get("k8s_audit_level"); level != nil { // OpenShift's forwarder overwrites level
		e.Level = level
	}
	if e.Received == nil || e.Staged == nil {
		e.Timestamp = firstString(record.Get("timestamp"), record.Get("metadata", "creationTimestamp"), record.Get("@timestamp"))
	}
}

func firstString(values ...rawjson.Value) rawjson.Value {
	if i := slices.IndexFunc(values, rawjson.Value.IsString); i >= 0 {
		return values[i]
	}
	return nil
}

// list opens an EventList, a List, or a typed list whose items lack their kind.
func (w *Walker) list(record *rawjson.Object) bool {
	items, kind := record.Get("items"), record.Get("kind")
	itemKind, isList := bytes.CutSuffix(kind.Text(), []byte("List"))
	if !isList && (kind != nil || !items.IsArray()) || record.Get("metadata", "name") != nil {
		return false
	}
	apiVersion := record.Get("apiVersion")
	w.each(items, func(item rawjson.Value) {
		if len(itemKind) > 0 && !bytes.HasPrefix(apiVersion.Text(), []byte("audit.k8s.io/")) {
			item = WithType(item, apiVersion, itemKind)
		}
		w.value(item)
	})
	return true
}

// WithType gives an item of a typed list the kind and apiVersion that it lacks.
func WithType(item, apiVersion rawjson.Value, kind []byte) rawjson.Value {
	if !item.IsObject() || item.Get("metadata") == nil {
		return item
	}
	typed := []byte("{")
	if item.Get("kind") == nil {
		typed = rawjson.AppendMember(typed, "kind", rawjson.Quote(kind))
	}
	if item.Get("apiVersion") == nil && apiVersion != nil {
		typed = rawjson.AppendMember(typed, "apiVersion", apiVersion)
	}
	if len(typed) == 1 {
		return item
	}
	return append(append(typed, ','), item[1:]...)
}

// snapshotLine reads a line that fieldtrail snapshot wrote.
func (w *Walker) snapshotLine(record *rawjson.Object) bool {
	if w.embedded || !record.Get("sighting").IsString() {
		return false
	}
	w.Sink.SnapshotLine(w.line, record.Raw.Compact())
	return true
}

// object reads a Kubernetes object.
func (w *Walker) object(record *rawjson.Object) bool {
	if w.embedded || !record.Get("metadata", "name").IsString() {
		return false
	}
	switch {
	case len(record.Get("kind").Text()) > 0 && len(record.Get("apiVersion").Text()) > 0:
		w.Sink.Object(w.line, record.Raw.Compact())
	case record.Get("metadata", "resourceVersion") != nil:
		if typed := typedByPath(record.Raw.Compact(), w.File); typed != nil {
			w.Sink.Object(w.line, typed)
		} else {
			w.reject(reject.NoKind)
		}
	default:
		return false
	}
	return true
}
