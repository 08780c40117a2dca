// Package object knows how Kubernetes objects divide into leaves: which lists
// have keys, what is atomic, what is defaulted. It compares objects as JSON
// text, so that subtrees whose bytes are equal are never parsed.
package object

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Type is a structured-merge-diff type, resolved for fast walking.
type Type struct {
	fields map[string]*Type
	// values is the type of a map's undeclared keys; nil if the schema allows none.
	values *Type
	items  *Type
	// granular and associative say that a map's keys or a list's items are owned one by one.
	granular, associative bool
	// keys identify the items of an associative list; a set has none.
	keys []string
	// defaults may be nil. example is some value of the type, other than its zero.
	defaults func() []fieldDefault
	example  model.Value
	// neverNull lists the fields of a custom resource that validation refuses as null.
	neverNull []string
	// respelt marks a scalar that may be stored in another spelling, as a quantity is.
	respelt bool
	// rounded marks a quantity, which the server rounds up to thousandths.
	rounded bool
	// bookkeeping marks what identifies an object or a revision, and is no leaf.
	bookkeeping bool
}

// deduced is the type of data without a schema: maps merge, and all else is atomic.
var deduced = func() *Type {
	t := &Type{granular: true}
	t.values, t.items = t, t
	return t
}()

const (
	deducedName    = "__untyped_deduced_"
	objectMetaName = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
)

func (t *Type) field(name string) *Type {
	if declared, ok := t.fields[name]; ok {
		return declared
	}
	return cmp.Or(t.values, deduced)
}

type compiler struct {
	schema *smd.Schema
	named  map[string]*Type
}

// compileRoot resolves the type of a whole object.
func compileRoot(schema *smd.Schema, ref smd.TypeRef) *Type {
	c := compiler{schema: schema, named: map[string]*Type{}}
	root := hide(c.compile(ref, ""), "apiVersion", "kind")
	root.fields["metadata"] = hide(root.field("metadata"),
		"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
	return root
}

func hide(t *Type, names ...string) *Type {
	hidden := *t
	hidden.fields = map[string]*Type{}
	maps.Copy(hidden.fields, t.fields)
	for _, name := range names {
		hidden.fields[name] = &Type{bookkeeping: true}
	}
	return &hidden
}

// compile resolves ref, which occurs within the named type given.
func (c *compiler) compile(ref smd.TypeRef, within string) *Type {
	t := &Type{}
	if ref.NamedType != nil {
		within = *ref.NamedType
		key := within
		if ref.ElementRelationship != nil {
			key += "/" + string(*ref.ElementRelationship)
		}
		if known, ok := c.named[key]; ok {
			return known
		}
		c.named[key] = t
	}
	atom, ok := c.schema.Resolve(ref)
	if !ok {
		*t = *deduced
		return t
	}
	custom := !strings.HasPrefix(within, "io.k8s.")
	t.rounded = strings.HasSuffix(within, ".Quantity")
	t.respelt = atom.Scalar != nil && (custom || t.rounded)
	if list := atom.List; list != nil {
		t.items = c.compile(list.ElementType, within)
		t.associative = list.ElementRelationship == smd.Associative
		t.keys = slices.Sorted(slices.Values(list.Keys))
	}
	if atom.Map != nil {
		c.compileMap(t, atom.Map, within, custom)
	}
	t.example = exampleOf(atom, t.items)
	return t
}

func exampleOf(atom smd.Atom, items *Type) model.Value {
	switch {
	case atom.Scalar == nil && items != nil:
		return "[" + items.example + "]"
	case atom.Scalar == nil:
		return "{}"
	case *atom.Scalar == smd.String:
		return `"x"`
	case *atom.Scalar == smd.Boolean:
		return "true"
	}
	return "1"
}

func (c *compiler) compileMap(t *Type, m *smd.Map, within string, custom bool) {
	t.granular = m.ElementRelationship != smd.Atomic
	if m.ElementType != (smd.TypeRef{}) {
		t.values = c.compile(m.ElementType, within)
	}
	t.fields = make(map[string]*Type, len(m.Fields))
	var declared []fieldDefault
	for _, field := range m.Fields {
		t.fields[field.Name] = c.compile(field.Type, within)
		if custom && field.Default == nil && !field.Type.Nullable && hasOneType(field.Type.Inlined) {
			t.neverNull = append(t.neverNull, field.Name)
		}
		// The defaults of built-in schemas are mostly Go's zero values, which the server does not fill in.
		if custom && field.Default != nil {
			if text, err := json.Marshal(field.Default); err == nil {
				declared = append(declared, always(field.Name, model.Value(text)))
			}
		}
	}
	if declared != nil {
		t.defaults = func() []fieldDefault { return declared }
	}
}

// tolerant returns ref with every struct open to unknown fields, which a newer server will send.
func tolerant(ref smd.TypeRef) smd.TypeRef {
	if list := ref.Inlined.List; list != nil {
		opened := *list
		opened.ElementType = tolerant(list.ElementType)
		ref.Inlined.List = &opened
	}
	if m := ref.Inlined.Map; m != nil {
		opened := &smd.Map{ElementType: tolerant(m.ElementType), ElementRelationship: m.ElementRelationship}
		if m.ElementType == (smd.TypeRef{}) {
			opened.ElementType = named(deducedName)
		}
		for _, field := range m.Fields {
			field.Type = tolerant(field.Type)
			opened.Fields = append(opened.Fields, field)
		}
		ref.Inlined.Map = opened
	}
	return ref
}

func tolerantTypes(types []smd.TypeDef) []smd.TypeDef {
	opened := make([]smd.TypeDef, len(types))
	for i, def := range types {
		opened[i] = smd.TypeDef{Name: def.Name, Atom: tolerant(smd.TypeRef{Inlined: def.Atom}).Inlined}
	}
	return opened
}

func named(name string) smd.TypeRef { return smd.TypeRef{NamedType: &name} }
