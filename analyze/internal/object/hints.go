package object

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// Hints are what managedFields has revealed of a schema that is not at hand.
type Hints struct {
	Fields map[string]*Hints `json:"fields,omitempty"`
	// Items is set on a list whose items are owned one by one; without Keys it is a set.
	Items *Hints   `json:"items,omitempty"`
	Keys  []string `json:"keys,omitempty"`
	// Whole is set on a map that was owned as one although it had entries.
	Whole bool `json:"whole,omitempty"`
	// Status is set on the root once the status subresource has been seen in use.
	Status bool `json:"status,omitempty"`
}

// Learn takes in a document's managedFields, and reports whether they revealed anything new.
func (h *Hints) Learn(doc Document) bool {
	learnt := false
	for _, entry := range doc.Entries {
		if entry.Subresource == "status" && !h.Status {
			h.Status, learnt = true, true
		}
		if entry.APIVersion == doc.APIVersion() {
			learnt = h.learn(parse(entry.Fields), parse(doc.Body)) || learnt
		}
	}
	return learnt
}

func (h *Hints) learn(owned, value gjson.Result) (learnt bool) {
	if owned.Raw == "{}" && value.IsObject() && value.Raw != "{}" && !h.Whole && h.Fields == nil {
		h.Whole = true
		return true
	}
	owned.ForEach(func(member, beneath gjson.Result) bool {
		switch kind, text, _ := strings.Cut(member.Str, ":"); kind {
		case "f":
			learnt = h.learnField(text, beneath, value.Get(gjson.Escape(text))) || learnt
		case "k", "v":
			learnt = h.learnItem(gjson.Parse(text), beneath, value) || learnt
		}
		return true
	})
	return learnt
}

func (h *Hints) learnField(name string, owned, value gjson.Result) bool {
	learnt := h.Whole
	h.Whole = false
	if h.Fields == nil {
		h.Fields = map[string]*Hints{}
	}
	if !value.IsObject() && !value.IsArray() {
		return learnt
	}
	if h.Fields[name] == nil {
		h.Fields[name] = &Hints{}
	}
	return h.Fields[name].learn(owned, value) || learnt
}

func (h *Hints) learnItem(key, owned, list gjson.Result) (learnt bool) {
	if h.Items == nil {
		h.Items, learnt = &Hints{}, true
	}
	if !key.IsObject() {
		return learnt
	}
	keys := key.Map()
	for name := range keys {
		if !slices.Contains(h.Keys, name) {
			h.Keys, learnt = append(h.Keys, name), true
			slices.Sort(h.Keys)
		}
	}
	for _, item := range list.Array() {
		if !slices.ContainsFunc(h.Keys, func(name string) bool { return item.Get(gjson.Escape(name)).String() != keys[name].String() }) {
			return h.Items.learn(owned, item) || learnt
		}
	}
	return learnt
}

// unhinted is shared by the many objects whose bodies are never seen.
var unhinted = sync.OnceValue(func() *Kind { return customKind(schema.GroupVersionKind{}, new(Hints).asMap()) })

// Kind returns the schema that the hints amount to.
func (h *Hints) Kind(gvk schema.GroupVersionKind) *Kind {
	kind := *unhinted()
	if h.Whole || len(h.Fields) > 0 {
		kind = *customKind(gvk, h.asMap())
	}
	kind.GVK, kind.HasStatus = gvk, h.Status
	return &kind
}

func (h *Hints) asMap() *smd.Map {
	m := &smd.Map{ElementType: named(deducedName)}
	if h.Whole {
		m.ElementRelationship = smd.Atomic
	}
	for _, name := range slices.Sorted(maps.Keys(h.Fields)) {
		m.Fields = append(m.Fields, smd.StructField{Name: name, Type: h.Fields[name].ref()})
	}
	return m
}

// ref stays open to a scalar, list or map, since a hint says nothing of later values.
func (h *Hints) ref() smd.TypeRef {
	list := &smd.List{ElementType: named(deducedName), ElementRelationship: smd.Atomic}
	if h.Items != nil {
		list = &smd.List{ElementType: h.Items.ref(), ElementRelationship: smd.Associative, Keys: h.Keys}
	}
	return smd.TypeRef{Inlined: smd.Atom{Scalar: new(smd.Untyped), List: list, Map: h.asMap()}}
}
