// Package jsonpatch builds the JSON patch that takes some leaves of an object back to an earlier state.
// A patch names list items by position, so it first tests that each is still the item that is meant.
package jsonpatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string      `json:"op"`
	Path  string      `json:"path"`
	Value model.Value `json:"value,omitempty"`
}

// node is a field, and where it is in its document.
type node struct {
	model.Field
	pointer string
	// index is its position in a list, or -1 in a map.
	index int
}

type tree map[model.Path]node

func (t tree) add(n node) tree {
	t[n.Path] = n
	for i, child := range n.Children {
		if n.IsList {
			t.add(node{child, n.pointer + "/" + strconv.Itoa(i), i})
		} else {
			t.add(node{child, n.pointer + "/" + jsonpointer.Escape(child.Key), -1})
		}
	}
	return t
}

// outermostNotIn is the largest part around a path that another tree lacks.
func outermostNotIn(other tree, path model.Path) model.Path {
	for {
		if _, ok := other[path.Parent()]; ok {
			return path
		}
		path = path.Parent()
	}
}

// valueOf puts a field's JSON together again.
func valueOf(field model.Field) model.Value {
	if len(field.Children) == 0 && field.Value != model.Absent {
		return field.Value
	}
	parts := make([]string, len(field.Children))
	for i, child := range field.Children {
		if parts[i] = string(valueOf(child)); !field.IsList {
			key, _ := json.Marshal(child.Key) // a string always encodes
			parts[i] = string(key) + ":" + parts[i]
		}
	}
	if field.IsList {
		return model.Value("[" + strings.Join(parts, ",") + "]")
	}
	return model.Value("{" + strings.Join(parts, ",") + "}")
}

// Builder gathers the leaves to restore.
type Builder struct {
	was, now tree
	replaced map[model.Path]model.Value
	// added are the leaves that must go, and lost those that must come back.
	added, lost map[model.Path]bool
}

// NewBuilder starts a patch to an object that is now as one tree has it, and was as another has it.
func NewBuilder(was, now model.Field) *Builder {
	return &Builder{tree{}.add(node{Field: was}), tree{}.add(node{Field: now}), map[model.Path]model.Value{}, map[model.Path]bool{}, map[model.Path]bool{}}
}

// hidden matches what stands in for a value that is never stored.
var hidden = regexp.MustCompile(`"(secret#\d+|` + model.RedactedPrefix + `[0-9a-f]+)\\*"`)

// Undo has the patch take a leaf back from one value to another. Its error ends a sentence that starts with the leaf.
func (b *Builder) Undo(path model.Path, before, after model.Value) error {
	current := model.Absent
	if n, ok := b.now[path]; ok {
		current = valueOf(n.Field)
	}
	_, wasThere := b.was[path]
	switch {
	case current == before:
		return errors.New("has been put back since")
	case current != after:
		return errors.New("has changed again since, and is left alone")
	case hidden.MatchString(string(before + after)):
		return errors.New("holds a secret value, which is never stored")
	case before == model.Absent:
		b.added[path] = true
	case after != model.Absent:
		b.replaced[path] = before
	case wasThere:
		b.lost[path] = true
	default:
		return errors.New("is not in the object as it stood before")
	}
	return nil
}

// removals are the parts that came with the added leaves, unless another leaf has joined them since.
func (b *Builder) removals() map[model.Path]bool {
	whole := map[model.Path]bool{}
	var allAdded func(model.Field) bool
	allAdded = func(field model.Field) bool {
		if _, known := whole[field.Path]; !known {
			whole[field.Path] = b.added[field.Path] || field.Path.IsItemKey() ||
				len(field.Children) > 0 && !slices.ContainsFunc(field.Children, func(child model.Field) bool { return !allAdded(child) })
		}
		return whole[field.Path]
	}
	parts := map[model.Path]bool{}
	for path := range b.added {
		for _, existed := b.was[path.Parent()]; !existed && allAdded(b.now[path.Parent()].Field); _, existed = b.was[path.Parent()] {
			path = path.Parent()
		}
		parts[path] = true
	}
	return parts
}

// lostPartOf cuts a field down to its lost leaves and the keys of their list items, so that what another write removed stays gone.
func (b *Builder) lostPartOf(field model.Field) (part model.Field, hasLost bool) {
	if b.lost[field.Path] {
		return field, true
	}
	part = model.Field{Key: field.Key, IsList: field.IsList}
	for _, child := range field.Children {
		if kept, ok := b.lostPartOf(child); ok {
			part.Children, hasLost = append(part.Children, kept), true
		} else if child.Path.IsItemKey() {
			part.Children = append(part.Children, child)
		}
	}
	return part, hasLost
}

// edit is an operation on a field of the present object, or for an add on a field of the earlier one.
type edit struct {
	op string
	node
	value model.Value
}

// Operations is the patch: its tests, and then its edits in an order in which none moves the target of a later one.
func (b *Builder) Operations() []Operation {
	var edits []edit
	for path, value := range b.replaced {
		edits = append(edits, edit{"replace", b.now[path], value})
	}
	for path := range b.removals() {
		edits = append(edits, edit{"remove", b.now[path], model.Absent})
	}
	missing := map[model.Path]bool{}
	for path := range b.lost {
		missing[outermostNotIn(b.now, path)] = true
	}
	for path := range missing {
		part, _ := b.lostPartOf(b.was[path].Field)
		edits = append(edits, edit{"add", b.was[path], valueOf(part)})
	}
	slices.SortFunc(edits, func(x, y edit) int {
		byIndex := cmp.Compare(x.index, y.index)
		if x.op == "remove" {
			byIndex = -byIndex
		}
		// The deepest come first, and in one list replaces, then removes from its end, then adds from its start.
		return cmp.Or(len(y.Path.Elements())-len(x.Path.Elements()), cmp.Compare(y.op, x.op), byIndex, cmp.Compare(x.Path, y.Path))
	})

	tests, grown := map[string]model.Value{}, map[model.Path]int{}
	var operations []Operation
	for _, e := range edits {
		parent := b.now[e.Path.Parent()]
		b.testItems(parent.Path, tests)
		switch {
		case e.op != "add":
			tests[e.pointer] = valueOf(e.Field)
			if e.op == "remove" {
				grown[parent.Path]--
			}
		case parent.IsList:
			e.pointer = parent.pointer + "/" + strconv.Itoa(min(e.index, len(parent.Children)+grown[parent.Path]))
			grown[parent.Path]++
		default:
			e.pointer = parent.pointer + "/" + jsonpointer.Escape(e.Key)
		}
		operations = append(operations, Operation{e.op, e.pointer, e.value})
	}
	var patch []Operation
	for _, pointer := range slices.Sorted(maps.Keys(tests)) {
		patch = append(patch, Operation{"test", pointer, tests[pointer]})
	}
	return append(patch, operations...)
}

// testItems adds a test of the key of each list item on the way to a path.
func (b *Builder) testItems(path model.Path, tests map[string]model.Value) {
	for ; path != ""; path = path.Parent() {
		if b.now[path].index < 0 {
			continue
		}
		for _, child := range b.now[path].Children {
			if child.Path.IsItemKey() {
				tests[b.now[child.Path].pointer] = child.Value
			}
		}
	}
}
