package replay

import (
	"cmp"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// tracked is an unstructured object that keeps its managedFields as the field manager
// wants them. Converting them at every access would cost more than the merge itself.
type tracked struct {
	unstructured.Unstructured
	entries []metav1.ManagedFieldsEntry
}

func (t *tracked) GetManagedFields() []metav1.ManagedFieldsEntry        { return t.entries }
func (t *tracked) SetManagedFields(entries []metav1.ManagedFieldsEntry) { t.entries = entries }

func (t *tracked) DeepCopyObject() runtime.Object {
	return &tracked{Unstructured: *t.DeepCopy(), entries: slices.Clone(t.entries)}
}

func track(content map[string]any) *tracked {
	return &tracked{Unstructured: unstructured.Unstructured{Object: content}}
}

func decode(body model.Value) (*tracked, error) {
	content, ok := object.Unstructured(cmp.Or(body, "{}")).(map[string]any)
	if !ok {
		return nil, errors.New("the body is not an object")
	}
	obj := track(content)
	obj.entries = obj.Unstructured.GetManagedFields()
	obj.Unstructured.SetManagedFields(nil)
	return obj, nil
}

// decodeBoth decodes a stored object, which the field manager tells from a new one by its uid, and what is written over it.
func decodeBoth(live object.Document, body model.Value) (stored, written *tracked, err error) {
	stored, err = decode(live.Body)
	if err != nil {
		return nil, nil, err
	}
	if live.Body != model.Absent {
		stored.SetUID("stored")
	}
	stored.entries = serverEntries(live.Entries)
	written, err = decode(body)
	return stored, written, err
}

func serverEntries(entries []object.Entry) (converted []metav1.ManagedFieldsEntry) {
	for _, entry := range entries {
		var at *metav1.Time
		if parsed, err := time.Parse(time.RFC3339, entry.Time); err == nil {
			at = &metav1.Time{Time: parsed}
		}
		converted = append(converted, metav1.ManagedFieldsEntry{
			Manager: entry.Manager, Operation: metav1.ManagedFieldsOperationType(entry.Operation), Subresource: entry.Subresource,
			APIVersion: entry.APIVersion, Time: at, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(entry.Fields)),
		})
	}
	return converted
}

// entriesOf takes the field manager's entries back. Their new times, and with
// them their order, come from the wall clock, and are replaced.
func (w Writer) entriesOf(managed []metav1.ManagedFieldsEntry, before []object.Entry) (entries []object.Entry) {
	for _, m := range managed {
		entry := object.Entry{
			ManagerKey: model.ManagerKey{Manager: m.Manager, Operation: model.Operation(m.Operation), Subresource: m.Subresource},
			APIVersion: m.APIVersion, Fields: model.Value(m.FieldsV1.GetRawString()),
		}
		if !m.Time.IsZero() {
			entry.Time = m.Time.UTC().Format(time.RFC3339)
		}
		isSame := func(old object.Entry) bool { return old.ManagerKey == entry.ManagerKey && old.Time == entry.Time }
		if j := slices.IndexFunc(before, isSame); j >= 0 {
			entry.Guessed = before[j].Guessed
		} else if entry.Time != "" {
			entry.Time, entry.Guessed = w.At.UTC().Format(time.RFC3339), true
		}
		entries = append(entries, entry)
	}
	return inServerOrder(entries)
}

// inServerOrder matters because /scale can leave a holder with two entries, of which the server next reads the last.
func inServerOrder(entries []object.Entry) []object.Entry {
	slices.SortFunc(entries, func(a, b object.Entry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Manager, b.Manager),
			cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(len(a.Fields), len(b.Fields)))
	})
	return entries
}
