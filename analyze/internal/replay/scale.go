package replay

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var scaleKind = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}

// Scale returns the parent's managedFields after a write to /scale sets the field at path.
func (w Writer) Scale(live object.Document, path []string, replicas int64, apply bool) (_ []object.Entry, err error) {
	defer survive(&err)
	var field fieldpath.Path
	var members []string
	for _, name := range path {
		field, members = append(field, fieldpath.PathElement{FieldName: &name}), append(members, "f:"+name)
	}
	// The handler decodes every entry that it is given, and changes only those that hold the field.
	var involved, entries []object.Entry
	mappings := managedfields.ResourcePathMappings{w.Kind.GVK.GroupVersion().String(): field}
	for _, entry := range live.Entries {
		if object.Field(entry.Fields, members...) != model.Absent || object.Repeats(live.Entries) {
			involved, mappings[entry.APIVersion] = append(involved, entry), field
		} else {
			entries = append(entries, entry)
		}
	}
	handler := managedfields.NewScaleHandler(serverEntries(involved), w.Kind.GVK.GroupVersion(), mappings)
	held, err := handler.ToSubresource()
	if err != nil {
		return nil, err
	}
	old := newScale(object.Number(live.Body, path...), false)
	old.SetUID("stored")
	old.SetManagedFields(held)
	scaled, err := w.writeScale(old, newScale(replicas, apply), apply)
	if err != nil {
		return nil, err
	}
	held, err = handler.ToParent(scaled.GetManagedFields())
	if err != nil {
		return nil, err
	}
	return slices.Concat(entries, w.entriesOf(held, live.Entries)), nil
}

func (w Writer) writeScale(old, next *tracked, apply bool) (*tracked, error) {
	manager, err := w.fieldManager(scaleKind, func(string) typed.ParseableType { return typed.DeducedParseableType })
	if err != nil {
		return nil, err
	}
	var written runtime.Object
	if apply {
		written, err = manager.Apply(old, next, w.Manager, true)
	} else {
		written, err = manager.Update(old, next, w.Manager)
	}
	if err != nil {
		return nil, err
	}
	return written.(*tracked), nil
}

// newScale leaves a count of zero out, as the Go type does unless it is sent in an apply.
func newScale(replicas int64, explicit bool) *tracked {
	spec := map[string]any{}
	if replicas != 0 || explicit {
		spec["replicas"] = replicas
	}
	scale := track(map[string]any{"spec": spec})
	scale.SetGroupVersionKind(scaleKind)
	return scale
}
