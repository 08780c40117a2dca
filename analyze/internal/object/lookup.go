package object

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// descend takes one step of a path. A null that was sent comes back as it is.
func (t *Type) descend(v model.Value, element string) (model.Value, *Type) {
	v, t = t.enter(v, element)
	return first(v), t
}

// enter is descend, but takes and returns a value with whatever text follows it.
func (t *Type) enter(v model.Value, element string) (model.Value, *Type) {
	if name, isField := strings.CutPrefix(element, "."); isField {
		return onward(v, name), t.field(name)
	}
	if t.items == nil {
		return model.Absent, deduced
	}
	found := model.Absent
	var name [64]byte
	for r, i := read(v), 0; isList(v) && r.more(); i++ {
		if item := r.value(); string(t.appendItemName(name[:0], item, i)) == element {
			found = item
		}
	}
	return found, t.items
}

func member(object model.Value, name string) model.Value { return first(onward(object, name)) }

// IsNull reports whether a map has an explicit null for a key, by which a patch removes it.
func IsNull(object model.Value, name string) bool { return member(object, name) == "null" }

// Lookup returns the value at a path, and its type.
func (t *Type) Lookup(v model.Value, path model.Path) (model.Value, *Type) {
	for here := model.Path(""); here != path; {
		below := path.Below(here)
		v, t = t.enter(v, string(below[len(here)+1:]))
		here = below
	}
	return present(first(v)), t
}

// Has reports whether v has a value at the path.
func (t *Type) Has(v model.Value, path model.Path) bool {
	found, _ := t.Lookup(v, path)
	return found != model.Absent
}

// IsLeaf reports whether v has a value at the path that does not divide further.
func (t *Type) IsLeaf(v model.Value, path model.Path) bool {
	found, typ := t.Lookup(v, path)
	return found != model.Absent && !typ.opens(found)
}

// MayDrop reports whether a merge or strategic merge patch could have removed
// what is at the path: by a null, a directive, or a list that replaces another.
func (t *Type) MayDrop(patch model.Value, path model.Path) bool {
	for _, element := range path.Elements() {
		if !isMap(patch) {
			break
		}
		for _, directive := range []string{"$patch", "$retainKeys", "$deleteFromPrimitiveList/" + element[1:]} {
			if member(patch, directive) != model.Absent {
				return true
			}
		}
		patch, t = t.descend(patch, element)
	}
	return patch != model.Absent
}

// Pointer turns a JSON pointer into the path of the leaf or subtree that it addresses in v.
// A trailing "-" is read as the list's last item.
func (t *Type) Pointer(v model.Value, pointer string) model.Path {
	var path model.Path
	for _, token := range strings.Split(pointer, "/")[1:] {
		switch {
		case isList(v) && t.associative:
			items := t.children(v)
			i, err := strconv.Atoi(token)
			if err != nil {
				i = len(items) - 1
			}
			if i < 0 || i >= len(items) {
				return path
			}
			path, v, t = items[i].path(path), items[i].value, t.items
		case t.granular && !isList(v):
			name := jsonpointer.Unescape(token)
			path = path.Field(name)
			v, t = t.descend(v, "."+name)
		default:
			return path
		}
	}
	return path
}

// Cursor looks up many paths in one value. It remembers the way to the last, so neighbours cost little.
type Cursor struct{ trail []stop }

type stop struct {
	path  model.Path
	value model.Value
	typ   *Type
	// visits counts the lookups through a large value, until an index of it pays.
	visits int
	index  map[string]child
}

func (s *stop) descend(element string) (model.Value, *Type) {
	const large, often = 2 << 10, 8
	if s.visits++; s.visits == often && len(s.value) > large {
		s.index = map[string]child{}
		for _, c := range s.typ.children(s.value) {
			s.index[c.path("").Last()] = c
		}
	}
	if s.index != nil {
		return s.index[element].value, s.index[element].typ
	}
	return s.typ.descend(s.value, element)
}

// Cursor starts at the root of v.
func (t *Type) Cursor(v model.Value) Cursor {
	return Cursor{trail: append(make([]stop, 0, 8), stop{value: v, typ: t})}
}

// At returns the value at a path. The zero Cursor finds nothing.
func (c *Cursor) At(path model.Path) model.Value {
	if len(c.trail) == 0 {
		return model.Absent
	}
	for !path.Within(c.trail[len(c.trail)-1].path) {
		c.trail = c.trail[:len(c.trail)-1]
	}
	for {
		here := &c.trail[len(c.trail)-1]
		if here.path == path || here.value == model.Absent {
			return present(here.value)
		}
		next := stop{path: path.Below(here.path)}
		next.value, next.typ = here.descend(next.path.Last())
		c.trail = append(c.trail, next)
	}
}

// Nulls returns the places that a patch removes by an explicit null.
func (t *Type) Nulls(patch model.Value, at model.Path) (paths []model.Path) {
	if !t.opens(patch) || !strings.Contains(string(patch), "null") {
		return nil
	}
	for _, c := range t.children(patch) {
		if c.value == "null" {
			paths = append(paths, c.path(at))
		}
		paths = append(paths, c.typ.Nulls(c.value, c.path(at))...)
	}
	return paths
}

// IsDefault reports whether the value at a path is the one that the server is known to fill in.
func (t *Type) IsDefault(v model.Value, path model.Path) bool {
	for ; path != ""; path = path.Parent() {
		parent, typ := t.Lookup(v, path.Parent())
		if filled := typ.defaultOf(path.Key(), parent); filled != model.Absent {
			return Equal(filled, member(parent, path.Key()))
		}
	}
	return false
}

var validationStep = regexp.MustCompile(`[^.\[\]]+|\[[^\]]*\]`)

// Validated turns a field as validation names it, spec.ports[0].name, into the path of what it addresses in v.
func (t *Type) Validated(v model.Value, field string) model.Path {
	var pointer strings.Builder
	for _, step := range validationStep.FindAllString(field, -1) {
		pointer.WriteString("/" + jsonpointer.Escape(strings.Trim(step, "[]")))
	}
	return t.Pointer(v, pointer.String())
}
