package timeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// takeUnanswered handles a write that succeeded, but whose result is not in the log.
func (f *fold) takeUnanswered(r *Request) {
	f.enterIncarnation(r.Observation, r.By.Creates)
	if r.Request == model.Absent || r.Subresource != "" && r.Subresource != "status" {
		f.takeUnseen(r)
		return
	}
	if r.replaces() {
		f.adoptSchema(object.Split(r.Request))
	}
	if r.Verb == model.VerbUpdate && !r.By.Creates {
		if !f.known() || f.stale() {
			f.takeBlindUpdate(r)
			return
		}
		f.learnFromUpdate(r)
	}
	live := f.liveOrSkeleton(r)
	f.interpret(r)
	result, grade, err := f.predictBest(r, live)
	if err != nil {
		f.takeUnseen(r)
		return
	}
	if isFinalized(result.Body) {
		f.removeBy(r, f.kind().Diff(live.Body, result.Body))
		return
	}
	f.commitPrediction(r, live, result, grade)
}

func (f *fold) takeUnseen(r *Request) {
	f.addWrite(r).Outcome = model.OutcomeAccepted
	f.remember(r, false)
	f.observer.Wrote(View{f}, Result{By: r.By, Request: r})
}

// liveOrSkeleton returns what to replay on. For an object never seen whole, that is an empty one.
func (f *fold) liveOrSkeleton(r *Request) object.Document {
	if f.Doc.Body != model.Absent || r.By.Creates {
		return f.Doc
	}
	kind := f.kind()
	skeleton := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{}}`, kind.GVK.GroupVersion(), kind.GVK.Kind)
	return object.Document{Body: model.Value(skeleton), Entries: []object.Entry{replay.Untracked(kind)}}
}

func (f *fold) commitPrediction(r *Request, live, result object.Document, grade model.Evidence) {
	f.Partial = f.Partial || f.Doc.Body == model.Absent && !r.By.Creates
	r.By.Evidence = grade.Weakest(f.certainty())
	e := &Result{By: r.By, Request: r, After: result.Body, Owners: r.By.Evidence.Weakest(model.Replayed).Weakest(f.Owners)}
	e.Deltas, e.Moves = f.kind().Diff(live.Body, result.Body), f.moves(result.Entries)
	for _, d := range e.Deltas {
		if d.New == model.Absent && f.kind().Allocated(d.Path) && f.kind().Has(result.Body, d.Path.Parent()) && !f.kind().Cleared(result.Body, d.Path) {
			f.field(d.Path).Doubtful = true // the server has chosen another value
		}
	}
	step := f.addWrite(r)
	if step.Outcome = f.commit(e); step.Outcome == model.OutcomeNoOp && r.By.Evidence == model.Inferred {
		step.Outcome = model.OutcomeAccepted
	}
	if slices.ContainsFunc(e.Deltas, func(d object.Delta) bool { return d.Path.Within(object.SpecPath) }) && f.Generation > 0 {
		f.Generation++
	}
	// A doubt is recorded on its write and its leaves. It does not taint all that follow.
	for _, delta := range r.doubtful {
		f.field(delta.Path).Doubtful = true
	}
	f.Doc, f.Version, f.SettledSeq = result, r.ResourceVersion, f.Seq
	if grade != model.Observed {
		f.Values = f.Values.Weakest(model.Replayed)
	}
	f.noteReplayed(r.By)
	f.showStored(r.By.At)
}

func (f *fold) noteReplayed(by *Write) {
	if f.Owners = f.Owners.Weakest(model.Replayed); f.untracked() {
		f.Owners = model.Inferred
	}
	f.Replayed = append(slices.DeleteFunc(f.Replayed, func(w *Write) bool { return w.Actor == by.Actor && w.key() == by.key() }), by)
}

// predict replays a request whose method is settled.
func (f *fold) predict(r *Request, method model.Method, live object.Document) (object.Document, bool, error) {
	writer, partial := f.writer(r.By), !f.known() && !r.By.Creates
	decoded := func(body model.Value) model.Value {
		if partial { // what is missing is unknown, and must not be defaulted
			return object.FoldStringData(body)
		}
		return writer.Decoded(body)
	}
	var result object.Document
	var err error
	switch {
	case method == model.MethodApply:
		result, err = writer.Apply(live, r.Request, true)
		result.Body = decoded(result.Body)
	case method == model.MethodJSONPatch && partial:
		err = errors.New("a JSON patch addresses what is not known")
	default:
		next := r.Request
		if !r.replaces() {
			if next, err = writer.Patch(live, r.Request, method); err != nil {
				return result, false, err
			}
			next = decoded(next)
		}
		result.Body = object.Split(next).Body
		result.Entries, err = writer.Update(live, next)
	}
	if err != nil {
		return result, false, err
	}
	admitted, complete := writer.Admit(result.Body, r.Webhooks)
	result.Body = writer.Stored(live.Body, admitted)
	return result, complete, nil
}

// patchMethod is the likeliest method of a request, which is certain unless it is MethodPatch.
func (f *fold) patchMethod(r *Request) model.Method {
	if method := r.By.Method; r.replaces() || method != model.MethodPatch && method != model.MethodClientSideApply {
		return method
	}
	if f.kind().BuiltIn {
		return model.MethodStrategicPatch
	}
	return model.MethodMergePatch
}

// replayOwners works out who owns what after a write whose response shows values only.
func (f *fold) replayOwners(e *Result) {
	r := e.Request
	unchanged := len(e.Deltas) == 0 && (r.ResourceVersion == f.Version && !e.Blind || r.By.Method != model.MethodApply && !r.EditsOwners && len(r.Webhooks) == 0)
	if unchanged || r.Verb == model.VerbDelete { // a delete passes the field manager by
		return
	}
	entries, grade := f.predictOwners(e)
	e.Moves, e.Owners = f.moves(entries), grade.Weakest(f.Owners).Weakest(r.By.Evidence)
	f.Doc.Entries = entries
	f.noteReplayed(r.By)
}

func (f *fold) predictOwners(e *Result) ([]object.Entry, model.Evidence) {
	r := e.Request
	kind, grade := f.schema()
	writer := f.writer(r.By)
	// The field manager runs before admission and allocation, so the response is not quite what it saw.
	next := kind.Blend(f.Doc.Body, e.After, func(path model.Path) bool {
		return e.Changes(path) && (!kind.Allocated(path) && !kind.Cleared(e.After, path) || r.Sends(path) || !kind.Has(e.After, path) && kind.MayDrop(r.Request, path))
	})
	switch {
	case r.Request == model.Absent:
		grade = model.Inferred
	case r.By.Method == model.MethodApply:
		if result, err := writer.Apply(f.Doc, r.Request, true); err == nil {
			return result.Entries, grade
		}
		grade = model.Inferred
	case r.replaces():
		next = r.Request
	case len(r.Webhooks) > 0 || r.EditsOwners:
		if patched, err := writer.Patch(f.Doc, r.Request, f.patchMethod(r)); err == nil {
			next = writer.Decoded(patched)
		}
	}
	entries, err := writer.Update(f.Doc, next)
	if err != nil {
		return f.Doc.Entries, model.Inferred
	}
	return entries, grade
}

// learnFromUpdate corrects a replayed state from a conditional update, whose body is
// the object as its client had just read it, with the client's own changes.
func (f *fold) learnFromUpdate(r *Request) {
	if r.BasedOn == 0 || f.Values == model.Observed && f.Owners == model.Observed || f.overtook(r) {
		return
	}
	kind, read := f.kind(), object.Split(r.Request)
	owned := map[model.Path]bool{}
	if r.Subresource == "" {
		for _, move := range object.OwnedFields(read.Entries...) {
			owned[move.Path] = true
		}
	}
	showsSpec := r.Subresource == "status" && object.Field(read.Body, "spec") != model.Absent
	body := kind.Blend(f.Doc.Body, read.Body, func(path model.Path) bool {
		if f.Values == model.Observed {
			return false
		}
		return showsSpec && path.Within(object.SpecPath) || kind.Allocated(path) && kind.Has(read.Body, path) ||
			owned[path] && !path.Within(object.StatusPath) && !kind.Has(f.Doc.Body, path) ||
			len(owned) > 0 && !owned[path] && len(f.Fields.at(path).Spans) > 0 && !path.Within(object.StatusPath) && !kind.Has(read.Body, path)
	})
	rev := f.compare(object.Document{Body: body, Entries: read.Entries}, r.Received, model.Replayed)
	f.attribute(rev, rev.Difference)
	if f.Doc.Body = body; rev.showsOwners() {
		f.Doc.Entries, f.Owners, f.Replayed = read.Entries, model.Replayed, nil
	}
}

// overtook reports whether a write that completes later was already in flight, and so may have been stored first.
func (f *fold) overtook(r *Request) bool {
	for _, later := range f.events[f.next+1 : min(f.next+maxLookahead, len(f.events))] {
		if later.Kind == model.Request && later.Succeeded() && !later.DryRun && later.Received.Before(r.Received) {
			return true
		}
	}
	return false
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
	baseline := f.attribute(rev, rev.Difference)
	f.commit(&Result{By: &Write{Seq: r.By.Seq, At: r.By.At, Evidence: model.Replayed}, Difference: baseline, Owners: model.Replayed, baseline: true})
	f.Unseen = nil
	f.adopt(rev, r.Observation)
}
