package record

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Request is a logged write, with what can be worked out from it.
type Request struct {
	*model.Observation
	By *Write
	// Sent is what was asked for, in the shape of the object; absent if the log does not say. SetSent sets it.
	Sent   model.Value
	inSent object.Cursor
	// Dropped lists what a JSON patch removes.
	Dropped []model.Path
	// Doubtful lists where the other kind of patch that the request may be would have left something else.
	Doubtful []object.Delta
	// Lost holds the leaves that it lost on its way through an API version without a place for them.
	Lost Difference
	// ByPolicy holds the leaves that nameless admission changed along with it.
	ByPolicy map[model.Path]bool
	// Attempted is what a write that was refused as invalid would have stored, if that can be worked out.
	Attempted model.Value
	// EditsOwners is set when the request carries managedFields of its own.
	EditsOwners bool
}

// SetSent notes what the request asks for.
func (r *Request) SetSent(kind *object.Kind, sent model.Value) {
	r.Sent, r.inSent = sent, kind.Cursor(sent)
}

// Sends reports whether the request has a value for the path.
func (r *Request) Sends(path model.Path) bool { return r.inSent.At(path) != model.Absent }

// SentAt returns the request's value for the path.
func (r *Request) SentAt(path model.Path) model.Value { return r.inSent.At(path) }

// Replaces reports whether the request sends the whole object.
func (r *Request) Replaces() bool { return r.Verb == model.VerbCreate || r.Verb == model.VerbUpdate }
