package timeline

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// exchange is a request together with the revision that it was answered with. identify.go has more of its methods.
type exchange struct {
	reading
	rev *revision
}

func (rev *revision) answering(r *Request) exchange { return exchange{rev.before.reading(r), rev} }

// split divides what a response shows into the request's own doing and what
// must have happened before it, so that no gap is charged to the next writer.
func (x exchange) split() (own, foreign Difference) {
	if x.r.By.Creates {
		return x.rev.Difference, Difference{}
	}
	own.Deltas, foreign.Deltas = x.splitValues()
	// A replacement could have made anything. If it was built on a revision that was never
	// seen, and nothing else accounts for that, only managedFields can say what it did.
	if x.r.Replaces() && len(foreign.Deltas) == 0 && x.missedWrite() && !x.othersWrote() {
		own.Deltas, foreign.Deltas = partition(x.rev.Deltas, func(d object.Delta) bool {
			return d.New != model.Absent && slices.ContainsFunc(x.rev.MovesAt(d.Path), x.isOwnGain)
		})
	}
	own.Moves, foreign.Moves = partition(x.rev.Moves, func(move object.OwnershipChange) bool { return x.couldMove(move, own, foreign) })
	return own, foreign
}

func partition[Item any](items []Item, fits func(Item) bool) (fitting, others []Item) {
	for _, item := range items {
		if fits(item) {
			fitting = append(fitting, item)
		} else {
			others = append(others, item)
		}
	}
	return fitting, others
}

func (x exchange) isOwnGain(move object.OwnershipChange) bool {
	return move.Gained && x.r.By.Is(move.ManagerKey)
}

func (x exchange) splitValues() (own, foreign []object.Delta) {
	r := x.r
	r.ByPolicy = map[model.Path]bool{}
	changedNothing := len(x.rev.Deltas) > 0 && x.stampedEarlier()
	for _, delta := range x.rev.Deltas {
		cameEarlier := changedNothing && x.wouldStamp(delta)
		switch {
		case r.Lost.Changes(delta.Path), !cameEarlier && x.couldMake(delta):
			own = append(own, delta)
		case x.reaches(r.By, delta.Path) && !x.touches(delta) && x.changedByPolicy(delta):
			own = append(own, delta)
			r.ByPolicy[delta.Path] = true
		default:
			foreign = append(foreign, delta)
		}
	}
	return own, foreign
}

// splitFirstSight picks out what a write is known to have written of an object that is seen for the first time.
// Only a patch that names a field is. An apply may have found it so.
func (x exchange) splitFirstSight(all Difference) (written, baseline Difference) {
	r := x.r
	if r.Verb != model.VerbPatch || r.By.Method == model.MethodApply {
		return Difference{}, all
	}
	written.Deltas, baseline.Deltas = partition(all.Deltas, func(d object.Delta) bool {
		names := x.reaches(r.By, d.Path) && r.Sends(d.Path) && !d.Path.IsItemKey()
		return names && (!x.rev.showsOwners() || x.holds(d.Path))
	})
	written.Moves, baseline.Moves = partition(all.Moves, func(m object.OwnershipChange) bool {
		return x.isOwnGain(m) && written.Changes(m.Path)
	})
	return written, baseline
}

// holds reports whether the writer holds a leaf afterwards.
func (x exchange) holds(path model.Path) bool {
	return slices.ContainsFunc(x.rev.holders(path), x.r.By.Is)
}

// wouldStamp reports whether making a delta would have stamped the writer's entry.
// An updater's removals leave no stamp, and nor does what the server adds by itself.
func (x exchange) wouldStamp(d object.Delta) bool {
	return x.r.By.Operation == model.OperationApply && d.New == model.Absent || x.holds(d.Path)
}

// stampedEarlier reports whether the writer's entry dates from before the request. The server
// stamps an entry whenever its manager changes a value, so this request changed none.
func (x exchange) stampedEarlier() bool {
	r := x.r
	stamp := entryTime(x.rev.doc.Entries, r.By.Key())
	return !stamp.IsZero() && !r.QueryLost && !r.EditsOwners && len(r.Webhooks) == 0 && r.Received.Sub(stamp) > time.Second+clockSkew
}

// missedWrite reports whether bookkeeping shows that the object was written since it was last seen.
func (x exchange) missedWrite() bool {
	if x.Values != model.Observed || len(x.Unseen) > 0 || x.r.By.Creates {
		return false
	}
	readLaterVersion := x.Version != 0 && x.r.BasedOn > x.Version
	return readLaterVersion || x.Generation > 0 && object.Number(x.rev.doc.Body, "metadata", "generation") > x.Generation+1
}

func (x exchange) othersWrote() bool {
	return slices.ContainsFunc(x.rev.doc.Entries, func(e object.Entry) bool {
		return !x.r.By.Is(e.ManagerKey) && x.rev.wroteSince(e.ManagerKey)
	})
}

// wroteAlone reports whether there is no sign of another write since the object was last seen.
func (x exchange) wroteAlone() bool { return len(x.Unseen) == 0 && !x.othersWrote() }

// grade says how sure it is that the request did what is left once foreign is set aside.
func (x exchange) grade(foreign Difference) model.Evidence {
	outOfReach := func(d object.Delta) bool { return !x.reaches(x.r.By, d.Path) }
	if x.missedWrite() && !x.othersWrote() && !slices.ContainsFunc(foreign.Deltas, outOfReach) {
		return model.Inferred // the missed write may have made some of what looks like this one's
	}
	return x.certainty()
}

