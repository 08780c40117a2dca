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

// excerptOfApply also returns the excerpt's share of the manifest. It is nil where the result can depend on all of the object.
func (w Writer) excerptOfApply(live object.Document, manifest model.Value) (*object.Excerpt, model.Value) {
	own := object.Entry{APIVersion: w.Kind.GVK.GroupVersion().String()}
	converts := object.Text(manifest, "apiVersion") != own.APIVersion
	if i := slices.IndexFunc(live.Entries, w.isApplier); i >= 0 {
		converts, own = converts || live.Entries[i].APIVersion != own.APIVersion, live.Entries[i]
	}
	// For kubectl, the server reads and rewrites the manifest in this annotation.
	annotation := cmp.Or(object.Field(live.Body, lastAppliedKey...), object.Field(manifest, lastAppliedKey...))
	keepsAnnotation := w.Manager == model.ServerSideManager && annotation != model.Absent
	if converts || keepsAnnotation || !canCut(live.Entries) {
		return nil, model.Absent
	}
	excerpt := w.Kind.Unapplied(live.Body, manifest, own.Fields)
	share := excerpt.Cut(manifest)
	if excerpt.MayDrop && asksForEmpty.MatchString(string(share)) {
		return nil, model.Absent // whether pruning leaves an empty value depends on all around it
	}
	return excerpt, share
}

// cutting is an excerpt's share of an object and of its managedFields.
type cutting struct {
	object.Document
	excerpt *object.Excerpt
	// shares has the fields of each of the whole entries that belong to the excerpt.
	whole  []object.Entry
	shares []model.Value
}

func (w Writer) cut(excerpt *object.Excerpt, live object.Document) cutting {
	c := cutting{excerpt: excerpt, whole: live.Entries, shares: make([]model.Value, len(live.Entries))}
	c.Body, c.Entries = excerpt.Cut(live.Body), append(make([]object.Entry, 0, 1+len(live.Entries)), Untracked(w.Kind))
	c.Entries[0].Manager = elsewhere
	for i, entry := range live.Entries {
		c.shares[i] = excerpt.CutFields(entry.Fields)
		entry.Fields = c.shares[i]
		if entry.Fields == model.Absent && entry.Manager == w.Manager {
			entry.Fields = "{}" // for its time
		}
		if entry.Fields != model.Absent {
			c.Entries = append(c.Entries, entry)
		}
	}
	return c
}

// paste returns the whole entries with what the server made of their shares.
func (c cutting) paste(changed []object.Entry) []object.Entry {
	changed = slices.DeleteFunc(changed, func(e object.Entry) bool { return e.Manager == elsewhere })
	entries := make([]object.Entry, 0, len(c.whole)+1)
	for at, entry := range c.whole {
		all, share := entry.Fields, model.Absent
		isSame := func(e object.Entry) bool { return e.ManagerKey == entry.ManagerKey && e.APIVersion == entry.APIVersion }
		if i := slices.IndexFunc(changed, isSame); i >= 0 {
			entry, share = changed[i], changed[i].Fields
			changed = slices.Delete(changed, i, i+1)
		}
		entry.Fields = all
		if share != c.shares[at] {
			entry.Fields = c.excerpt.PasteFields(all, share)
		}
		if len(entry.Fields) > len("{}") {
			entries = append(entries, entry)
		}
	}
	return inServerOrder(append(entries, changed...))
}
