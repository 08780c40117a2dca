package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// revision is the object as some evidence shows it, set against what was known before.
type revision struct {
	doc   object.Document
	at    time.Time
	grade model.Evidence
	// deltas and moves lead there. There are no moves where managedFields is not shown.
	Difference
	// first is set when there was nothing to compare with.
	first bool
	// converted is set when the object was last seen in another API version.
	converted bool
	// gainers are the holders that have gained a leaf.
	gainers []model.ManagerKey
}

// Difference is what changed of the values and of their owners, each sorted by path.
type Difference struct {
	Deltas []object.Delta
	Moves  []object.OwnershipChange
}

func (d Difference) empty() bool { return len(d.Deltas) == 0 && len(d.Moves) == 0 }

// sort restores the order by path, on which lookups rely.
func (d Difference) sort() {
	slices.SortStableFunc(d.Deltas, func(a, b object.Delta) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortStableFunc(d.Moves, func(a, b object.OwnershipChange) int { return cmp.Compare(a.Path, b.Path) })
}

func (d Difference) search(path model.Path) (at int, found bool) {
	return slices.BinarySearchFunc(d.Deltas, path, func(delta object.Delta, path model.Path) int { return cmp.Compare(delta.Path, path) })
}

// Changes reports whether a value differs at the path.
func (d Difference) Changes(path model.Path) bool {
	_, found := d.search(path)
	return found
}

// changesWithin reports whether one differs at the path or beneath it.
func (d Difference) changesWithin(path model.Path) bool {
	firstBeneath, _ := d.search(path.Item(""))
	return d.Changes(path) || firstBeneath < len(d.Deltas) && d.Deltas[firstBeneath].Path.Within(path)
}

func (rev *revision) showsOwners() bool { return len(rev.doc.Entries) > 0 }

func (f *fold) compare(doc object.Document, at time.Time, grade model.Evidence) *revision {
	before := f.Doc.APIVersion()
	f.adoptSchema(doc)
	rev := &revision{doc: doc, at: at, grade: grade, first: !f.known()}
	rev.Deltas = f.kind().Diff(f.Doc.Body, doc.Body)
	if rev.showsOwners() {
		rev.Moves = f.moves(doc.Entries)
	}
	for _, move := range rev.Moves {
		if move.Gained && !slices.Contains(rev.gainers, move.ManagerKey) {
			rev.gainers = append(rev.gainers, move.ManagerKey)
		}
	}
	rev.converted = !rev.first && before != doc.APIVersion()
	return rev
}

// discountConversion drops the leaves that only one of two API versions has, unless sent or managedFields shows a write to them.
func (f *fold) discountConversion(rev *revision, sent model.Value) {
	if !rev.converted {
		return
	}
	rev.Deltas = slices.DeleteFunc(rev.Deltas, func(d object.Delta) bool {
		// Some versions keep in annotations what they have no field for.
		versioned := !d.Path.Within(object.MetadataPath) || d.Path.Within(object.AnnotationsPath)
		written := len(movesAt(rev.Moves, d.Path)) > 0 || !rev.showsOwners() && f.kind().Has(sent, d.Path)
		return versioned && (d.Old == model.Absent || d.New == model.Absent) && !written
	})
}

// moves returns the changes of ownership that lead to the entries, sorted by path.
func (f *fold) moves(entries []object.Entry) []object.OwnershipChange {
	moves := slices.DeleteFunc(object.OwnershipChanges(f.Doc.Entries, entries), func(m object.OwnershipChange) bool {
		return m.Manager == replay.Unknown || m.Path == replay.UnknownPath
	})
	if f.job.Object.IsSecret() {
		for i, move := range moves {
			if move.Path.Within(object.StringDataPath) {
				moves[i].Path = move.Path.Rebase(object.StringDataPath, object.DataPath)
			}
		}
		Difference{Moves: moves}.sort()
	}
	return moves
}

// MovesAt returns the changes of ownership of one leaf.
func (d Difference) MovesAt(path model.Path) []object.OwnershipChange { return movesAt(d.Moves, path) }

func movesAt(moves []object.OwnershipChange, path model.Path) []object.OwnershipChange {
	start, _ := slices.BinarySearchFunc(moves, path, func(m object.OwnershipChange, path model.Path) int { return cmp.Compare(m.Path, path) })
	end := start
	for end < len(moves) && moves[end].Path == path {
		end++
	}
	return moves[start:end]
}

// ownersAfter returns who holds the leaf once the moves are made.
func (f *fold) ownersAfter(moves []object.OwnershipChange, path model.Path) []model.ManagerKey {
	var holders []model.ManagerKey
	moves = movesAt(moves, path)
	for _, open := range f.Fields.at(path).Spans {
		if !slices.ContainsFunc(moves, func(m object.OwnershipChange) bool { return m.ManagerKey == open.ManagerKey }) {
			holders = append(holders, open.ManagerKey)
		}
	}
	for _, move := range moves {
		if move.Gained {
			holders = append(holders, move.ManagerKey)
		}
	}
	return holders
}

func (f *fold) takeSnapshot(o *model.Observation, at time.Time) {
	f.enterIncarnation(o, false)
	grade := model.Observed
	if o.Reviewed { // it was about to be stored, and nothing has read it back
		grade = model.Replayed
	}
	rev := f.compare(object.Split(o.Response), o.Received, grade)
	f.discountConversion(rev, model.Absent)
	agreed := f.replayAgreed(rev.Difference)
	baseline := f.attribute(rev, rev.Difference)
	by := &Write{At: at, Evidence: grade}
	step := f.addStep(by, model.StepSnapshot)
	step.ResourceVersion, step.Source, step.HasResponse, step.ReplayAgreed = o.ResourceVersion, o.Source, true, agreed
	f.commit(&Result{By: by, Difference: baseline, Owners: grade, baseline: true})
	f.adopt(rev, o)
}

// replayAgreed judges the replay since the last sight by what is left for others to explain.
func (f *fold) replayAgreed(unexplained Difference) *bool {
	if len(f.Replayed) == 0 || !f.known() || f.stale() || f.untracked() {
		return nil
	}
	return new(len(unexplained.Moves) == 0 && !slices.ContainsFunc(unexplained.Deltas, func(d object.Delta) bool {
		return !d.EmptyMap && !f.kind().Allocated(d.Path)
	}))
}

// adopt makes a revision the state from which the next write starts.
func (f *fold) adopt(rev *revision, o *model.Observation) {
	if f.Values != model.Observed {
		for _, field := range f.Fields {
			field.Doubtful = false
		}
	}
	f.Doc.Body, f.Values, f.Partial = rev.doc.Body, rev.grade, false
	if rev.showsOwners() {
		f.Doc.Entries, f.Owners, f.Replayed = rev.doc.Entries, rev.grade, nil
	} else if rev.first && len(f.Doc.Entries) == 0 {
		f.Doc.Entries, f.Owners = []object.Entry{replay.Untracked(f.kind())}, model.Inferred
	}
	f.Version, f.Generation = o.ResourceVersion, object.Number(rev.doc.Body, "metadata", "generation")
	f.LastSight, f.SettledSeq = rev.at, f.Seq
	if rev.first {
		f.deriveIntents(rev, func(model.ManagerKey) bool { return true })
	}
	f.forgetUnseen(rev.at)
	f.showStored(rev.at)
}

func (f *fold) takeResponse(r *Request) {
	doc := object.Split(r.Response)
	r.By.Creates = r.By.Creates || f.createsByApply(r, doc)
	f.enterIncarnation(r.Observation, r.By.Creates)
	rev := f.compare(doc, r.Time(), model.Observed)
	rev.first = rev.first && !r.By.Creates
	f.identify(r, rev)
	if rev.first {
		f.takeFirstWrite(r, rev)
		return
	}
	if r.replaces() || r.By.Applies() {
		f.discountConversion(rev, model.Absent) // sending the whole object in another version writes nothing by itself
	} else {
		f.discountConversion(rev, r.Sent)
	}
	if f.blendsWithUnseen(r, rev) {
		f.takeUnseen(r)
		f.attribute(rev, rev.Difference)
		f.adopt(rev, r.Observation)
		return
	}
	own, foreign := f.split(r, rev)
	var agreed *bool
	if rev.showsOwners() || f.Values != model.Observed {
		agreed = f.replayAgreed(foreign)
	}
	missed := f.missedWrite(r, rev)
	if r.By.Evidence = f.certainty(); missed && !f.othersWrote(r, rev) && !slices.ContainsFunc(foreign.Deltas, func(d object.Delta) bool { return !f.reaches(r.By, d.Path) }) {
		r.By.Evidence = model.Inferred // the missed write may have made some of what looks like this one's
	}
	if !foreign.empty() {
		f.attribute(rev, foreign)
	} else if missed {
		f.addGap(&Write{At: r.Received, Evidence: model.Inferred})
	}
	if r.By.Method == model.MethodDelete && removesObject(r, rev.doc.Body) || isFinalized(rev.doc.Body) {
		f.removeBy(r, own.Deltas)
		return
	}
	f.deduceForce(r, own)
	e := &Result{By: r.By, Request: r, After: rev.doc.Body, Difference: own, Owners: f.ownersCertainty()}
	if missed {
		e.Owners = e.Owners.Weakest(r.By.Evidence)
	}
	if !rev.showsOwners() {
		f.replayOwners(e)
	}
	step := f.addWrite(r)
	step.ReplayAgreed, step.Outcome = agreed, f.commit(e)
	f.adopt(rev, r.Observation)
}

// takeFirstWrite handles a write to an object whose earlier state is unknown.
func (f *fold) takeFirstWrite(r *Request, rev *revision) {
	baseline := f.attribute(rev, rev.Difference)
	step := f.addWrite(r)
	step.Outcome = model.OutcomeAccepted
	// Only a patch that names a field is known to have written it. An apply may have found it so.
	var written Difference
	if r.Verb == model.VerbPatch && r.By.Method != model.MethodApply {
		baseline.Deltas = slices.DeleteFunc(baseline.Deltas, func(d object.Delta) bool {
			wrote := f.reaches(r.By, d.Path) && r.Sends(d.Path) && !d.Path.IsItemKey() &&
				(!rev.showsOwners() || slices.ContainsFunc(f.ownersAfter(rev.Moves, d.Path), r.By.Is))
			if wrote {
				written.Deltas = append(written.Deltas, d)
			}
			return wrote
		})
		baseline.Moves = slices.DeleteFunc(baseline.Moves, func(m object.OwnershipChange) bool {
			took := m.Gained && r.By.Is(m.ManagerKey) && written.Changes(m.Path)
			if took {
				written.Moves = append(written.Moves, m)
			}
			return took
		})
	}
	f.commit(&Result{By: &Write{Seq: r.By.Seq, At: r.By.At, Evidence: rev.grade}, Difference: baseline, Owners: rev.grade, baseline: true})
	f.adopt(rev, r.Observation)
	r.By.Evidence = model.Inferred
	e := &Result{By: r.By, Request: r, After: rev.doc.Body, Difference: written, Owners: model.Inferred, Blind: true}
	if !rev.showsOwners() {
		f.Doc.Body = f.kind().Blend(rev.doc.Body, "{}", e.Changes) // as it was, for all that is known
		f.replayOwners(e)
		f.Doc.Body = rev.doc.Body
	}
	f.commit(e)
}

// missedWrite reports whether bookkeeping shows that the object was written since it was last seen.
func (f *fold) missedWrite(r *Request, rev *revision) bool {
	if f.Values != model.Observed || len(f.Unseen) > 0 || r.By.Creates {
		return false
	}
	return r.BasedOn != 0 && f.Version != 0 && r.BasedOn > f.Version ||
		f.Generation > 0 && object.Number(rev.doc.Body, "metadata", "generation") > f.Generation+1
}
