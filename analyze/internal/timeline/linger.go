package timeline

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// markDeleted replays a delete that the object outlasts, and whose result the log does not show. Its step has been added.
func (f *fold) markDeleted(r *Request) model.Outcome {
	if !f.known() || f.stale() {
		f.remember(r, false)
		return model.OutcomeAccepted
	}
	marked := replay.MarkDeleted(f.job.Object, f.Doc.Body, r.Request, r.Time())
	if marked == f.Doc.Body {
		return model.OutcomeAccepted
	}
	by := *r.By
	by.Evidence = by.Evidence.Weakest(model.Replayed)
	e := &Result{By: &by, Request: r, After: marked, Owners: f.Owners}
	e.Deltas = f.kind().Diff(f.Doc.Body, marked)
	outcome := f.commit(e)
	f.Doc.Body, f.Version, f.SettledSeq, f.Values = marked, 0, f.Seq, f.Values.Weakest(model.Replayed)
	f.showStored(by.At)
	return outcome
}

// awaitsCollector reports whether a delete without a response has added a finalizer for the garbage collector.
// If the next write has no body, the log would never show that go, so the object is better taken as gone.
func (f *fold) awaitsCollector(r *Request) bool {
	if r.Removed || r.Response != model.Absent || !f.known() || f.stale() || replay.PropagationFinalizer(r.Request) == "" {
		return false
	}
	for next := range f.lookahead() {
		if mayStore(next) {
			return !creates(next) && next.Request != model.Absent
		}
	}
	return true
}

// learnFromMember takes an object as the answer to a deletecollection lists it, which is as it stood before.
func (f *fold) learnFromMember(o *model.Observation) {
	if o.Response != model.Absent && (!f.known() || f.stale()) {
		f.takeSnapshot(o, o.Received)
	}
}

// definitionCleanup is the finalizer under which the API server deletes a CRD's objects.
const definitionCleanup = `["customresourcecleanup.apiextensions.k8s.io"]`

// endDefinition lets a deleted CRD go unless it is heard of again. The API server itself
// takes its finalizer off, and audit policies leave that write out.
func (f *fold) endDefinition() {
	finalizers := object.Field(f.Doc.Body, "metadata", "finalizers")
	if !f.job.Object.IsCRD() || f.Existence != alive || finalizers != definitionCleanup {
		return
	}
	for next := range f.lookahead() {
		if creates(next) || next.UID != "" && next.UID != f.UID {
			break
		}
		if mayStore(next) {
			return
		}
	}
	f.endLingering(f.Deleter.At, model.Inferred)
}
