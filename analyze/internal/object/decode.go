package object

import (
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Unstructured decodes a value as Kubernetes does: whole numbers are int64, and others float64.
func Unstructured(v model.Value) any {
	switch {
	case isMap(v):
		members := map[string]any{}
		for r := read(v); r.more(); {
			name := unquote(r.key())
			members[name] = Unstructured(r.value())
		}
		return members
	case isList(v):
		items := []any{}
		for r := read(v); r.more(); {
			items = append(items, Unstructured(r.value()))
		}
		return items
	case v != model.Absent && v[0] == '"':
		return unquote(string(v))
	}
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return n
	}
	return parse(v).Value()
}
