package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// takeUnanswered handles a write that succeeded, but whose result is not in the log.
func (f *fold) takeUnanswered(r *Request) {
	f.enterIncarnation(r.Observation, r.By.Creates)
	if r.Request == model.Absent || r.Subresource != "" && r.Subresource != "status" {
		f.takeUnseen(r)
		return
	}
	needsConversion := f.reading(r).needsConversion()
	if r.Replaces() {
		f.adoptSchema(object.Split(r.Request))
	}
	if r.Verb == model.VerbUpdate && !r.By.Creates {
		if !f.known() || f.stale() || needsConversion {
			f.takeBlindUpdate(r)
			return
		}
		f.learnFromUpdate(r)
	}
	if needsConversion {
		f.takeUnseen(r)
		return
	}
	request := f.reading(r)
	live := request.liveOrSkeleton()
	request.interpret()
	result, grade, err := f.replayer.predictBest(r, live)
	if err != nil {
		f.takeUnseen(r)
		return
	}
	result.Body = request.storedThrough(result.Body)
	if isFinalized(result.Body) {
		f.removeBy(r, f.kind().Diff(live.Body, result.Body))
		return
	}
	f.commitPrediction(r, live, result, grade)
}

// takeUnseen handles a write that succeeded, and whose effect cannot be worked out.
func (f *fold) takeUnseen(r *Request) {
	f.rows.addWrite(r).Outcome = model.OutcomeAccepted
	f.remember(r, false)
	f.observer.Wrote(View{f}, Result{By: r.By, Request: r})
}

// commitPrediction records a replayed write, and makes its result the state.
func (f *fold) commitPrediction(r *Request, live, result object.Document, grade model.Evidence) {
	f.Partial = f.Partial || f.Doc.Body == model.Absent && !r.By.Creates
	r.By.Evidence = grade.Weakest(f.certainty())
	e := &Result{By: r.By, Request: r, After: result.Body, Owners: r.By.Evidence.Weakest(model.Replayed).Weakest(f.Owners)}
	e.Deltas, e.Moves = f.changesTo(live.Body, result.Body), f.movesTo(result.Entries)
	for _, d := range e.Deltas {
		if isAllocatedAnew(f.kind(), d, result.Body) {
			f.field(d.Path).Doubtful = true
		}
	}
	step := f.rows.addWrite(r)
	step.Outcome = f.commit(e)
	if step.Outcome == model.OutcomeNoOp && r.By.Evidence == model.Inferred {
		step.Outcome = model.OutcomeAccepted
	}
	if f.Generation > 0 && slices.ContainsFunc(e.Deltas, func(d object.Delta) bool { return d.Path.Within(object.SpecPath) }) {
		f.Generation++
	}
	// A doubt is recorded on its write and its leaves. It does not taint all that follow.
	for _, delta := range r.Doubtful {
		f.field(delta.Path).Doubtful = true
	}
	f.Doc, f.Version, f.SettledSeq = result, r.ResourceVersion, f.Seq
	if grade != model.Observed {
		f.Values = f.Values.Weakest(model.Replayed)
	}
	f.noteReplayed(r.By)
	f.showStored(r.By.At)
}

// isAllocatedAnew recognises a value that the replay removes, and in whose place the server has chosen another.
func isAllocatedAnew(kind *object.Kind, d object.Delta, result model.Value) bool {
	return d.New == model.Absent && kind.Allocated(d.Path) && kind.Has(result, d.Path.Parent()) && !kind.Cleared(result, d.Path)
}

// learnFromUpdate corrects a replayed state from a conditional update, whose body is
// the object as its client had just read it, with the client's own changes.
func (f *fold) learnFromUpdate(r *Request) {
	if r.BasedOn == 0 || f.Values == model.Observed && f.Owners == model.Observed || f.overtook(r) {
		return
	}
	read := object.Split(r.Request)
	body := f.kind().Blend(f.Doc.Body, read.Body, f.reading(r).trustedLeaves(read))
	rev := f.compare(object.Document{Body: body, Entries: read.Entries}, r.Received, model.Replayed)
	f.attribute(rev, rev.Difference)
	f.Doc.Body = body
	if rev.showsOwners() {
		f.Doc.Entries, f.Owners, f.Replayed = read.Entries, model.Replayed, nil
	}
}

// trustedLeaves picks the leaves of an update's body that its client has only read, and so shows as they were stored.
func (g reading) trustedLeaves(read object.Document) func(model.Path) bool {
	kind, owned := g.kind(), map[model.Path]bool{}
	if g.r.Subresource == "" {
		for _, move := range object.OwnedFields(read.Entries...) {
			owned[move.Path] = true
		}
	}
	showsSpec := g.r.Subresource == "status" && object.Field(read.Body, "spec") != model.Absent
	return func(path model.Path) bool {
		switch {
		case g.Values == model.Observed:
			return false
		case showsSpec && path.Within(object.SpecPath), kind.Allocated(path) && kind.Has(read.Body, path):
			return true
		case path.Within(object.StatusPath):
			return false
		case owned[path]:
			return !kind.Has(g.Doc.Body, path) // it had an owner, and so was there before
		}
		lostItsOwner := len(owned) > 0 && len(g.Fields.At(path).Spans) > 0
		return lostItsOwner && !kind.Has(read.Body, path)
	}
}

// takeBlindUpdate handles an update whose starting point is unknown: its body shows the result, but not whose doing that is.
func (f *fold) takeBlindUpdate(r *Request) {
	f.takeUnseen(r)
	body := object.Split(r.Request).Body
	if f.known() {
		body = f.writer(r.By).Stored(f.Doc.Body, body)
	} else if r.Subresource != "" && r.BasedOn == 0 {
		return
	}
	rev := f.compare(object.Document{Body: body}, r.Time(), model.Replayed)
	rev.settleVersion(nil)
	f.commitBaseline(r.By, f.attribute(rev, rev.Difference), model.Replayed)
	f.Unseen = nil
	f.adopt(rev, r.Observation)
}
