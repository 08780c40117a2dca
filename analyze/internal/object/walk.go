package object

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// child is an entry of a map, or an item of an associative list.
type child struct {
	// name is the map key, or the item as a path spells it.
	name    string
	quoted  string // the map key as JSON; empty for an item
	value   model.Value
	typ     *Type
	matched bool
}

func (c child) path(parent model.Path) model.Path {
	if c.quoted == "" {
		return parent.Item(c.name)
	}
	return parent.Field(c.name)
}

func parse(v model.Value) gjson.Result { return gjson.Parse(string(v)) }

func isMap(v model.Value) bool  { return v != model.Absent && v[0] == '{' }
func isList(v model.Value) bool { return v != model.Absent && v[0] == '[' }

// present reads null as absent.
func present(v model.Value) model.Value {
	if v == "null" {
		return model.Absent
	}
	return v
}

// opens reports whether v divides into further leaves.
func (t *Type) opens(v model.Value) bool { return t.granular && isMap(v) || t.associative && isList(v) }

func (t *Type) children(v model.Value) []child { return t.appendChildren(make([]child, 0, few), v) }

// few is how many children most values have at most. Room for so many is kept on the stack.
const few = 12

// appendChildren takes an empty slice.
func (t *Type) appendChildren(children []child, v model.Value) []child {
	for r := t.reader(v); r.more(); {
		children = append(children, t.readChild(&r))
	}
	return t.nameItems(v, children)
}

func (t *Type) reader(v model.Value) reader {
	if isList(v) && t.items == nil {
		return reader{}
	}
	return read(v)
}

// readChild leaves a list's item for nameItems to name.
func (t *Type) readChild(r *reader) child {
	if r.text[0] == '[' {
		return child{value: r.value(), typ: t.items}
	}
	quoted := r.key()
	name := unquote(quoted)
	return child{name: name, quoted: quoted, value: r.value(), typ: t.field(name)}
}

func (t *Type) nameItems(list model.Value, items []child) []child {
	if !isList(list) {
		return items
	}
	named, seen := items[:0], map[string]int{}
	var name [64]byte
	for _, item := range items {
		item.name = string(t.appendItemName(name[:0], item.value, len(named)))
		if i, repeated := seen[item.name]; repeated {
			named[i] = item // as with a repeated variable, the last one counts
		} else {
			seen[item.name], named = len(named), append(named, item)
		}
	}
	return named
}

// appendItemName spells an item as a path does. name must be empty.
func (t *Type) appendItemName(name []byte, item model.Value, index int) []byte {
	if len(t.keys) == 0 {
		return append(appendSpelt(append(name, "[="...), item), ']')
	}
	for _, key := range t.keys {
		value := present(member(item, key))
		if value == model.Absent {
			value = t.items.defaultOf(key, item)
		}
		if value != model.Absent {
			name = appendSpelt(append(append(append(name, ','), key...), '='), value)
		}
	}
	if len(name) == 0 {
		name = strconv.AppendInt(append(name, '['), int64(index), 10)
	}
	name[0] = '['
	return append(name, ']')
}

// appendSpelt writes a key's value as the server's conflict messages do.
func appendSpelt(name []byte, v model.Value) []byte {
	if strings.HasPrefix(string(v), `"`) && !strings.ContainsFunc(string(v), func(c rune) bool { return c == '\\' || c > '~' }) {
		return append(name, v...) // Go quotes plain ASCII as JSON does
	}
	switch value := parse(v); value.Type {
	case gjson.String:
		return strconv.AppendQuote(name, value.Str)
	case gjson.Number:
		return append(name, value.String()...)
	default:
		return append(name, v...)
	}
}

// pair calls visit for each child of either value, with its counterpart's value or Absent.
func (t *Type) pair(old, next model.Value, visit func(c child, old, next model.Value)) {
	match(t.children(old), t.children(next), visit)
}

// pairUnequal is pair, but may leave out the members of two maps whose text is the same.
func (t *Type) pairUnequal(old, next model.Value, visit func(c child, old, next model.Value)) {
	if isList(old) || isList(next) {
		t.pair(old, next, visit)
		return
	}
	olds, nexts := make([]child, 0, few), make([]child, 0, few)
	for a, b := read(old), read(next); a.more() || b.more(); {
		if a.more() {
			start := a.at
			quoted, value := a.key(), a.value()
			if b.skip(a.text[start : a.at-1]) {
				continue
			}
			name := unquote(quoted)
			olds = append(olds, child{name: name, quoted: quoted, value: value, typ: t.field(name)})
		}
		if b.more() {
			nexts = append(nexts, t.readChild(&b))
		}
	}
	match(olds, nexts, visit)
}

func match(olds, nexts []child, visit func(c child, old, next model.Value)) {
	var index map[string]int
	find := func(i int, name string) int {
		switch {
		case i < len(olds) && olds[i].name == name:
			return i
		case len(olds) <= 16:
			return slices.IndexFunc(olds, func(c child) bool { return c.name == name })
		case index == nil:
			index = make(map[string]int, len(olds))
			for j := range olds {
				index[olds[j].name] = j + 1
			}
		}
		return index[name] - 1
	}
	for i := range nexts {
		counterpart := model.Absent
		if j := find(i, nexts[i].name); j >= 0 {
			counterpart, olds[j].matched = olds[j].value, true
		}
		visit(nexts[i], present(counterpart), present(nexts[i].value))
	}
	for i := range olds {
		if !olds[i].matched {
			visit(olds[i], present(olds[i].value), model.Absent)
		}
	}
}

// Tree returns v as nested fields, in the document's order.
func (t *Type) Tree(v model.Value, path model.Path) model.Field {
	field := model.Field{Path: path}
	if !t.opens(v) || len(v) == len("{}") {
		field.Value = v
		return field
	}
	field.IsList = isList(v)
	field.IsMap = !field.IsList && len(t.fields) == 0 && t.values != nil && t.values.values != t.values
	for _, c := range t.children(v) {
		if present(c.value) == model.Absent {
			continue
		}
		branch := c.typ.Tree(c.value, c.path(path))
		if !field.IsList {
			branch.Key = c.name
		}
		field.Children = append(field.Children, branch)
	}
	return field
}

// Replace returns v, which is at the path given, with each leaf put through replace.
func (t *Type) Replace(v model.Value, path model.Path, replace func(model.Path, model.Value) model.Value) model.Value {
	if !t.granular || !isMap(v) {
		return replace(path, v)
	}
	var replaced builder
	for _, c := range t.children(v) {
		replaced.add(c.quoted, c.typ.Replace(c.value, c.path(path), replace))
	}
	return replaced.like(v)
}

// builder assembles a map or a list from children.
type builder struct{ text []byte }

// builderFor makes room for a value about as long as the one given.
func builderFor(v model.Value) builder { return builder{make([]byte, 0, len(v)+len(v)/8)} }

func (b *builder) add(quotedKey string, v model.Value) {
	if v == model.Absent {
		return
	}
	b.text = append(b.text, ',')
	if quotedKey != "" {
		b.text = append(append(b.text, quotedKey...), ':')
	}
	b.text = append(b.text, v...)
}

// like closes the value as the same sort of container as the one given, and takes the text from the builder.
func (b *builder) like(container model.Value) model.Value {
	opening, closing := container[0], container[len(container)-1]
	if len(b.text) == 0 {
		return model.Value([]byte{opening, closing})
	}
	b.text[0] = opening
	b.text = append(b.text, closing)
	closed := unsafe.String(&b.text[0], len(b.text))
	b.text = nil
	return model.Value(closed)
}
