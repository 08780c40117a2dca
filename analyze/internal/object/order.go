package object

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// reordered reports whether the items that two keyed lists share stand in another order.
func reordered(olds, nexts []child) bool {
	sameName := func(a, b child) bool { return a.name == b.name }
	if len(olds) < 2 || len(nexts) < 2 || slices.EqualFunc(olds, nexts, sameName) {
		return false
	}
	places, last := placesOf(olds), -1
	for _, item := range nexts {
		place, shared := places[item.name]
		if !shared {
			continue
		}
		if place < last {
			return true
		}
		last = place
	}
	return false
}

// Order spells the order of a keyed list as the array of its items' keys, such as ["HOST","URL"].
func (t *Type) Order(list model.Value) model.Value {
	if !isList(list) {
		return model.Absent
	}
	var keys builder
	for _, item := range t.children(list) {
		keys.add("", t.keyOf(item))
	}
	return keys.like(list)
}

// keyOf is the value that identifies an item. Several keys are spelt as in a path.
func (t *Type) keyOf(item child) model.Value {
	if len(t.keys) == 0 {
		return item.value
	}
	key := present(member(item.value, t.keys[0]))
	if len(t.keys) == 1 && key != model.Absent {
		return key
	}
	return Quote(strings.ReplaceAll(item.name[1:len(item.name)-1], `"`, ""))
}

// InOrder reports whether the keys that two results of Order share stand in the same order.
func InOrder(a, b model.Value) bool {
	named := func(order model.Value) (items []child) {
		for _, key := range elements(order) {
			items = append(items, child{name: string(key)})
		}
		return items
	}
	return !reordered(named(a), named(b))
}
