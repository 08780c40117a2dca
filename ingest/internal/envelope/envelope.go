package envelope

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/frame"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

// An envelope declares how one platform or shipper wraps events. The walker
// opens records by it, and the framer takes its Vocabulary from it.
type envelope struct {
	// format is its name for --format. One without a name applies under any.
	format string
	// read, which is tried first, reports whether it dealt with the record.
	read func(*Walker, *rawjson.Object) bool
	// cluster returns the id by which a record names its cluster, if it does. The id ends in the cluster's name.
	cluster func(*rawjson.Object) string
	// extent passes on what an answer to a query says of being whole.
	extent func(*Walker, *rawjson.Object)
	// lists lead to arrays of further records.
	lists []keyPath
	// messages lead to an event, as text or parsed. A path of one key is also a column of CSV.
	messages []keyPath
	// header is the key that names the columns of "rows", if it has such a table.
	header string
	// readLists and readColumns are the arrays and the columns in which read finds events.
	readLists, readColumns []string
	// yamlKeys are those with which its records begin in YAML.
	yamlKeys []string
	// timeLayouts are its own spellings of a time. A time without a zone is UTC.
	timeLayouts []string
}

type keyPath []string

// in takes a lone key in any case, since a spreadsheet may have changed it.
func (p keyPath) in(record *rawjson.Object) rawjson.Value {
	if len(p) == 1 {
		return record.GetFold(p[0])
	}
	return record.Get(p[0], p[1:]...)
}

// SnapshotFormat is the format of objects, as opposed to events.
const SnapshotFormat = "snapshot"

// envelopes run from the most particular test to the least.
var envelopes []*envelope

func init() {
	envelopes = []*envelope{
		&native, &admissionReview, &list, &snapshotLine, &object,
		&gke, &aks, &otlp, &loki, &elasticsearch, &splunk, &datadog, &eks, &fluentBit, &splunkCollector,
	}
}

// Formats lists the values of Walker.Format. OpenShift and container runtimes
// only put a prefix before native events, or around their parts.
func Formats() []string {
	formats := []string{"openshift", "cri", "docker"}
	for _, e := range envelopes {
		if e.format != "" {
			formats = append(formats, e.format)
		}
	}
	slices.Sort(formats)
	return slices.Compact(formats)
}

// Vocabulary gathers what the framer must know of the envelopes.
func Vocabulary() (v frame.Vocabulary) {
	for _, e := range envelopes {
		v.Carriers = slices.Concat(v.Carriers, e.readLists, slices.Concat(e.lists...))
		if e.header != "" {
			v.Carriers = append(v.Carriers, "rows")
		}
		v.Columns = append(v.Columns, e.readColumns...)
		for _, path := range e.messages {
			if len(path) == 1 {
				v.Columns = append(v.Columns, path[0])
			}
		}
		v.YAMLKeys = append(v.YAMLKeys, e.yamlKeys...)
	}
	return v
}

// ParseTime returns the zero time for a value that is none. It keeps
// microseconds, as the API server does, so that every export of an event agrees.
func ParseTime(value rawjson.Value) time.Time {
	var t time.Time
	text := value.Text()
	if len(text) > 0 && t.UnmarshalText(text) != nil {
		t = parseRespeltTime(string(text))
	}
	year := t.Year()
	if year < 1971 || year > 2200 {
		return time.Time{}
	}
	return t.UTC().Truncate(time.Microsecond)
}

func parseRespeltTime(text string) time.Time {
	for _, e := range envelopes {
		for _, layout := range e.timeLayouts {
			if t, err := time.Parse(layout, text); err == nil {
				return t
			}
		}
	}
	return time.Time{}
}

// open reports whether the record is of an envelope, and walks what is inside.
func (w *Walker) open(e *envelope, record *rawjson.Object) bool {
	if e.cluster != nil {
		w.cluster = cmp.Or(e.cluster(record), w.cluster)
	}
	if e.extent != nil {
		e.extent(w, record)
	}
	if e.read != nil && e.read(w, record) {
		return true
	}
	for _, path := range e.lists {
		if records := path.in(record); records.IsArray() {
			defer w.embed()()
			w.each(records, w.value)
			return true
		}
	}
	return slices.ContainsFunc(e.messages, func(path keyPath) bool { return w.message(path.in(record)) }) ||
		e.header != "" && w.table(record.Get(e.header), record.Get("rows"))
}

// table walks rows of cells as objects keyed by column.
func (w *Walker) table(columns, rows rawjson.Value) bool {
	if !columns.IsArray() || !rows.IsArray() {
		return false
	}
	var names [][]byte
	for column := range columns.Elements() {
		if column.IsObject() {
			column = column.Get("name")
		}
		names = append(names, column.Text())
	}
	w.each(rows, func(row rawjson.Value) {
		object, i := []byte("{"), 0
		for cell := range row.Elements() {
			if i < len(names) {
				object = rawjson.AppendMember(object, names[i], cell)
			}
			i++
		}
		w.value(append(object, '}'))
	})
	return true
}
