package object

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Document is an object with its managedFields set apart.
type Document struct {
	Body    model.Value `json:"body,omitempty"`
	Entries []Entry     `json:"entries,omitempty"`
}

// Entry is one entry of managedFields.
type Entry struct {
	model.ManagerKey
	APIVersion string `json:"apiVersion"`
	// Time is RFC 3339 text, or empty where the server gave none.
	Time string `json:"time,omitempty"`
	// Guessed is set when Time is a replayed request's, and may be a second off the server's.
	Guessed bool        `json:"guessed,omitempty"`
	Fields  model.Value `json:"fieldsV1"`
}

// Split takes an object apart.
func Split(object model.Value) Document {
	metadata := onward(object, "metadata")
	if !isMap(metadata) {
		return Document{Body: object}
	}
	// Reading on into metadata, and into each entry, saves first finding where they end.
	for r := (reader{text: string(object), at: len(object) - len(metadata) + 1}); r.more(); r.value() {
		start := r.at
		if r.key() != `"managedFields"` {
			continue
		}
		entries := readEntries(&r)
		end := r.at - 1
		if object[start-1] == ',' {
			start--
		} else if object[end] == ',' {
			end++
		}
		return Document{Body: object[:start] + object[end:], Entries: entries}
	}
	return Document{Body: object}
}

// readEntries reads the value of managedFields, as value would.
func readEntries(r *reader) []Entry {
	start := *r
	entries := make([]Entry, 0, few)
	for r.at++; strings.HasPrefix(r.text[r.at:], `{"`) && r.text[start.at] == '['; {
		entry := Entry{Fields: "{}"}
		for r.at++; r.text[r.at-1] != '}'; {
			entry.set(r.key(), r.value())
		}
		if entry.Operation != "" {
			entries = append(entries, entry)
		}
		if r.at++; r.text[r.at-1] == ']' {
			r.at++
			return append([]Entry(nil), entries...)
		}
	}
	*r = start
	r.value()
	return nil
}

func (e *Entry) set(quotedKey string, value model.Value) {
	switch quotedKey {
	case `"manager"`:
		e.Manager = unquote(string(value))
	case `"operation"`:
		e.Operation = model.Operation(unquote(string(value)))
	case `"subresource"`:
		e.Subresource = unquote(string(value))
	case `"apiVersion"`:
		e.APIVersion = unquote(string(value))
	case `"time"`:
		e.Time = unquote(string(value))
	case `"fieldsV1"`:
		if isMap(value) {
			e.Fields = value
		}
	}
}

// Joined is the object with its managedFields put back.
func (d Document) Joined() model.Value {
	type serverEntry struct {
		Entry
		FieldsType string `json:"fieldsType"`
	}
	entries := make([]serverEntry, len(d.Entries))
	for i, entry := range d.Entries {
		entries[i] = serverEntry{entry, "FieldsV1"}
	}
	text, err := json.Marshal(entries)
	if err != nil || len(entries) == 0 {
		return d.Body
	}
	return WithField(d.Body, []string{"metadata", "managedFields"}, model.Value(text))
}

// APIVersion is the group and version in which the object is written.
func (d Document) APIVersion() string { return Text(d.Body, "apiVersion") }

// Text returns the string or number at a key in nested maps, or "".
func Text(object model.Value, names ...string) string { return parse(Field(object, names...)).String() }

// Number returns the integer at a key in nested maps, or 0.
func Number(object model.Value, names ...string) int64 { return parse(Field(object, names...)).Int() }

// LastApplied returns the manifest in an object's or patch's last-applied annotation, or Absent.
func LastApplied(object model.Value) model.Value {
	if !strings.Contains(string(object), "last-applied-configuration") {
		return model.Absent
	}
	text := Text(object, "metadata", "annotations", model.LastAppliedAnnotation)
	var manifest bytes.Buffer
	if json.Compact(&manifest, []byte(text)) != nil || !isMap(model.Value(manifest.String())) {
		return model.Absent
	}
	return model.Value(manifest.String())
}

// Quote spells a text as a JSON string.
func Quote(text string) model.Value {
	quoted, _ := json.Marshal(text) // a string always encodes
	return model.Value(quoted)
}
