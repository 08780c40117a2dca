package replay

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Apply merges a manifest into the live object. Without force it fails on a conflict,
// with an error that k8s.io/apimachinery's IsConflict recognises.
func (w Writer) Apply(live object.Document, manifest model.Value, force bool) (object.Document, error) {
	excerpt, share := w.excerptOfApply(live, manifest)
	if excerpt == nil {
		return w.applyWhole(live, manifest, force)
	}
	before := w.cut(excerpt, live)
	i := slices.IndexFunc(before.Entries, w.isApplier)
	if i >= 0 && !excerpt.MayDrop {
		before.Entries[i].Fields = "{}" // which spares the search for what to prune
	}
	after, err := w.applyWhole(before.Document, share, force)
	if err != nil {
		return after, err
	}
	if !slices.ContainsFunc(after.Entries, w.isApplier) &&
		!reflect.DeepEqual(object.Unstructured(before.Body), object.Unstructured(after.Body)) {
		return w.applyWhole(live, manifest, force) // the new time went with the emptied entry
	}
	return object.Document{Body: excerpt.Paste(live.Body, after.Body), Entries: before.paste(after.Entries)}, nil
}

func (w Writer) applyWhole(live object.Document, manifest model.Value, force bool) (_ object.Document, err error) {
	defer survive(&err)
	stored, applied, err := decodeBoth(live, manifest)
	if err != nil {
		return object.Document{}, err
	}
	gvk := applied.GroupVersionKind()
	stored.SetGroupVersionKind(gvk)
	manager, err := w.fieldManager(gvk, w.Kind.MergeSchema)
	if err != nil {
		return object.Document{}, err
	}
	merged, err := manager.Apply(stored, applied, w.Manager, force)
	if err != nil {
		return object.Document{}, err
	}
	result := merged.(*tracked)
	text, err := json.Marshal(result.Object)
	if err != nil {
		return object.Document{}, err
	}
	body := object.WithField(model.Value(text), []string{"metadata", "uid"}, object.Field(live.Body, "metadata", "uid"))
	return object.Document{Body: body, Entries: w.entriesOf(result.entries, live.Entries)}, nil
}

// maxUpdaters is the number of Update entries past which the server merges the oldest.
const maxUpdaters = 10

// Update returns the managedFields after live is replaced by next, in any way but an apply.
// next is the object as decoded and defaulted, before admission; it may carry managedFields.
func (w Writer) Update(live object.Document, next model.Value) ([]object.Entry, error) {
	sendsEntries := w.Subresource == "" && strings.Contains(string(next), `"managedFields"`)
	if sendsEntries || len(live.Entries)+1 >= maxUpdaters || live.Body == model.Absent || !canCut(live.Entries) {
		return w.updateWhole(live, next)
	}
	excerpt := w.Kind.Differing(live.Body, next)
	if excerpt == nil {
		return live.Entries, nil
	}
	before := w.cut(excerpt, live)
	updated, err := w.updateWhole(before.Document, excerpt.Cut(next))
	if err != nil {
		return nil, err
	}
	return before.paste(updated), nil
}

func (w Writer) updateWhole(live object.Document, next model.Value) (_ []object.Entry, err error) {
	defer survive(&err)
	stored, replacement, err := decodeBoth(live, next)
	if err != nil {
		return nil, err
	}
	for _, o := range []*tracked{stored, replacement} {
		dropNulls(o.Object)
		// Only a delete sets these, and it passes the field manager by.
		o.SetDeletionTimestamp(nil)
		o.SetDeletionGracePeriodSeconds(nil)
	}
	if w.Kind.BuiltIn {
		w.keepEmptiedLists(stored.Object, replacement.Object)
	}
	if live.Body == model.Absent && w.Kind.BuiltIn {
		// A create is compared with the zero value of its Go type, in which structs already exist.
		stored, err = decode(w.throughGoType("{}"))
		if err != nil {
			return nil, err
		}
	}
	replacement.SetGroupVersionKind(w.Kind.GVK)
	manager, err := w.fieldManager(w.Kind.GVK, w.Kind.MergeSchema)
	if err != nil {
		return nil, err
	}
	updated, err := manager.Update(stored, replacement, w.Manager)
	if err != nil {
		return nil, err
	}
	return w.entriesOf(updated.(*tracked).entries, live.Entries), nil
}

// dropNulls evens out the servers that write an unset time as null and those that leave it out.
func dropNulls(object map[string]any) {
	for key, value := range object {
		switch value := value.(type) {
		case nil:
			delete(object, key)
		case map[string]any:
			dropNulls(value)
		case []any:
			for _, item := range value {
				if item, ok := item.(map[string]any); ok {
					dropNulls(item)
				}
			}
		}
	}
}

// keepEmptiedLists puts back the null of a list that its Go type never omits, such as a role's rules.
// To empty one is to change it, not to remove it, so its writer comes to own it.
func (w Writer) keepEmptiedLists(stored, next map[string]any, at ...string) {
	for key, value := range stored {
		switch value := value.(type) {
		case map[string]any:
			if inner, ok := next[key].(map[string]any); ok {
				w.keepEmptiedLists(value, inner, append(at, key)...)
			}
		case []any:
			if next[key] == nil && object.IsNull(object.Field(w.throughGoType("{}"), at...), key) {
				next[key] = nil
			}
		}
	}
}

// Stored returns what the server keeps of next: the part that the endpoint may write,
// with what the server had allocated carried over.
func (w Writer) Stored(live, next model.Value) model.Value {
	switch {
	case w.Subresource == "status":
		stored := object.WithMember(live, "status", object.Field(next, "status"))
		if annotations := []string{"metadata", "annotations"}; w.Kind.BuiltIn {
			stored = object.WithField(stored, annotations, object.Field(next, annotations...))
		}
		return stored
	case live == model.Absent && (!w.Kind.HasStatus || w.Kind.GVK.Kind == "Node"): // a node registers with its status
		return next
	case live == model.Absent:
		return object.WithMember(next, "status", object.Field(w.throughGoType("{}"), "status"))
	case w.Kind.HasStatus:
		next = object.WithMember(next, "status", object.Field(live, "status"))
	}
	liveAt, nextAt := w.Kind.Cursor(live), w.Kind.Cursor(next)
	next = w.Kind.Blend(next, live, func(path model.Path) bool {
		// A node port stays with the port's name. Under a new name the server picks another, which no request shows.
		name := path.Parent().Field("name")
		renamed := func() bool { return !object.Equal(liveAt.At(name), nextAt.At(name)) }
		return w.Kind.Allocated(path) && !w.Kind.Has(next, path) && w.Kind.Has(next, path.Parent()) &&
			(path.Key() != "nodePort" || !renamed())
	})
	same := func(name string) bool { return object.Field(live, "spec", name) == object.Field(next, "spec", name) }
	if w.Kind.GVK.Kind != "Service" || same("type") && same("sessionAffinity") {
		return next
	}
	return w.Kind.Blend(next, "{}", func(path model.Path) bool { return w.Kind.Cleared(next, path) })
}
