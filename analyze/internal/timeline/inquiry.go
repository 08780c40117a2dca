package timeline

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// inquiry asks who made the changes in a revision that no write in hand accounts for.
type inquiry struct {
	*knowledge
	rev *revision
}

// share is the part of a difference that has one explanation.
type share struct {
	Difference
	// holder is whose doing managedFields says it is; zero if it does not say.
	holder     model.ManagerKey
	candidates []*record.Unseen
	// doubtful is set when a write outside the log fits as well as the candidates.
	doubtful bool
	// corrects is set when a wrong replay explains it better than a write.
	corrects bool
	by       *Write
}

var noHolder model.ManagerKey

func (sh *share) explainedLike(other *share) bool {
	sameHolder := sh.holder == other.holder || len(other.candidates) > 0 && (other.holder == noHolder || sh.holder == noHolder)
	return sameHolder && sh.corrects == other.corrects && sh.doubtful == other.doubtful && slices.Equal(sh.candidates, other.candidates)
}

// divide splits a difference into shares, and puts them in the order in which they came about.
func (q inquiry) divide(unexplained Difference) []*share {
	var shares []*share
	join := func(next *share) *share {
		for _, sh := range shares {
			if sh.explainedLike(next) {
				sh.holder = cmp.Or(sh.holder, next.holder)
				return sh
			}
		}
		shares = append(shares, next)
		return next
	}
	changedIn := map[model.Path]*share{}
	for _, delta := range unexplained.Deltas {
		if delta.EmptyMap && len(unexplained.MovesAt(delta.Path)) == 0 {
			continue
		}
		sh := join(q.shareOfDelta(delta))
		sh.Deltas = append(sh.Deltas, delta)
		changedIn[delta.Path] = sh
	}
	for _, move := range unexplained.Moves {
		sh := changedIn[move.Path]
		if sh == nil || move.Gained && move.ManagerKey != sh.holder {
			sh = join(q.shareOfMove(move))
		}
		sh.Moves = append(sh.Moves, move)
	}
	for _, sh := range shares {
		sh.by = q.causeOf(sh)
	}
	slices.SortStableFunc(shares, func(a, b *share) int { return a.by.At.Compare(b.by.At) })
	return shares
}

func (q inquiry) shareOfDelta(d object.Delta) *share {
	for _, u := range q.Unseen {
		if !u.Spent && !u.Uncompleted && setsWithoutOwning(u.By, d.Path) {
			return &share{candidates: []*record.Unseen{u}}
		}
	}
	sh, holders := &share{}, q.likelyHolders(d)
	if len(holders) == 1 {
		sh.holder = holders[0]
	}
	for _, holder := range holders {
		q.addCandidates(sh, holder, true)
	}
	if len(holders) == 0 && !q.rev.first {
		sh.candidates, _ = partition(q.Unseen, func(u *record.Unseen) bool { return !u.Spent && q.reaches(u.By, d.Path) })
		sh.doubtful = slices.ContainsFunc(q.rev.gainers, q.rev.wroteUnlogged)
	}
	sh.corrects = len(sh.candidates) == 0 && q.Values != model.Observed && !q.rev.wroteUnlogged(sh.holder)
	return sh
}

// likelyHolders lists who holds a new value, and of those only the ones that have written, if any has.
func (q inquiry) likelyHolders(d object.Delta) []model.ManagerKey {
	if d.New == model.Absent || !q.rev.showsOwners() {
		return nil
	}
	holders, _ := partition(q.rev.holders(d.Path), model.ManagerKey.IsActor)
	if active, _ := partition(holders, q.rev.wroteSince); len(active) > 0 {
		return active
	}
	return holders
}

func (q inquiry) shareOfMove(move object.OwnershipChange) *share {
	sh := &share{}
	// An updater never lets go of a value that stays: somebody else's write made it.
	if move.IsActor() && (move.Gained || move.Operation == model.OperationApply) {
		sh.holder = move.ManagerKey
		q.addCandidates(sh, move.ManagerKey, move.Gained && move.Operation == model.OperationUpdate)
	}
	if !move.Gained && len(sh.candidates) == 0 && !q.rev.first && q.stale() {
		sh.holder, sh.candidates = noHolder, slices.Clone(q.Unseen)
	}
	sh.corrects = len(sh.candidates) == 0 && q.Owners != model.Observed && !q.rev.wroteUnlogged(move.ManagerKey)
	return sh
}

// addCandidates adds the unseen writes that were made as the holder. setsTime says that the
// write in question set the entry's time; an apply that changes no value does not.
func (q inquiry) addCandidates(sh *share, holder model.ManagerKey, setsTime bool) {
	stamp := entryTime(q.rev.doc.Entries, holder)
	stampedByIt := setsTime && !stamp.IsZero()
	fitting, _ := partition(q.Unseen, func(u *record.Unseen) bool {
		tooLate := stampedByIt && u.StartedAfter(stamp)
		return !u.Spent && u.MayBe(holder) && !tooLate
	})
	stampers, _ := partition(fitting, func(u *record.Unseen) bool { return !stamp.IsZero() && u.MayHaveStamped(stamp) })
	switch {
	case q.rev.first && !q.FromBirth:
		// Writes from before the log share the entry, unless it is too small to have had two.
		if len(object.FieldsOf(q.rev.doc.Entries, holder)) == 1 && len(stampers) > 0 {
			fitting = stampers
		} else {
			sh.doubtful = true
		}
	case stampedByIt && len(stampers) == 0 && !stamp.Equal(entryTime(q.Doc.Entries, holder)) && !q.wasReplayed(holder):
		sh.doubtful = true
	}
	sh.doubtful = sh.doubtful || len(fitting) == 0
	for _, u := range fitting {
		if !slices.Contains(sh.candidates, u) {
			sh.candidates = append(sh.candidates, u)
		}
	}
}

// causeOf describes the write behind a share, as far as the evidence singles one out.
func (q inquiry) causeOf(sh *share) *Write {
	if sh.corrects {
		return &Write{At: q.At, Evidence: q.rev.grade}
	}
	by := suspect(sh.candidates, q.rev.at)
	if sh.doubtful && len(sh.candidates) > 0 {
		if by.Candidates == nil {
			by.Candidates = []model.Candidate{candidate(by)}
		}
		by.AuditID, by.Actor, by.Method, by.Forced, by.Creates = "", model.Actor{}, "", nil, false
	}
	if sh.holder == noHolder {
		return by
	}
	by.Manager, by.Operation, by.Subresource = sh.holder.Manager, sh.holder.Operation, sh.holder.Subresource
	by.Deployer = by.Tool().DeployerOf(q.rev.doc.Body)
	switch {
	case by.Operation == model.OperationApply:
		by.Method = model.MethodApply
	case by.Manager == model.ClientSideManager:
		by.Method = model.MethodClientSideApply
	}
	stamp := entryTime(q.rev.doc.Entries, sh.holder)
	if by.AuditID == "" && len(sh.Deltas) > 0 && !stamp.IsZero() && !stamp.After(q.rev.at) {
		by.At = clock.Later(stamp, q.LastSight)
	}
	return by
}
