package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// attribute finds the causes of a difference that no write in hand accounts for: writes logged
// without bodies, gaps, or a wrong replay. At a first sight, it returns what was simply there already.
func (f *fold) attribute(rev *revision, unexplained Difference) (baseline Difference) {
	f.doubtUsernames()
	shares := inquiry{f.knowledge, rev}.divide(unexplained)
	settledSeq := f.SettledSeq
	for _, sh := range shares {
		switch {
		case rev.first && len(sh.candidates) == 0:
			baseline.Deltas = append(baseline.Deltas, sh.Deltas...)
			baseline.Moves = append(baseline.Moves, sh.Moves...)
			continue
		case rev.first && sh.doubtful:
			baseline.Deltas = append(baseline.Deltas, sh.Deltas...)
			sh.Deltas = nil
		}
		f.commitShare(rev, sh, settledSeq)
	}
	baseline.Sort()
	if !rev.first {
		f.deployers.Derive(rev.sight(func(h model.ManagerKey) bool {
			return slices.ContainsFunc(shares, func(sh *share) bool { return !sh.corrects && sh.holder == h }) ||
				slices.ContainsFunc(f.Unseen, func(u *record.Unseen) bool { return !u.Uncompleted && u.By.Is(h) })
		}))
	}
	return baseline
}

// commitShare records a share at its write's own step if it has one, and else at a new step.
func (f *fold) commitShare(rev *revision, sh *share, settledSeq int) {
	e := &Result{
		By: sh.by, After: rev.doc.Body, Difference: sh.Difference, Owners: model.Inferred,
		Blind: rev.first && !sh.by.Creates, corrects: sh.corrects,
	}
	singledOut := sh.by.AuditID != ""
	switch {
	case sh.corrects:
		e.Owners = rev.grade
		f.rows.addStep(sh.by, model.StepCorrection)
	case !slices.ContainsFunc(sh.candidates, isCompleted):
		f.rows.addGap(sh.by)
	case !singledOut || sh.by.Seq <= settledSeq:
		f.rows.addStep(sh.by, model.StepUnresolved).NotBefore = f.LastSight
	}
	if singledOut {
		sh.candidates[0].Spent = true
	}
	if rev.first {
		f.commit(e)
		return
	}
	changed := f.kind().Blend(f.Doc.Body, rev.doc.Body, sh.Changes)
	if !rev.showsOwners() && len(sh.Deltas) > 0 {
		entries := f.replayer.guessOwners(sh, changed)
		e.Moves = f.movesTo(entries)
		f.Doc.Entries, f.Owners = entries, f.Owners.Weakest(model.Replayed)
	}
	f.commit(e)
	f.Doc.Body = changed
}
