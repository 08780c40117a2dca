package envelope

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

// Part is one of the entries into which Cloud Logging split a large one. Each
// repeats all but the bodies, of which it has a share.
type Part struct {
	// Entry is the same for all the parts of one.
	Entry        string
	Index, Total int

	line                      int64
	cluster                   string
	record, request, response rawjson.Value
}

// Size estimates the memory that the part holds.
func (p Part) Size() int { return len(p.record) + len(p.request) + len(p.response) }

// WalkParts passes the event that distinct parts of one entry make up to the sink.
// Unless all are there it has no bodies, since a share would pass for an object that had lost fields.
func (w *Walker) WalkParts(parts []Part) {
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(a.Index, b.Index) })
	var request, response rawjson.Value
	whole := len(parts) == parts[0].Total
	for _, part := range parts {
		if whole {
			request, response = join(request, part.request), join(response, part.response)
		}
	}
	var entry rawjson.Object
	_ = entry.Scan(parts[0].record) // it was scanned before
	payload, _ := payloadOf(&entry)
	w.line, w.cluster = parts[0].line, parts[0].cluster
	w.readEntry(&entry, payload, request, response)
	w.event.BodiesLost = !whole
	if !whole {
		w.Sink.Warn("lacks parts of entries that Cloud Logging split, so those writes have no bodies; ingest all the parts in one run")
	}
	w.emit()
	w.cluster = ""
}

// join puts two shares of a value together: objects by key, lists by position
// and strings end to end. A later list is padded with empty values.
func join(first, second rawjson.Value) rawjson.Value {
	switch {
	case first == nil:
		return second
	case first.IsString() && second.IsString():
		return slices.Concat(first[:len(first)-1], second[1:])
	case first.IsObject() && second.IsObject():
		further := map[string]rawjson.Value{}
		for key, value := range second.Members() {
			further[string(key)] = value
		}
		joined := []byte("{")
		for key, value := range first.Members() {
			joined = rawjson.AppendMember(joined, key, join(value, further[string(key)]))
			delete(further, string(key))
		}
		for key, value := range second.Members() {
			if further[string(key)] != nil {
				joined = rawjson.AppendMember(joined, key, value)
			}
		}
		return append(joined, '}')
	case first.IsArray() && second.IsArray():
		items := slices.Collect(first.Elements())
		for i, item := range slices.Collect(second.Elements()) {
			if i < len(items) {
				items[i] = join(items[i], item)
			} else {
				items = append(items, item)
			}
		}
		return rawjson.Array(items)
	default:
		return first
	}
}
