package timeline

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Observer draws conclusions from a fold. It changes nothing that it is shown.
type Observer interface {
	// Routine names the rule under which a change is noise, or is empty.
	Routine(v View, by *Write, c Change) string
	// Wrote and Refused come while the view still shows the object as it was before the write.
	Wrote(View, Result)
	Refused(View, Request)
	// Stored comes once the view shows a new revision.
	Stored(v View, at time.Time)
	// Finished comes at the end of the evidence, before the last Ended.
	Finished(View)
	// Ended closes an incarnation: by a deletion, or without one until more evidence arrives.
	Ended(v View, deletion *Write)
	// Join returns what a checkpoint encodes as JSON: the fold's state together with the observer's own.
	Join(*Saved) any
}

// Result is what one step did to the object. Its values are graded by By.Evidence, and its moves by Owners.
type Result struct {
	By *Write
	// Request is nil where the result was attributed afterwards.
	Request *Request
	// After is absent where the log does not show the result, or the write let a deleted object go.
	After model.Value
	Difference
	Owners model.Evidence
	// Blind is set when the values before the write are unknown.
	Blind bool
	// Leaves are the deltas that are recorded as changes.
	Leaves []Change
	// Asked is the intent that the write states, and AskedBefore the one that it replaces.
	Asked, AskedBefore *Intent
	Unmet              []Unmet

	// baseline is set when the object was merely seen for the first time, and corrects when a wrong
	// replay is undone. Nobody did either, so the observer sees neither.
	baseline, corrects bool
}

// Change is a delta with what is known of its cause.
type Change struct {
	object.Delta
	Op        model.Op
	Origin    model.Origin
	Webhook   string
	QuietedBy string
}

// Unmet is a leaf that was sent and is not stored, with the sent value as Old.
type Unmet struct {
	object.Delta
	// Webhook is to blame, if one is. Ignored is set when the server dropped the field by itself.
	Webhook *model.Webhook
	Ignored bool
}

// View reads the state of a fold.
type View struct{ f *fold }

// Object is what the fold is about.
func (v View) Object() model.Object { return v.f.job.Object }

// Kind is the object's schema.
func (v View) Kind() *object.Kind { return v.f.kind() }

// Document is the object as best known.
func (v View) Document() object.Document { return v.f.Doc }

// Certainty grades the document's values.
func (v View) Certainty() model.Evidence { return v.f.certainty() }

// Partial reports whether the document holds only what logged requests sent.
func (v View) Partial() bool { return v.f.Partial }

// Stale reports whether some write has succeeded whose effect is not in the document.
func (v View) Stale() bool { return v.f.stale() }

// Field returns what is known of a leaf, which may be nothing.
func (v View) Field(path model.Path) Field { return v.f.Fields.at(path) }

// Paths yields the leaves of which something is known, in no order.
func (v View) Paths() iter.Seq[model.Path] { return maps.Keys(v.f.Fields) }

// OwnersAfter returns who holds a leaf once a difference is made.
func (v View) OwnersAfter(d Difference, path model.Path) []model.ManagerKey {
	return v.f.ownersAfter(d.Moves, path)
}

// Past is the incarnation before this one, or nil.
func (v View) Past() *PastIncarnation { return v.f.Past }

// Field returns what was known of a leaf.
func (p *PastIncarnation) Field(path model.Path) Field { return p.Fields.at(path) }

// Intents returns what each applier wants, but for those that have since applied something that the log does not show.
func (v View) Intents() []*Intent {
	lapsed := func(i *Intent) bool {
		return v.f.handedOver(i) ||
			slices.ContainsFunc(v.f.Unseen, func(u *unseenWrite) bool { return !u.Uncompleted && !u.Overlaps && u.By.Manager == i.By.Manager })
	}
	if !slices.ContainsFunc(v.f.Intents, lapsed) {
		return v.f.Intents
	}
	return slices.DeleteFunc(slices.Clone(v.f.Intents), lapsed)
}

// Replaces reports whether one intent ends another, its own applier's or one whose place it takes.
func (v View) Replaces(next, old *Intent) bool {
	return old.replacedBy(next.By) || old.By.Manager == next.By.Manager && old.By.Subresource == next.By.Subresource || v.f.supersedes(next, old)
}

// Shown returns a value as a row may show it: a Secret's as its ordinal.
func (v View) Shown(path model.Path, value model.Value) model.Value { return v.f.shown(path, value) }

// Out is where rows go, and emittedAt what they must be marked with.
func (v View) Out() (rows *model.History, emittedAt int) { return v.f.out, v.f.emittedAt }
