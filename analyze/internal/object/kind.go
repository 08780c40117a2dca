package object

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/fieldtrail/fieldtrail/analyze/internal/apiserver"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Kind is the schema of one resource in one API version.
type Kind struct {
	*Type
	GVK schema.GroupVersionKind
	// BuiltIn kinds have a Go type, and take strategic merge patches.
	BuiltIn bool
	// Prunes is set when the server drops the fields that the schema does not declare.
	Prunes bool
	// HasStatus is set when .status is written through its own subresource.
	HasStatus bool
	// Replicas is the field that /scale writes, if that is known.
	Replicas []string

	merge    typed.ParseableType
	versions *versions
	// served says of each version of a CRD whether the server offers it. It is nil for any other kind.
	served map[string]bool
	// custom is nil unless the kind comes from a CRD.
	custom func() *apiserver.Custom
	// recent is nil unless the kind is Indexed.
	recent []*Cursor
}

// MergeSchema returns the schema for the API server's merge code: that of the
// version given if it is at hand, and else the kind's own.
func (k *Kind) MergeSchema(version string) typed.ParseableType {
	if k.BuiltIn && version != k.GVK.Version {
		resource, _ := meta.UnsafeGuessKindToResource(k.GVK)
		resource.Version = version
		if BuiltIn(resource) != nil {
			return BuiltIn(resource).merge
		}
	}
	return k.merge
}

// Validate returns what the server has against live becoming next. Without live, next is created.
func (k *Kind) Validate(live, next model.Value) field.ErrorList {
	var custom *apiserver.Custom
	if k.custom != nil {
		custom = k.custom()
	}
	return apiserver.Validate(k.GVK, custom, live, next)
}

// builtIns takes a tenth of a second to load, which most commands never need to spend.
var builtIns = sync.OnceValue(func() *catalog {
	c := &catalog{kinds: map[schema.GroupVersionResource]func() *Kind{}}
	converter := applyconfigurations.NewTypeConverter(scheme.Scheme)
	for gvk := range scheme.Scheme.AllKnownTypes() {
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(gvk)
		value, err := converter.ObjectToTyped(empty)
		if err != nil {
			continue // lists, options and other kinds that are never stored
		}
		if c.strict == nil {
			c.strict = value.Schema()
			c.tolerant = &smd.Schema{Types: tolerantTypes(c.strict.Types)}
		}
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		c.kinds[resource] = sync.OnceValue(func() *Kind { return c.compile(gvk, value.TypeRef()) })
	}
	return c
})

type catalog struct {
	strict, tolerant *smd.Schema
	kinds            map[schema.GroupVersionResource]func() *Kind
}

func (c *catalog) compile(gvk schema.GroupVersionKind, ref smd.TypeRef) *Kind {
	root := compileRoot(c.strict, ref)
	learnDefaults(gvk, root)
	kind := &Kind{
		Type: root, GVK: gvk, merge: typed.ParseableType{Schema: c.tolerant, TypeRef: ref},
		BuiltIn: true, HasStatus: root.fields["status"] != nil,
	}
	if root.field("spec").fields["replicas"] != nil {
		kind.Replicas = []string{"spec", "replicas"}
	}
	return kind
}

// BuiltIn returns the schema of one of Kubernetes's own resources, or nil.
func BuiltIn(resource schema.GroupVersionResource) *Kind {
	if kind, ok := builtIns().kinds[resource]; ok {
		return kind()
	}
	return nil
}

// customKind completes a custom resource's root with the fields that every object has.
func customKind(gvk schema.GroupVersionKind, root *smd.Map) *Kind {
	whole := &smd.Map{ElementType: root.ElementType, Fields: []smd.StructField{{Name: "metadata", Type: named(objectMetaName)}}}
	for _, declared := range root.Fields {
		if declared.Name != "metadata" {
			whole.Fields = append(whole.Fields, declared)
		}
	}
	ref, catalog := smd.TypeRef{Inlined: smd.Atom{Map: whole}}, builtIns()
	return &Kind{
		Type: compileRoot(catalog.strict, ref), GVK: gvk,
		merge: typed.ParseableType{Schema: catalog.tolerant, TypeRef: tolerant(ref)},
	}
}
