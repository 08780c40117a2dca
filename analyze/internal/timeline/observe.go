package timeline

import (
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

func (f *fold) takeSnapshot(o *model.Observation, at time.Time) {
	f.enterIncarnation(o, false)
	grade := model.Observed
	if o.Reviewed { // it was about to be stored, and nothing has read it back
		grade = model.Replayed
	}
	rev := f.compare(object.Split(o.Response), o.Received, grade)
	rev.settleVersion(nil)
	agreed := rev.replayAgreed(rev.Difference)
	baseline := f.attribute(rev, rev.Difference)
	by := &Write{At: at, Evidence: grade}
	step := f.rows.addStep(by, model.StepSnapshot)
	step.ResourceVersion, step.Source, step.HasResponse, step.ReplayAgreed = o.ResourceVersion, o.Source, true, agreed
	f.commitBaseline(by, baseline, grade)
	f.adopt(rev, o)
}

// commitBaseline records what was simply there when the object was first seen.
func (f *fold) commitBaseline(at *Write, baseline Difference, grade model.Evidence) {
	by := &Write{Seq: at.Seq, At: at.At, Evidence: grade}
	f.commit(&Result{By: by, Difference: baseline, Owners: grade, baseline: true})
}

// adopt makes a revision the state from which the next write starts.
func (f *fold) adopt(rev *revision, o *model.Observation) {
	if f.Values != model.Observed {
		for _, field := range f.Fields {
			field.Doubtful = false
		}
	}
	f.Doc.Body, f.Values, f.Partial = rev.doc.Body, rev.grade, false
	switch {
	case rev.showsOwners():
		f.Doc.Entries, f.Owners, f.Replayed = rev.doc.Entries, rev.grade, nil
	case rev.first && len(f.Doc.Entries) == 0:
		f.Doc.Entries, f.Owners = []object.Entry{replay.Untracked(f.kind())}, model.Inferred
	}
	f.Version, f.Generation = o.ResourceVersion, object.Number(rev.doc.Body, "metadata", "generation")
	f.LastSight, f.SettledSeq, f.SeenIn = rev.at, f.Seq, ""
	if rev.version != f.APIVersion {
		f.SeenIn = rev.version
	}
	if rev.first {
		f.deployers.Derive(rev.sight(func(model.ManagerKey) bool { return true }))
	}
	f.forgetUnseen(rev.at)
	f.showStored(rev.at)
}

// takeResponse handles a write whose result is in the log.
func (f *fold) takeResponse(r *Request) {
	doc := object.Split(r.Response)
	r.By.Creates = r.By.Creates || f.reading(r).createsByApply(doc)
	f.enterIncarnation(r.Observation, r.By.Creates)
	rev := f.compare(doc, r.Time(), model.Observed)
	rev.first = rev.first && !r.By.Creates
	x := rev.answering(r)
	x.identify()
	if rev.first {
		f.takeFirstWrite(x)
		return
	}
	rev.settleVersion(r)
	if x.blendsWithUnseen() {
		f.takeUnseen(r)
		f.attribute(rev, rev.Difference)
		f.adopt(rev, r.Observation)
		return
	}
	own, foreign := x.split()
	var agreed *bool
	if rev.showsOwners() || f.Values != model.Observed {
		agreed = rev.replayAgreed(foreign)
	}
	missed := x.missedWrite()
	r.By.Evidence = x.grade(foreign)
	switch {
	case !foreign.Empty():
		f.attribute(rev, foreign)
	case missed:
		f.rows.addGap(&Write{At: r.Received, Evidence: model.Inferred})
	}
	if r.By.Method == model.MethodDelete && removesObject(r, rev.doc.Body) || isFinalized(rev.doc.Body) {
		f.removeBy(r, own.Deltas)
		return
	}
	x.deduceForce(own)
	e := &Result{By: r.By, Request: r, After: rev.doc.Body, Difference: own, Owners: f.ownersCertainty()}
	if missed {
		e.Owners = e.Owners.Weakest(r.By.Evidence)
	}
	if !rev.showsOwners() {
		f.replayer.replayOwners(e)
	}
	step := f.rows.addWrite(r)
	step.ReplayAgreed, step.Outcome = agreed, f.commit(e)
	f.adopt(rev, r.Observation)
}

// takeFirstWrite handles a write to an object whose earlier state is unknown.
func (f *fold) takeFirstWrite(x exchange) {
	r, rev := x.r, x.rev
	written, baseline := x.splitFirstSight(f.attribute(rev, rev.Difference))
	f.rows.addWrite(r).Outcome = model.OutcomeAccepted
	f.commitBaseline(r.By, baseline, rev.grade)
	f.adopt(rev, r.Observation)
	r.By.Evidence = model.Inferred
	e := &Result{By: r.By, Request: r, After: rev.doc.Body, Difference: written, Owners: model.Inferred, Blind: true}
	if !rev.showsOwners() {
		f.Doc.Body = f.kind().Blend(rev.doc.Body, "{}", e.Changes) // as it was, for all that is known
		f.replayer.replayOwners(e)
		f.Doc.Body = rev.doc.Body
	}
	f.commit(e)
}
