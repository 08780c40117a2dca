package object

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Excerpt is the part of an object on which a write can have an effect. The server's merge code takes time for every
// field that it is shown, so it is given values and managedFields that are Cut, and its answer is Pasted back.
type Excerpt struct {
	typ *Type
	// parts holds the children that belong to it, by name. Without any, the whole value does.
	parts map[string]*Excerpt
	// MayDrop is set where an applier may be letting go of something that it held.
	MayDrop bool
}

func (x *Excerpt) add(c child, part *Excerpt) {
	if part == nil {
		return
	}
	if x.parts == nil {
		x.parts = map[string]*Excerpt{}
	}
	x.parts[c.name], x.MayDrop = part, x.MayDrop || part.MayDrop
}

// withKeys adds what tells an item from the others in its list.
func (x *Excerpt) withKeys(keys []string) *Excerpt {
	for _, key := range keys {
		x.add(child{name: key}, &Excerpt{})
	}
	return x
}

// divides reports whether two values have children that can be told apart by name.
func (t *Type) divides(a, b model.Value) bool {
	if isList(a) && isList(b) {
		distinct := func(list model.Value) bool { return len(t.children(list)) == len(elements(list)) }
		return t.associative && len(t.keys) > 0 && t.items.granular && distinct(a) && distinct(b)
	}
	return t.granular && isMap(a) && isMap(b)
}

// Differing returns where two objects differ, or nil if they do not.
func (t *Type) Differing(old, next model.Value) *Excerpt { return t.differing(old, next, nil) }

func (t *Type) differing(old, next model.Value, keys []string) *Excerpt {
	x := &Excerpt{typ: t}
	switch {
	case t.bookkeeping || old == next:
		return nil
	case !t.divides(old, next):
		if Equal(old, next) {
			return nil
		}
		return x
	}
	t.pairUnequal(old, next, func(c child, old, next model.Value) { x.add(c, c.typ.differing(old, next, t.keys)) })
	if x.parts == nil {
		return nil
	}
	return x.withKeys(keys)
}

// Unapplied returns all of an object but the parts that are as the applier left them: their values
// are those of its manifest, and held, its fieldsV1, lists just what the manifest does.
func (t *Type) Unapplied(live, manifest, held model.Value) *Excerpt {
	return t.unapplied(application{live: live, asked: manifest, held: held})
}

// application is one place in an object that is being applied to.
type application struct {
	live, asked, held model.Value
	// heldItself is set where an apply comes to hold the map itself too: in an item, and under an undeclared key.
	heldItself bool
	keys       []string
	// needed keeps at least one leaf in the excerpt.
	needed bool
}

func (t *Type) unapplied(a application) *Excerpt {
	x := &Excerpt{typ: t}
	if !t.divides(a.live, a.asked) || len(a.asked) == len("{}") || t.bookkeeping {
		same := a.live == a.asked && present(a.asked) != model.Absent && (!t.opens(a.asked) || a.asked == "{}")
		if same && a.held == "{}" && !a.needed && !t.bookkeeping {
			return nil
		}
		x.MayDrop = a.held != model.Absent && (a.held != "{}" || t.opens(a.asked) || a.asked == "null")
		return x
	}

	held := heldByName(a.held)
	_, heldItself := held[itself]
	delete(held, itself)
	lives, asked := t.children(a.live), t.children(a.asked)
	places := placesOf(lives)
	inner := func(c child) application {
		next := application{asked: c.value, held: held[c.name], heldItself: t.fields[c.name] == nil, keys: t.keys}
		if i, stored := places[c.name]; stored {
			next.live = lives[i].value
		}
		return next
	}
	reorders, last := false, -1
	for _, c := range asked {
		x.add(c, c.typ.unapplied(inner(c)))
		reorders, last = reorders || isList(a.live) && places[c.name] < last, places[c.name]
	}
	anchored, anchor := x.parts != nil, inner(asked[0])
	for _, c := range asked {
		delete(held, c.name)
	}
	if !anchored && len(held) == 0 && !reorders && !a.needed && heldItself == a.heldItself && a.held != "{}" {
		return nil
	}
	if !anchored {
		// A map that the manifest seemed to leave empty would be owned, or pruned, as a whole.
		anchor.needed = true
		x.add(asked[0], asked[0].typ.unapplied(anchor))
	}
	x.MayDrop = x.MayDrop || len(held) > 0 || heldItself && !a.heldItself || a.held == "{}"
	for name := range held {
		x.add(child{name: name}, &Excerpt{})
	}
	for _, c := range lives {
		if x.parts[c.name] == nil && (c.quoted == "" || c.typ.bookkeeping) { // the order of a list depends on all its items
			x.add(c, (&Excerpt{typ: c.typ}).withKeys(t.keys))
		}
	}
	return x.withKeys(a.keys)
}

