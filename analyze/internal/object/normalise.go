package object

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// fieldDefault gives the value that the server fills in for a field of parent, or Absent.
type fieldDefault struct {
	name  string
	value func(parent model.Value) model.Value
}

func (t *Type) fieldDefaults() []fieldDefault {
	if t.defaults == nil {
		return nil
	}
	return t.defaults()
}

func (t *Type) defaultOf(name string, parent model.Value) model.Value {
	for _, d := range t.fieldDefaults() {
		if d.name == name {
			return d.value(parent)
		}
	}
	return model.Absent
}

// WithDefaults fills in the defaults that are known for the type, and drops nulls.
func (t *Type) WithDefaults(v model.Value) model.Value {
	if isMap(v) && len(t.fieldDefaults()) > 0 {
		members := t.children(v)
		for _, d := range t.fieldDefaults() {
			if slices.ContainsFunc(members, func(c child) bool { return c.name == d.name && c.value != "null" }) {
				continue
			}
			if filled := d.value(v); filled != model.Absent {
				v, members = WithMember(v, d.name, filled), append(members, child{name: d.name})
			}
		}
	}
	return t.rebuild(v, func(c child) model.Value { return c.typ.WithDefaults(c.value) })
}

// Pruned drops the fields that the schema does not declare, and nulls.
func (t *Type) Pruned(v model.Value) model.Value {
	return t.rebuild(v, func(c child) model.Value {
		if c.quoted != "" && t.values == nil && t.fields != nil && t.fields[c.name] == nil {
			return model.Absent
		}
		return c.typ.Pruned(c.value)
	})
}

// rebuild replaces each child of a map or list, atomic or not.
func (t *Type) rebuild(v model.Value, replace func(child) model.Value) model.Value {
	if (!isMap(v) || t.fields == nil) && (!isList(v) || t.items == nil) {
		return v
	}
	// Most values stay as they are, so the text is copied only from the first change on.
	var rebuilt builder
	changed := false
	for r := read(v); r.more(); {
		start := r.at
		c := t.readChild(&r)
		next := model.Absent
		if c.value != "null" || isList(v) {
			next = replace(c)
		}
		if !changed && next != c.value {
			changed, rebuilt = true, builderFor(v)
			rebuilt.add("", v[1:max(start-1, 1)])
		}
		if changed {
			rebuilt.add(c.quoted, next)
		}
	}
	if !changed {
		return v
	}
	return rebuilt.like(v)
}

// WithMember returns the map with one key set, or removed if the value is absent.
// The key must need no escaping beyond Go's.
func WithMember(object model.Value, name string, value model.Value) model.Value {
	if !isMap(object) {
		object = "{}"
	}
	rest := onward(object, name)
	if rest != model.Absent && value != model.Absent {
		return object[:len(object)-len(rest)] + value + rest[len(first(rest)):]
	}
	rebuilt := builderFor(object)
	for _, c := range deduced.children(object) {
		if c.name != name {
			rebuilt.add(c.quoted, c.value)
		}
	}
	rebuilt.add(strconv.Quote(name), value)
	return rebuilt.like("{}")
}

// WithField is WithMember for a key in nested maps.
func WithField(object model.Value, names []string, value model.Value) model.Value {
	if len(names) > 1 {
		value = WithField(member(object, names[0]), names[1:], value)
	}
	return WithMember(object, names[0], value)
}

// Field returns the value of a key in nested maps.
func Field(object model.Value, names ...string) model.Value {
	for _, name := range names {
		object = onward(object, name)
	}
	return present(first(object))
}

// FoldStringData moves a Secret's stringData into its data, as the server does.
func FoldStringData(secret model.Value) model.Value {
	written := Field(secret, "stringData")
	if !isMap(written) {
		return secret
	}
	var data builder
	deduced.pair(Field(secret, "data"), written, func(c child, stored, written model.Value) {
		data.add(c.quoted, cmp.Or(written, stored))
	})
	return WithMember(WithMember(secret, "stringData", model.Absent), "data", data.like("{}"))
}
