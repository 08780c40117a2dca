package timeline

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// View reads the state of a fold.
type View struct{ f *fold }

// Object is what the fold is about.
func (v View) Object() model.Object { return v.f.job.Object }

// Kind is the object's schema.
func (v View) Kind() *object.Kind { return v.f.kind() }

// Document is the object as best known.
func (v View) Document() object.Document { return v.f.Doc }

// Field returns what is known of a leaf, which may be nothing.
func (v View) Field(path model.Path) Field { return v.f.Fields.At(path) }

// Paths yields the leaves of which something is known, in no order.
func (v View) Paths() iter.Seq[model.Path] { return maps.Keys(v.f.Fields) }

// OwnersAfter returns who holds a leaf once a difference is made.
func (v View) OwnersAfter(d Difference, path model.Path) []model.ManagerKey {
	return v.f.ownersAfter(d, path)
}

// Written is when a manager last changed any of its fields, as managedFields has it; zero if it does not say.
func (v View) Written(manager model.ManagerKey) time.Time { return entryTime(v.f.Doc.Entries, manager) }

// Shown returns a value as a row may show it: a Secret's as its ordinal.
func (v View) Shown(path model.Path, value model.Value) model.Value { return v.f.shown(path, value) }

// Deployers knows what the object's deployers want.
func (v View) Deployers() *intent.Deployers { return v.f.deployers }

// Seq is the position of the object's last step.
func (v View) Seq() int { return v.f.Seq }

// ResourceVersion is the last that was seen, or zero.
func (v View) ResourceVersion() uint64 { return v.f.Version }

// Now is the time of that step.
func (v View) Now() time.Time { return v.f.At }

// LastSight is when the evidence last showed the object whole.
func (v View) LastSight() time.Time { return v.f.LastSight }

// Alive reports whether the object is known to exist.
func (v View) Alive() bool { return v.f.Existence == alive }

// Deleter is the first delete of an object that lingers, or nil if the log has none.
func (v View) Deleter() *Write { return v.f.Deleter }

// Deletion is the write that deleted the object, or nil if it is not known to be gone.
func (v View) Deletion() *Write {
	if v.f.Existence != gone {
		return nil
	}
	return v.f.Past.DeletedBy
}

// Past is the incarnation before this one, or nil.
func (v View) Past() *PastIncarnation { return v.f.Past }

// Certainty grades the document's values as the starting point of a write.
func (v View) Certainty() model.Evidence { return v.f.certainty() }

// Grades says how the object's schema is known, and how its values were when they were last worked out.
func (v View) Grades() (schema, values model.Evidence) {
	_, schema = v.f.schema()
	return schema, v.f.Values
}

// Whole reports whether the document is the whole object.
func (v View) Whole() bool { return v.f.known() }

// Partial reports whether the document holds only what logged requests sent.
func (v View) Partial() bool { return v.f.Partial }

// OwnersUnknown reports whether there may be owners that the evidence has never shown.
func (v View) OwnersUnknown() bool { return v.f.untracked() }

// Stale reports whether some write has succeeded whose effect is not in the document.
func (v View) Stale() bool { return v.f.stale() }

// Unseen lists the writes whose effect is not in the document, if they had any.
func (v View) Unseen() []*record.Unseen { return v.f.Unseen }

// MayHaveChanged reports whether a write whose effect is unknown can have reached a field, or with no path any but the status.
func (v View) MayHaveChanged(path model.Path) bool {
	return slices.ContainsFunc(v.f.Unseen, func(u *record.Unseen) bool {
		return u.Outstanding() && (path == "" && u.By.Subresource == "scale" || v.f.reaches(u.By, path))
	})
}

// Out is where rows go, and emittedAt what they must be marked with.
func (v View) Out() (rows *model.History, emittedAt int) { return v.f.rows.out, v.f.rows.emittedAt }
