package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// revision is the object as some evidence shows it, set against what was known before.
type revision struct {
	before *knowledge
	doc    object.Document
	at     time.Time
	grade  model.Evidence
	// Difference leads there. It has no moves where managedFields is not shown.
	Difference
	// first is set when there was nothing to compare with.
	first bool
	// version is the API version in which it is shown, and converted is set when it was last seen in another.
	version   string
	converted bool
	// gainers are the holders that have gained a leaf.
	gainers []model.ManagerKey
}

func (k *knowledge) compare(doc object.Document, at time.Time, grade model.Evidence) *revision {
	k.adoptSchema(doc)
	rev := &revision{before: k, doc: doc, at: at, grade: grade, first: !k.known(), version: object.VersionOf(doc.Body)}
	rev.converted = !rev.first && rev.version != cmp.Or(k.SeenIn, object.VersionOf(k.Doc.Body))
	if k.kind().StoredVersion() != "" {
		rev.doc.Body = k.kind().Relabelled(doc.Body)
	}
	rev.Deltas = k.changesTo(k.Doc.Body, rev.doc.Body)
	if rev.showsOwners() {
		rev.Moves = k.movesTo(doc.Entries)
	}
	for _, move := range rev.Moves {
		if move.Gained && !slices.Contains(rev.gainers, move.ManagerKey) {
			rev.gainers = append(rev.gainers, move.ManagerKey)
		}
	}
	return rev
}

func (rev *revision) showsOwners() bool { return len(rev.doc.Entries) > 0 }

// holders returns who holds a leaf in the revision.
func (rev *revision) holders(path model.Path) []model.ManagerKey {
	return rev.before.ownersAfter(rev.Difference, path)
}

// holdsAChange reports whether a manager holds any leaf that has changed.
func (rev *revision) holdsAChange(holder model.ManagerKey) bool {
	return slices.ContainsFunc(rev.Deltas, func(d object.Delta) bool { return slices.Contains(rev.holders(d.Path), holder) })
}

// wroteSince reports whether there is a sign that the holder has written since the object was last seen.
func (rev *revision) wroteSince(holder model.ManagerKey) bool {
	wroteUnseen := slices.ContainsFunc(rev.before.Unseen, func(u *record.Unseen) bool { return u.By.Is(holder) })
	if wroteUnseen || slices.Contains(rev.gainers, holder) {
		return true
	}
	earlier, later := entryTime(rev.before.Doc.Entries, holder), entryTime(rev.doc.Entries, holder)
	return !earlier.IsZero() && !later.IsZero() && !earlier.Equal(later)
}

// wroteUnlogged reports whether an entry's time proves a write that the log lacks.
func (rev *revision) wroteUnlogged(holder model.ManagerKey) bool {
	k := rev.before
	return k.stampedSinceSight(rev.doc, holder) && !k.wasReplayed(holder) &&
		!slices.ContainsFunc(k.Unseen, func(u *record.Unseen) bool { return u.MayBe(holder) })
}

// replayAgreed judges the replay since the last sight by what is left for others to explain. It is nil if there was none to judge.
func (rev *revision) replayAgreed(unexplained Difference) *bool {
	k := rev.before
	if len(k.Replayed) == 0 || !k.known() || k.stale() || k.untracked() {
		return nil
	}
	couldBeForeseen := func(d object.Delta) bool { return !d.EmptyMap && !k.kind().Allocated(d.Path) }
	return new(len(unexplained.Moves) == 0 && !slices.ContainsFunc(unexplained.Deltas, couldBeForeseen))
}

// sight shows the revision to the deployers.
func (rev *revision) sight(wroteUnseen func(model.ManagerKey) bool) intent.Sight {
	return intent.Sight{Document: rev.doc, At: rev.at, First: rev.first, WroteUnseen: wroteUnseen}
}
