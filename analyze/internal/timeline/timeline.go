// Package timeline folds one object's evidence into its history: who changed, owns and wants each field.
// It knows no kind of finding, and shows each write to an Observer that does.
//
// order.go sorts the evidence, and the fold takes it one observation at a time. Each write becomes a Result,
// from its response (observe.go), from its request (predict.go), or from a later sight of the object
// (attribute.go). commit.go records it. The fold only takes these steps, and leaves each question to a type of its own:
//
//	knowledge  what is known of the object, and its schema
//	queue      which events are yet to come
//	placer     where an event belongs that nothing orders
//	reading    what a request asks for, and what admission made of it
//	revision   how a sight of the object differs from the last
//	exchange   which part of a response is the request's own doing
//	inquiry    who made the rest
//	replayer   what a request without a response stored
//	recorder   the rows, and each field's author and owners
//
// What deployers want is left to package intent.
package timeline

import (
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Job is an analyze.Job.
type Job struct {
	Object       model.Object
	Observations []model.Observation
	// Schema gives what the object's CRD says of an API version at a time. It is nil without a CRD.
	Schema         func(version string, at time.Time) *object.Kind
	Resume         *model.Checkpoint
	TrackEphemeral bool
	intent.Context
}

// These bound the memory that a long history takes. Values are parts of bodies, so a row keeps its whole body alive.
const (
	rowsPerPiece      = 5_000
	bodyBytesPerPiece = 4 << 20
)

// Run derives the object's history and hands it to emit in pieces, which emit may keep.
func Run(job Job, observer Observer, emit func(*model.History) error) error {
	f, err := newFold(job, observer)
	if err != nil {
		return err
	}
	var cuts []int
	if job.Object.Name != "" {
		cuts = f.plannedCuts(f.Seq)
	}
	for ; ; f.advance() {
		if len(cuts) > 0 && cuts[0] == f.next {
			cuts = cuts[1:]
			if checkpoint, ok := f.checkpoint(); ok {
				f.rows.out.Checkpoints = append(f.rows.out.Checkpoints, checkpoint)
			}
		}
		if f.done() {
			f.finish()
			return emit(f.rows.out)
		}
		out := f.rows.out
		if len(out.Steps)+len(out.Changes)+len(out.Spans) >= rowsPerPiece || f.bodyBytes >= bodyBytesPerPiece {
			if err := emit(f.rows.out); err != nil {
				return err
			}
			f.rows.out, f.bodyBytes = &model.History{}, 0
		}
	}
}

// StateAt returns the object at a moment, or at the end of the evidence.
func StateAt(job Job, observer Observer, at time.Time) (model.ObjectState, error) {
	f, err := newFold(job, observer)
	if err != nil {
		return model.ObjectState{}, err
	}
	for !f.done() && (at.IsZero() || !f.events[f.next].at.After(at)) {
		f.advanceQuietly()
	}
	return f.objectState(), nil
}

// Compact returns the latest checkpoint whose Cut is before the time. Failing that it returns job.Resume, which may be nil.
func Compact(job Job, observer Observer, before time.Time) (_ *model.Checkpoint, deleted bool, _ error) {
	f, err := newFold(job, observer)
	if err != nil {
		return nil, false, err
	}
	cut := f.lastCutBefore(before)
	if cut == 0 {
		return job.Resume, f.Existence == gone, nil
	}
	for f.next < cut {
		f.advanceQuietly()
	}
	f.Unsettled = false // what later evidence might have shown is given up with the evidence
	checkpoint, ok := f.checkpoint()
	if !ok {
		return nil, false, nil
	}
	return &checkpoint, f.Existence == gone, nil
}
