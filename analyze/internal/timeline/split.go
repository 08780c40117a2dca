package timeline

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// split divides what a response shows into the request's own doing and what
// must have happened before it, so that no gap is charged to the next writer.
func (f *fold) split(r *Request, rev *revision) (own, foreign Difference) {
	if r.By.Creates {
		return rev.Difference, Difference{}
	}
	r.byPolicy = map[model.Path]bool{}
	idle := len(rev.Deltas) > 0 && stampedEarlier(r, rev)
	for _, delta := range rev.Deltas {
		// An updater's removals leave no stamp, and nor does what the server adds by itself.
		earlier := idle && (r.By.Operation == model.OperationApply && delta.New == model.Absent || slices.ContainsFunc(f.ownersAfter(rev.Moves, delta.Path), r.By.Is))
		switch {
		case !earlier && f.couldMake(r, rev, delta):
			own.Deltas = append(own.Deltas, delta)
		case f.reaches(r.By, delta.Path) && !f.touches(r, delta) && f.changedByPolicy(r, rev, delta):
			own.Deltas, r.byPolicy[delta.Path] = append(own.Deltas, delta), true
		default:
			foreign.Deltas = append(foreign.Deltas, delta)
		}
	}
	// A replacement could have made anything. If it was built on a revision that was never
	// seen, and nothing else accounts for that, only managedFields can say what it did.
	if r.replaces() && len(foreign.Deltas) == 0 && f.missedWrite(r, rev) && !f.othersWrote(r, rev) {
		own.Deltas, foreign.Deltas = nil, nil
		for _, delta := range rev.Deltas {
			if delta.New != model.Absent && slices.ContainsFunc(movesAt(rev.Moves, delta.Path), func(m object.OwnershipChange) bool { return m.Gained && r.By.Is(m.ManagerKey) }) {
				own.Deltas = append(own.Deltas, delta)
			} else {
				foreign.Deltas = append(foreign.Deltas, delta)
			}
		}
	}
	for _, move := range rev.Moves {
		if f.couldMove(r, rev, move, own, foreign) {
			own.Moves = append(own.Moves, move)
		} else {
			foreign.Moves = append(foreign.Moves, move)
		}
	}
	return own, foreign
}

// blendsWithUnseen reports whether a response cannot tell the write's own doing from that of earlier writes without bodies.
func (f *fold) blendsWithUnseen(r *Request, rev *revision) bool {
	return !r.By.Creates && r.By.Method != model.MethodDelete && slices.ContainsFunc(f.Unseen, func(u *unseenWrite) bool {
		switch {
		case u.By.Subresource != r.Subresource || u.By.deletes():
			return false
		case u.Uncompleted:
			return r.replaces() && !rev.showsOwners() && r.BasedOn != f.Version && u.By.Differs(r.By.Actor)
		case u.Overlaps:
			return false
		}
		return r.replaces() || u.mayBe(r.By.key()) && u.By.UserDiffers(r.By.Actor)
	})
}

// stampedEarlier reports whether the writer's entry dates from before the request. The server
// stamps an entry whenever its manager changes a value, so this request changed none.
func stampedEarlier(r *Request, rev *revision) bool {
	stamp := entryTime(rev.doc.Entries, r.By.key())
	return !stamp.IsZero() && !r.QueryLost && !r.EditsOwners && len(r.Webhooks) == 0 && r.Received.Sub(stamp) > time.Second+clockSkew
}

func (f *fold) othersWrote(r *Request, rev *revision) bool {
	return slices.ContainsFunc(rev.doc.Entries, func(e object.Entry) bool { return !r.By.Is(e.ManagerKey) && f.wroteSince(rev, e.ManagerKey) })
}

func (f *fold) couldMake(r *Request, rev *revision, d object.Delta) bool {
	if !f.reaches(r.By, d.Path) || slices.Contains(deletionPaths, d.Path) && d.Old == model.Absent && !r.By.deletes() {
		return false
	}
	holders := f.ownersAfter(rev.Moves, d.Path)
	if rev.showsOwners() && d.New != model.Absent && !slices.ContainsFunc(holders, r.By.Is) &&
		slices.ContainsFunc(holders, func(h model.ManagerKey) bool { return h.IsActor() && f.wroteSince(rev, h) }) {
		return false
	}
	if f.touches(r, d) || f.webhookBehind(r, rev.doc.Body, d) != nil && f.certainty() == model.Observed {
		return true
	}
	if f.certainty() != model.Observed {
		return false
	}
	// What is left is the server's own doing, or a gap.
	unowned := len(holders) == 0 && len(f.Fields.at(d.Path).Spans) == 0
	switch {
	case f.kind().Allocated(d.Path) || d.EmptyMap || f.kind().Cleared(rev.doc.Body, d.Path) && object.Field(r.Sent, "spec") != model.Absent:
		return true
	case d.New == model.Absent && f.Fields.at(d.Path).Origin == model.OriginServer && d.Path.Within(object.SpecPath):
		// A default goes when the field that called for it changes.
		return object.Field(r.Sent, "spec") != model.Absent && len(f.Unseen) == 0 && !f.othersWrote(r, rev)
	case d.Path == model.LastAppliedPath:
		return r.By.Method == model.MethodApply // which the server keeps up to date for kubectl
	case rev.converted && (d.Old == model.Absent || d.New == model.Absent):
		// The write took the field under the name that it has in another version.
		return len(f.Unseen) == 0 && !f.othersWrote(r, rev)
	case rev.showsOwners():
		return unowned || slices.ContainsFunc(holders, r.By.Is) && (d.Default || f.isUnlistedDefault(r, rev, d))
	}
	// Defaults fill fields in, and never make up the items of a list.
	addsItem := d.New != model.Absent && d.Path.HasItemBelow(d.Root.Parent())
	return !addsItem && d.Path.Within(object.SpecPath) && object.Field(r.Sent, "spec") != model.Absent && len(f.Unseen) == 0 && (d.Default || unowned && !f.untracked())
}

