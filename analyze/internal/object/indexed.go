package object

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Looking up each leaf of a value from its start would take quadratic time, so a fold keeps a cursor in those that it read last.
const (
	indexedSize   = 512
	indexedValues = 6
)

// Indexed returns a copy of the kind, for one goroutine, that remembers its way through all but small values.
func (k *Kind) Indexed() *Kind {
	own := *k
	own.recent = make([]*Cursor, 0, indexedValues)
	return &own
}

// Lookup returns the value at a path, and its type.
func (k *Kind) Lookup(v model.Value, path model.Path) (model.Value, *Type) {
	if k.recent == nil || len(v) < indexedSize {
		return k.Type.Lookup(v, path)
	}
	var cursor *Cursor
	if i := slices.IndexFunc(k.recent, func(c *Cursor) bool { return c.trail[0].value == v }); i >= 0 {
		cursor = k.recent[i]
		k.recent = slices.Delete(k.recent, i, i+1)
		cursor.trail[0].value = v // an equal copy would be compared byte by byte each time
	} else {
		cursor, k.recent = new(k.Cursor(v)), k.recent[:min(len(k.recent), indexedValues-1)]
	}
	k.recent = slices.Insert(k.recent, 0, cursor)
	_, typ := k.Type.Lookup(model.Absent, path)
	return cursor.At(path), typ
}

// Has reports whether v has a value at the path.
func (k *Kind) Has(v model.Value, path model.Path) bool {
	found, _ := k.Lookup(v, path)
	return found != model.Absent
}