// blendsWithUnseen reports whether a response cannot tell the write's own doing from that of earlier writes without bodies.
func (x exchange) blendsWithUnseen() bool {
	r := x.r
	if r.By.Creates || r.By.Method == model.MethodDelete {
		return false
	}
	return slices.ContainsFunc(x.Unseen, func(u *record.Unseen) bool {
		switch {
		case u.By.Subresource != r.Subresource || u.By.Deletes():
			return false
		case u.Uncompleted:
			return r.Replaces() && !x.rev.showsOwners() && r.BasedOn != x.Version && u.By.Differs(r.By.Actor)
		case u.Overlaps:
			return false
		}
		return r.Replaces() || u.MayBe(r.By.Key()) && u.By.UserDiffers(r.By.Actor)
	})
}

func (x exchange) couldMake(d object.Delta) bool {
	by := x.r.By
	switch {
	case !x.reaches(by, d.Path), slices.Contains(deletionPaths, d.Path) && !by.Deletes():
		return false
	case d.Reorder:
		return x.couldReorder(d.Path)
	case x.isAnothers(d):
		return false
	case x.touches(d):
		return true
	case x.certainty() != model.Observed:
		return false
	}
	// What is left is the doing of admission or of the server, or else a gap.
	return x.webhookBehind(x.rev.doc.Body, d) != nil || x.serverCouldMake(d)
}

// isAnothers reports whether managedFields gives a new value to another manager, which has written meanwhile.
func (x exchange) isAnothers(d object.Delta) bool {
	if !x.rev.showsOwners() || d.New == model.Absent {
		return false
	}
	holders := x.rev.holders(d.Path)
	return !slices.ContainsFunc(holders, x.r.By.Is) &&
		slices.ContainsFunc(holders, func(h model.ManagerKey) bool { return h.IsActor() && x.rev.wroteSince(h) })
}

// serverCouldMake reports whether the server can have made, during this write, a delta that the request does not touch.
func (x exchange) serverCouldMake(d object.Delta) bool {
	rev, field := x.rev, x.Fields.At(d.Path)
	sendsSpec := object.Field(x.r.Sent, "spec") != model.Absent
	unowned := len(rev.holders(d.Path)) == 0 && len(field.Spans) == 0
	switch {
	case x.kind().Allocated(d.Path), d.EmptyMap, sendsSpec && x.kind().Cleared(rev.doc.Body, d.Path):
		return true
	case d.New == model.Absent && field.Origin == model.OriginServer && d.Path.Within(object.SpecPath):
		return sendsSpec && x.wroteAlone() // a default goes when the field that called for it changes
	case d.Path == model.LastAppliedPath:
		return x.r.By.Method == model.MethodApply // which the server keeps up to date for kubectl
	case rev.converted && (d.Old == model.Absent || d.New == model.Absent):
		return x.wroteAlone() // the write took the field under the name that it has in another version
	case rev.showsOwners():
		return unowned || x.holds(d.Path) && (d.Default || x.isUnlistedDefault(d))
	}
	// Defaults fill fields in, and never make up the items of a list.
	addsItem := d.New != model.Absent && d.Path.HasItemBelow(d.Root.Parent())
	mayBeDefault := d.Default || unowned && !x.untracked()
	return mayBeDefault && !addsItem && sendsSpec && d.Path.Within(object.SpecPath) && len(x.Unseen) == 0
}

// couldReorder reports whether a request can have moved the items of a list, which leaves no trace in managedFields.
func (x exchange) couldReorder(list model.Path) bool {
	r := x.r
	if r.Sent == model.Absent || r.By.Method == model.MethodJSONPatch || len(r.Webhooks) > 0 {
		return true
	}
	if r.Replaces() {
		return r.Subresource != "status" || list.Within(object.StatusPath)
	}
	return r.Sends(list) || object.Field(r.SentAt(list.Parent()), "$setElementOrder/"+list.Key()) != model.Absent
}

// isUnlistedDefault recognises a default that no table has, which an updater comes to own with what it sent:
// it stands in a part that the request added, or the generation leaves no room for another write.
func (x exchange) isUnlistedDefault(d object.Delta) bool {
	r := x.r
	addedToSpec := d.Old == model.Absent && d.Path.Within(object.SpecPath)
	if !addedToSpec || r.By.Operation == model.OperationApply || len(x.Unseen) > 0 || x.missedWrite() {
		return false
	}
	sentPart := d.Path
	for sentPart != "" && !r.Sends(sentPart) {
		sentPart = sentPart.Parent()
	}
	if d.Path.HasItemBelow(sentPart) {
		return false
	}
	raisesGeneration := func(other object.Delta) bool { return other.Path.Within(object.SpecPath) && r.Sends(other.Path) }
	return sentPart.Within(d.Root) || x.Generation > 0 && slices.ContainsFunc(x.rev.Deltas, raisesGeneration)
}

func (x exchange) couldMove(move object.OwnershipChange, own, foreign Difference) bool {
	r := x.r
	ownersWereKnown := x.Owners == model.Observed && !x.stale()
	switch {
	case r.EditsOwners || !move.IsActor():
		return true
	case r.By.Is(move.ManagerKey) && r.By.Operation == model.OperationApply:
		return !foreign.Changes(move.Path) || !x.stampedEarlier()
	case foreign.Changes(move.Path):
		return false
	case r.By.Is(move.ManagerKey):
		return own.Changes(move.Path) || ownersWereKnown
	case move.Gained:
		return false
	case own.ChangesWithin(move.Path):
		return true // the first entry of a map takes the map from whoever held it empty
	}
	// A loss without a change: a webhook put the value back, the oldest entries were merged, or an applier let go.
	taken := slices.ContainsFunc(x.rev.MovesAt(move.Path), func(m object.OwnershipChange) bool {
		return x.isOwnGain(m) || m.Gained && !m.IsActor()
	})
	return taken || len(r.Webhooks) > 0 || ownersWereKnown && move.Operation != model.OperationApply && !x.othersWrote()
}
