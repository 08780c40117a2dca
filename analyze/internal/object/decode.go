package object

import (
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Unstructured decodes a value as Kubernetes does: whole numbers are int64, and others float64.
func Unstructured(v model.Value) any {
	if isMap(v) || isList(v) {
		return (&reader{text: string(v)}).unstructured()
	}
	if v != model.Absent && v[0] == '"' {
		return unquote(string(v))
	}
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return n
	}
	return parse(v).Value()
}

// unstructured is value, decoded. It reads nested values only once.
func (r *reader) unstructured() any {
	inner := read(model.Value(r.text[r.at:]))
	if inner.text == "" {
		return Unstructured(r.value())
	}
	defer func() { r.at += max(inner.at, len("{}")) + len(",") }() // inner stops after its bracket, unless it is empty
	if inner.text[0] == '[' {
		items := []any{}
		for inner.more() {
			items = append(items, inner.unstructured())
		}
		return items
	}
	members := map[string]any{}
	for inner.more() {
		name := unquote(inner.key())
		members[name] = inner.unstructured()
	}
	return members
}