func placesOf(children []child) map[string]int {
	places := make(map[string]int, len(children))
	for i, c := range children {
		places[c.name] = i
	}
	return places
}

// Cut returns the excerpt's share of a value.
func (x *Excerpt) Cut(v model.Value) model.Value {
	if x.parts == nil || !x.typ.opens(v) {
		return v
	}
	var cut builder
	for _, c := range x.typ.children(v) {
		if part := x.parts[c.name]; part != nil {
			cut.add(c.quoted, part.Cut(c.value))
		}
	}
	return cut.like(v)
}

// Paste returns a whole value with a changed Cut of it put back.
func (x *Excerpt) Paste(whole, changed model.Value) model.Value {
	if x.parts == nil || !x.typ.opens(whole) || !x.typ.opens(changed) {
		return changed
	}
	pasted := builderFor(whole)
	olds := x.typ.children(whole)
	for _, c := range olds {
		if x.parts[c.name] == nil {
			pasted.add(c.quoted, c.value)
		}
	}
	places := placesOf(olds)
	for _, c := range x.typ.children(changed) {
		part := x.parts[c.name]
		i, stored := places[c.name]
		if stored && part != nil {
			pasted.add(c.quoted, part.Paste(olds[i].value, c.value))
		} else if part != nil {
			pasted.add(c.quoted, c.value)
		}
	}
	return pasted.like(whole)
}

// itself is the member of fieldsV1 by which a map or item is held along with some of its children. Without any, it is "{}".
const itself = "."

// heldName turns a key of fieldsV1 into the name of the child that it stands for.
func heldName(key string) string {
	if name, isField := strings.CutPrefix(key, "f:"); isField {
		return name
	} else if key == itself {
		return key
	}
	return memberPath("", key).Last()
}

func heldByName(fields model.Value) map[string]model.Value {
	held := map[string]model.Value{}
	for r := read(fields); r.more(); {
		name := heldName(unquote(r.key()))
		held[name] = r.value()
	}
	return held
}

// CutFields is Cut for fieldsV1. It returns Absent if they hold nothing of the excerpt.
func (x *Excerpt) CutFields(fields model.Value) model.Value {
	if x.parts == nil || fields == "{}" {
		return fields
	}
	var cut builder
	for r := read(fields); r.more(); {
		quoted, value := r.key(), r.value()
		if name := heldName(unquote(quoted)); name == itself {
			cut.add(quoted, value)
		} else if part := x.parts[name]; part != nil {
			cut.add(quoted, part.CutFields(value))
		}
	}
	return cut.fields()
}

// PasteFields is Paste for fieldsV1. It returns Absent if nothing is left.
func (x *Excerpt) PasteFields(whole, changed model.Value) model.Value {
	if x.parts == nil || len(whole) <= len("{}") {
		return changed
	}
	if changed == "{}" {
		changed = `{".":{}}`
	}
	members := make([]child, 0, few)
	deduced.pair(whole, changed, func(c child, whole, changed model.Value) {
		if part := x.parts[heldName(c.name)]; c.name == itself {
			c.value = changed
		} else if part != nil {
			c.value = part.PasteFields(whole, changed)
		} else {
			c.value = whole
		}
		members = append(members, c)
	})
	// Nearly the server's order, which lets most comparisons go by the text.
	slices.SortFunc(members, func(a, b child) int { return strings.Compare(a.name, b.name) })
	pasted := builderFor(whole)
	for _, c := range members {
		pasted.add(c.quoted, c.value)
	}
	return pasted.fields()
}

// fields closes the value as a node of fieldsV1.
func (b *builder) fields() model.Value {
	switch string(b.text) {
	case "":
		return model.Absent
	case `,".":{}`:
		return "{}"
	}
	return b.like("{}")
}
