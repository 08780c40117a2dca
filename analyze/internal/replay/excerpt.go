package replay

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// elsewhere stands in for the entries that hold nothing of an excerpt, since the server treats an object without any as wiped.
const elsewhere = Unknown + " elsewhere"

// canCut is false where the server's next write will remake entries that it does not concern.
func canCut(entries []object.Entry) bool { return len(entries) > 0 && !object.Repeats(entries) }

func (w Writer) isApplier(e object.Entry) bool {
	return e.ManagerKey == model.ManagerKey{Manager: w.Manager, Operation: model.OperationApply, Subresource: w.Subresource}
}

var asksForEmpty = regexp.MustCompile(`":(\{\}|\[\]|null)`)

// excerptOfApply returns nil where the result can depend on all of the object.
func (w Writer) excerptOfApply(live object.Document, manifest model.Value) *object.Excerpt {
	own := object.Entry{APIVersion: w.Kind.GVK.GroupVersion().String()}
	converts := object.Text(manifest, "apiVersion") != own.APIVersion
	if i := slices.IndexFunc(live.Entries, w.isApplier); i >= 0 {
		converts, own = converts || live.Entries[i].APIVersion != own.APIVersion, live.Entries[i]
	}
	// For kubectl, the server reads and rewrites the manifest in this annotation.
	keepsAnnotation := w.Manager == model.ServerSideManager && cmp.Or(object.Field(live.Body, lastAppliedKey...), object.Field(manifest, lastAppliedKey...)) != model.Absent
	if converts || keepsAnnotation || !canCut(live.Entries) {
		return nil
	}
	excerpt := w.Kind.Unapplied(live.Body, manifest, own.Fields)
	if excerpt.MayDrop && asksForEmpty.MatchString(string(excerpt.Cut(manifest))) {
		return nil // whether pruning leaves an empty value depends on all around it
	}
	return excerpt
}

// cut returns an excerpt's share of an object and of its managedFields.
func (w Writer) cut(excerpt *object.Excerpt, live object.Document) object.Document {
	cut := object.Document{Body: excerpt.Cut(live.Body), Entries: []object.Entry{Untracked(w.Kind)}}
	cut.Entries[0].Manager = elsewhere
	for _, entry := range live.Entries {
		entry.Fields = excerpt.CutFields(entry.Fields)
		if entry.Fields == model.Absent && entry.Manager == w.Manager {
			entry.Fields = "{}" // for its time
		}
		if entry.Fields != model.Absent {
			cut.Entries = append(cut.Entries, entry)
		}
	}
	return cut
}

// paste returns the whole entries with what the server made of their share in an excerpt.
func paste(excerpt *object.Excerpt, whole, changed []object.Entry) []object.Entry {
	changed = slices.DeleteFunc(changed, func(e object.Entry) bool { return e.Manager == elsewhere })
	var entries []object.Entry
	for _, entry := range whole {
		all, share := entry.Fields, model.Absent
		if i := slices.IndexFunc(changed, func(e object.Entry) bool { return e.ManagerKey == entry.ManagerKey && e.APIVersion == entry.APIVersion }); i >= 0 {
			entry, share = changed[i], changed[i].Fields
			changed = slices.Delete(changed, i, i+1)
		}
		if entry.Fields = all; share != excerpt.CutFields(all) {
			entry.Fields = excerpt.PasteFields(all, share)
		}
		if len(entry.Fields) > len("{}") {
			entries = append(entries, entry)
		}
	}
	return inServerOrder(append(entries, changed...))
}
