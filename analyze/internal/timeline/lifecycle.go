package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// enterIncarnation makes sure that the state describes the incarnation which the observation belongs to.
func (f *fold) enterIncarnation(o *model.Observation, creates bool) {
	ofAnother := creates || o.UID != "" && f.UID != "" && o.UID != f.UID
	if f.Existence == alive && ofAnother {
		f.removeUnseen(o)
	}
	if f.Existence != alive {
		f.beginIncarnation(o, creates)
	}
	f.UID = cmp.Or(o.UID, f.UID)
}

func (f *fold) beginIncarnation(o *model.Observation, creates bool) {
	next := incarnation{Existence: alive, FirstSign: o.Received, FromBirth: creates, Values: model.Observed, Owners: model.Observed}
	switch {
	case creates || f.Existence != gone:
	case o.UID == f.Past.UID || o.UID == "":
		next.Deleter = f.Past.DeletedBy // it was thought gone, but was only waiting for a finalizer
	default:
		f.rows.addGap(&Write{At: o.Received, Creates: true, Evidence: model.Inferred}).UID = o.UID
	}
	if !creates {
		next.Unseen = f.Unseen
	}
	f.incarnation = next
	// Where the create is not shown, it may have stated another intent.
	if creates && o.Request != model.Absent && f.Past != nil {
		f.Memory.All = slices.Clone(f.Past.Intents) //nolint:staticcheck // All alone does not say of what
	}
}

// removesObject reports whether a delete removes the object at once; body is the object as best known.
func removesObject(r *Request, body model.Value) bool {
	switch {
	case r.Removed:
		return true
	case r.Response != model.Absent && r.Kind == model.Request:
		return object.Field(body, "metadata", "deletionTimestamp") == model.Absent || isFinalized(body)
	case r.Object.IsNamespace(), r.Object.IsPod() && podOutlasts(r, body):
		return false
	}
	return !hasFinalizers(body)
}

func hasFinalizers(body model.Value) bool {
	return len(object.Field(body, "metadata", "finalizers")) > len("[]") || len(object.Field(body, "spec", "finalizers")) > len("[]")
}

// isFinalized reports whether nothing keeps a deleted object any longer, so that the server removes it.
func isFinalized(body model.Value) bool {
	if !strings.Contains(string(body), `"deletionTimestamp"`) {
		return false
	}
	metadata := object.Field(body, "metadata")
	deleted := object.Field(metadata, "deletionTimestamp") != model.Absent
	return deleted && object.Number(metadata, "deletionGracePeriodSeconds") == 0 && !hasFinalizers(body)
}

func (f *fold) takeDelete(r *Request) {
	f.enterIncarnation(r.Observation, false)
	switch {
	case r.Response != model.Absent && (f.known() || !removesObject(r, r.Response)):
		f.takeResponse(r)
	case removesObject(r, cmp.Or(r.Response, f.Doc.Body)) && !f.awaitsCollector(r):
		f.removeBy(r, nil)
	default:
		step := f.rows.addWrite(r)
		step.Outcome = f.markDeleted(r)
	}
	if f.Existence == alive {
		f.Deleter = cmp.Or(f.Deleter, r.By)
		f.endDefinition()
	}
}

// takeDeleteCollection handles the object's share in a deletecollection.
func (f *fold) takeDeleteCollection(o *model.Observation) {
	if o.DryRun || f.Existence != alive && o.Kind != model.Member || f.Existence == gone && f.Past.UID == o.UID {
		return
	}
	r := f.read(o)
	if o.Kind == model.Member {
		f.enterIncarnation(o, false)
		f.learnFromMember(o)
	} else {
		r.By.Evidence, r.By.WithDefinition = model.Inferred, o.OfDefinition
	}
	step := f.rows.addStep(r.By, model.StepSweep)
	step.Source, step.Verb = o.Source, o.Verb
	step.Deleted = removesObject(r, cmp.Or(o.Response, f.Doc.Body))
	if step.Deleted {
		f.endIncarnation(r.By)
	} else {
		f.Deleter = cmp.Or(f.Deleter, r.By)
		f.markDeleted(r)
	}
}

// takeAbsence handles a watch or a complete listing that shows the object to be gone.
func (f *fold) takeAbsence(o *model.Observation) {
	// The pages of a listing are read over a stretch of time, in which the object may have been made.
	age := o.Received.Sub(f.FirstSign)
	tooYoung := o.Kind == model.Listing && (f.LastSight.IsZero() && age < requestTimeout || f.FromBirth && age < clockSkew)
	if f.Existence == alive && !tooYoung && (o.UID == "" || f.UID == "" || o.UID == f.UID) {
		f.removeUnseen(o)
	}
}

// removeBy takes what the request itself changed: dropping another's finalizer lets the object go, and is still an override.
func (f *fold) removeBy(r *Request, deltas []object.Delta) {
	step := f.rows.addWrite(r)
	step.Outcome = model.OutcomeChanged
	step.Deleted = r.By.Deletes() && f.Deleter == nil
	if step.Deleted {
		f.endIncarnation(r.By)
		return
	}
	e := &Result{By: r.By, Request: r}
	for _, delta := range deltas {
		if delta.Path.Within(object.FinalizersPath) && r.By.Method != model.MethodDelete {
			e.Leaves = append(e.Leaves, f.classify(e, delta))
		}
	}
	f.observer.Wrote(View{f}, *e)
	f.endLingering(r.By.At, r.By.Evidence)
}

// endLingering charges the removal to whoever asked for it, and not to the controller that let the object go.
func (f *fold) endLingering(at time.Time, grade model.Evidence) {
	by := *cmp.Or(f.Deleter, &Write{Method: model.MethodDelete})
	by.At, by.Evidence = at, grade
	f.rows.addStep(&by, model.StepRemoval).Deleted = true
	f.endIncarnation(&by)
}

// removeUnseen ends an incarnation that later evidence shows to be over.
func (f *fold) removeUnseen(evidence *model.Observation) {
	if f.Deleter != nil {
		f.endLingering(evidence.Received, model.Inferred)
		return
	}
	deletes := slices.DeleteFunc(slices.Clone(f.Unseen), func(u *record.Unseen) bool { return !u.By.Deletes() })
	by, kind := suspect(deletes, evidence.Received), model.StepUnresolved
	if !slices.ContainsFunc(deletes, isCompleted) {
		kind = model.StepGap
	}
	by.At, by.Method = evidence.Received, model.MethodDelete
	notBefore := f.At
	step := f.rows.addStep(by, kind)
	step.NotBefore, step.Deleted = notBefore, true
	f.endIncarnation(by)
}

// endIncarnation removes every leaf. Deleting an object overrides nothing, so the observer sees no write.
func (f *fold) endIncarnation(by *Write) {
	grade := by.Evidence.Weakest(f.certainty())
	f.rows.emitRemovals(by, grade)
	f.closeIncarnation(by)
	f.Past = &PastIncarnation{
		UID: f.UID, Body: f.Doc.Body, Values: grade, Partial: f.Partial, Fields: f.Fields,
		DeletedBy: by, Deployers: f.deployers.List(), Intents: f.deployers.Outliving(by),
	}
	f.incarnation, f.Memory.All = incarnation{Existence: gone}, nil //nolint:staticcheck // All alone does not say of what
}
