package object

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Delta is a leaf that differs between two objects.
type Delta struct {
	Path model.Path
	// Root is the highest map or item that came or went with the leaf, or else Path.
	Root     model.Path
	Old, New model.Value
	Type     *Type
	// Default is set when New is what the server fills in for a field that is left out.
	Default bool
	// ListKey marks the key of a list item that came or went with other leaves.
	ListKey bool
	// EmptyMap marks an empty map, which is a leaf only where a manager owns it.
	EmptyMap bool
	// Reorder marks a keyed list whose items changed places. It is no leaf, and Old and New are its Order.
	Reorder bool
}

// Atomic reports whether the leaf is a list or map that is replaced whole.
func (d Delta) Atomic() bool {
	return !d.EmptyMap && !d.Reorder && (isList(d.Old) || isList(d.New) || isMap(d.Old) || isMap(d.New))
}

// Diff returns the leaves that differ between two objects, either of which may be absent.
func (t *Type) Diff(old, next model.Value) []Delta {
	return slices.DeleteFunc(t.DiffWithOrder(old, next), func(d Delta) bool { return d.Reorder })
}

// DiffWithOrder is Diff, with a delta for each keyed list whose items changed places.
func (t *Type) DiffWithOrder(old, next model.Value) []Delta {
	var deltas []Delta
	if old == model.Absent || next == model.Absent {
		const textPerLeaf = 32
		deltas = make([]Delta, 0, min(len(old+next)/textPerLeaf, 256))
	}
	diff(Delta{Type: t, Old: old, New: next}, nil, &deltas)
	// The order must not depend on how a client happened to order its keys.
	slices.SortFunc(deltas, func(a, b Delta) int { return cmp.Compare(a.Path, b.Path) })
	return deltas
}

// diff takes a place that differs; keys are those of the list that it is an item of.
func diff(at Delta, keys []string, deltas *[]Delta) {
	t := at.Type
	leaf := func(old, next model.Value, empty bool) {
		delta := at
		delta.Old, delta.New, delta.EmptyMap, delta.Root = old, next, empty, cmp.Or(at.Root, at.Path)
		*deltas = append(*deltas, delta)
	}
	old, next := at.Old, at.New
	if !t.opens(old) && !t.opens(next) {
		if !Equal(old, next) {
			leaf(old, next, false)
		}
		return
	}
	switch {
	case old != model.Absent && !t.opens(old):
		leaf(old, model.Absent, false)
		old = model.Absent
	case next != model.Absent && !t.opens(next):
		leaf(model.Absent, next, false)
		next = model.Absent
	case old == "{}" && next == model.Absent, old == model.Absent && next == "{}":
		leaf(old, next, true)
	}
	start := len(*deltas)
	descend := func(c child, old, nextChild model.Value) {
		if old == nextChild || c.typ.bookkeeping {
			return
		}
		inner := Delta{Path: c.path(at.Path), Root: at.Root, Old: old, New: nextChild, Type: c.typ}
		if inner.Root == "" && (old == model.Absent || nextChild == model.Absent) {
			inner.Root = inner.Path
		}
		inner.ListKey = slices.Contains(keys, c.name)
		inner.Default = nextChild != model.Absent && (at.Default || Equal(t.defaultOf(c.name, next), nextChild))
		diff(inner, t.keys, deltas)
	}
	if isList(old) && isList(next) {
		olds, nexts := t.children(old), t.children(next)
		if reordered(olds, nexts) {
			*deltas = append(*deltas, Delta{Path: at.Path, Root: at.Path, Old: t.Order(old), New: t.Order(next), Type: t, Reorder: true})
		}
		match(olds, nexts, descend)
	} else {
		t.pairUnequal(old, next, descend)
	}
	found := (*deltas)[start:]
	if len(keys) > 0 && len(found) <= len(keys) &&
		!slices.ContainsFunc(found, func(d Delta) bool { return !d.ListKey }) {
		for i := range found {
			found[i].ListKey = false // the keys are all there is to the item
		}
	}
}

// Unmet returns the leaves of a manifest or patch that stored does not satisfy,
// with what was sent as Old and what was stored as New.
func (t *Type) Unmet(sent, stored model.Value) []Delta {
	var deltas []Delta
	t.unmet("", sent, stored, false, &deltas)
	return deltas
}

func (t *Type) unmet(path model.Path, sent, stored model.Value, isDefault bool, deltas *[]Delta) {
	if !t.opens(sent) {
		if !t.Satisfies(sent, stored) {
			*deltas = append(*deltas, Delta{Path: path, Root: path, Old: sent, New: stored, Type: t, Default: isDefault,
				ListKey: path.IsItemKey()})
		}
		return
	}
	if !t.opens(stored) {
		stored = model.Absent
	}
	t.pairUnequal(stored, sent, func(c child, inner, sent model.Value) {
		if sent == model.Absent || sent == inner || c.typ.bookkeeping || isDirective(c) {
			return
		}
		c.typ.unmet(c.path(path), sent, inner, inner != model.Absent && inner == t.defaultOf(c.name, stored), deltas)
	})
}

// isDirective recognises the instructions of a strategic merge patch, which are not values.
func isDirective(c child) bool {
	return strings.HasPrefix(c.name, "$") ||
		isMap(c.value) && strings.Contains(string(c.value), `"$patch"`) && member(c.value, "$patch") == `"delete"`
}

// Blend returns base with each leaf that take accepts as it is in other.
func (t *Type) Blend(base, other model.Value, take func(model.Path) bool) model.Value {
	return t.blend("", base, other, take)
}

func (t *Type) blend(path model.Path, base, other model.Value, take func(model.Path) bool) model.Value {
	if base == other || t.bookkeeping {
		return cmp.Or(base, other)
	}
	container := cmp.Or(base, other)
	if base != model.Absent && !t.opens(base) || other != model.Absent && !t.opens(other) ||
		len(base)+len(other) == len("{}") || other != model.Absent && other[0] != container[0] {
		if take(path) {
			return other
		}
		return base
	}
	blended := builderFor(base)
	t.pair(other, base, func(c child, other, base model.Value) {
		if base != other {
			base = c.typ.blend(c.path(path), base, other, take)
		}
		blended.add(c.quoted, base)
	})
	if len(blended.text) == 0 && (base == model.Absent || other == model.Absent) {
		return model.Absent
	}
	return blended.like(container)
}