// isUnlistedDefault recognises a default that no table has, which an updater comes to own with what it sent:
// it stands in a part that the request added, or the generation leaves no room for another write.
func (f *fold) isUnlistedDefault(r *Request, rev *revision, d object.Delta) bool {
	if d.Old != model.Absent || !d.Path.Within(object.SpecPath) || r.By.Operation == model.OperationApply || len(f.Unseen) > 0 || f.missedWrite(r, rev) {
		return false
	}
	sent := d.Path
	for sent != "" && !r.Sends(sent) {
		sent = sent.Parent()
	}
	return !d.Path.HasItemBelow(sent) && (sent.Within(d.Root) || f.Generation > 0 &&
		slices.ContainsFunc(rev.Deltas, func(other object.Delta) bool { return other.Path.Within(object.SpecPath) && r.Sends(other.Path) }))
}

func (f *fold) couldMove(r *Request, rev *revision, move object.OwnershipChange, own, foreign Difference) bool {
	switch {
	case r.EditsOwners || !move.IsActor():
		return true
	case r.By.Is(move.ManagerKey) && r.By.Operation == model.OperationApply:
		return !foreign.Changes(move.Path) || !stampedEarlier(r, rev)
	case foreign.Changes(move.Path):
		return false
	case r.By.Is(move.ManagerKey):
		return own.Changes(move.Path) || f.Owners == model.Observed && !f.stale()
	case move.Gained:
		return false
	case own.changesWithin(move.Path):
		return true // the first entry of a map takes the map from whoever held it empty
	}
	// A loss without a change: a webhook put the value back, the oldest entries were merged, or an applier let go.
	taken := slices.ContainsFunc(movesAt(rev.Moves, move.Path), func(m object.OwnershipChange) bool { return m.Gained && (r.By.Is(m.ManagerKey) || !m.IsActor()) })
	return taken || len(r.Webhooks) > 0 || f.Owners == model.Observed && move.Operation != model.OperationApply && !f.stale() && !f.othersWrote(r, rev)
}

// wroteSince reports whether there is a sign that the holder has written since the object was last seen.
func (f *fold) wroteSince(rev *revision, holder model.ManagerKey) bool {
	if slices.Contains(rev.gainers, holder) || slices.ContainsFunc(f.Unseen, func(u *unseenWrite) bool { return u.By.Is(holder) }) {
		return true
	}
	before, after := entryTime(f.Doc.Entries, holder), entryTime(rev.doc.Entries, holder)
	return !before.IsZero() && !after.IsZero() && !before.Equal(after)
}

func entryTime(entries []object.Entry, holder model.ManagerKey) (newest time.Time) {
	for _, entry := range entries {
		if entry.ManagerKey == holder && !entry.Guessed {
			stamp, _ := time.Parse(time.RFC3339, entry.Time) // zero where there is none
			newest = clock.Later(newest, stamp)
		}
	}
	return newest
}

// rivalsForVersion returns the positions of the writes, from the one at start, that all
// answered with one resourceVersion too close together for the clocks to order them.
func (f *fold) rivalsForVersion(start int) []int {
	const mostRivals = 8
	first := f.events[start]
	if first.Kind != model.Request || !first.anchored() {
		return nil
	}
	var rivals []int
	for i := start; i < min(start+mostRivals, len(f.events)) && f.events[i].at.Sub(first.at) < clockSkew; i++ {
		if e := f.events[i]; e.anchored() {
			if e.ResourceVersion != first.ResourceVersion {
				break
			}
			if e.Kind == model.Request && e.Verb != model.VerbDelete {
				rivals = append(rivals, i)
			}
		}
	}
	return rivals
}

// chooseWriter puts first, among writes that answered with the same revision, one that can have stored it.
func (f *fold) chooseWriter() {
	first := f.events[f.next]
	if first.ResourceVersion == f.Version || first.Verb == model.VerbCreate || first.Verb == model.VerbDelete || !f.known() || first.UID != f.UID {
		return
	}
	rivals := f.rivalsForVersion(f.next)
	if len(rivals) < 2 {
		return
	}
	chosen := slices.IndexFunc(rivals, func(i int) bool { return f.explainsAll(f.events[i].Loaded()) })
	if chosen < 0 {
		chosen = slices.IndexFunc(rivals, func(i int) bool { return f.events[i].Subresource == "scale" })
	}
	if chosen > 0 {
		writer := f.events[rivals[chosen]]
		writer.at = first.at
		copy(f.events[f.next+1:rivals[chosen]+1], f.events[f.next:])
		f.events[f.next] = writer
	}
}

func (f *fold) explainsAll(o *model.Observation) bool {
	if o.Subresource == "scale" || o.BasedOn == o.ResourceVersion || o.Response == model.Absent {
		return false
	}
	r, rev := f.read(o), f.compare(object.Split(o.Response), o.Time(), model.Observed)
	f.identify(r, rev)
	_, foreign := f.split(r, rev)
	return foreign.empty()
}
