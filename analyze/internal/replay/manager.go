// Package replay computes what a write did with the API server's own code:
// its field manager, structured-merge-diff and the three kinds of patch.
package replay

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Writer is a field manager writing one kind of object, or a subresource of it.
type Writer struct {
	Kind        *object.Kind
	Manager     string
	Subresource string
	At          time.Time
}

// Unknown is the manager that holds the fields whose owners the evidence does not show.
// The server allows no such name.
const Unknown = "\tunknown"

// UnknownPath is the field that an Untracked entry holds, since an empty entry would be dropped.
var UnknownPath = model.FieldPath(Unknown)

// Untracked stands in for managedFields that were never seen. It keeps the field
// manager from taking the object for one whose ownership was wiped.
func Untracked(kind *object.Kind) object.Entry {
	return object.Entry{
		ManagerKey: model.ManagerKey{Manager: Unknown, Operation: model.OperationUpdate},
		APIVersion: kind.GVK.GroupVersion().String(), Fields: `{"f:\tunknown":{}}`,
	}
}

func (w Writer) fieldManager(
	gvk schema.GroupVersionKind, merge func(version string) typed.ParseableType,
) (*managedfields.FieldManager, error) {
	var reset map[fieldpath.APIVersion]fieldpath.Filter
	if ignored := w.ignored(); ignored != nil {
		reset = fieldpath.NewExcludeFilterSetMap(map[fieldpath.APIVersion]*fieldpath.Set{
			fieldpath.APIVersion(gvk.GroupVersion().String()): ignored,
		})
	}
	offline := offlineScheme{merge}
	return managedfields.NewDefaultCRDFieldManager(offline, offline, offline, offline, gvk, gvk.GroupVersion(), w.Subresource, reset)
}

// ignored returns the fields that the writer's endpoint resets, and so never owns.
func (w Writer) ignored() *fieldpath.Set {
	switch {
	case w.Subresource == "status" && w.Kind.BuiltIn:
		return fieldpath.NewSet(fieldpath.MakePathOrDie("spec"))
	case w.Subresource == "status":
		return fieldpath.NewSet(fieldpath.MakePathOrDie("spec"), fieldpath.MakePathOrDie("metadata"))
	case w.Kind.HasStatus:
		return fieldpath.NewSet(fieldpath.MakePathOrDie("status"))
	}
	return nil
}

// offlineScheme stands in for the server's scheme. Conversion between versions is
// not available offline, so an object is read in another version just as it is.
type offlineScheme struct {
	merge func(version string) typed.ParseableType
}

func (s offlineScheme) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	content, ok := obj.(runtime.Unstructured)
	if !ok {
		return nil, fmt.Errorf("%T is not unstructured", obj)
	}
	return s.merge(obj.GetObjectKind().GroupVersionKind().Version).FromUnstructured(content.UnstructuredContent(), options...)
}

func (offlineScheme) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	content, ok := value.AsValue().Unstructured().(map[string]any)
	if !ok {
		return nil, errors.New("the merged value is not an object")
	}
	return track(content), nil
}

func (offlineScheme) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	obj, isUnstructured := in.(runtime.Unstructured)
	version, isVersion := target.(schema.GroupVersion)
	if !isUnstructured || !isVersion || obj.GetObjectKind().GroupVersionKind().GroupVersion() == version {
		return in, nil
	}
	converted := track(maps.Clone(obj.UnstructuredContent()))
	if source, ok := in.(*tracked); ok {
		converted.entries = source.entries
	}
	converted.SetAPIVersion(version.String())
	return converted, nil
}

func (offlineScheme) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (offlineScheme) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}

// Default does nothing: an apply's defaults are filled in after ownership is settled.
func (offlineScheme) Default(runtime.Object) {}

func (offlineScheme) New(schema.GroupVersionKind) (runtime.Object, error) {
	return track(map[string]any{}), nil
}

// survive turns a panic into an error. The merge code panics on some malformed objects,
// from which the API server recovers too.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the merge code gave up: %v", cause)
	}
}
