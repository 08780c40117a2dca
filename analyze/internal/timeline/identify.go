package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// identify settles a request's method and manager with the help of its response.
func (x exchange) identify() {
	r, by := x.r, x.r.By
	mayBeMergePatch := by.Method == model.MethodApply && r.Force == nil && !by.Creates
	if mayBeMergePatch && x.rev.showsOwners() && !x.looksApplied() {
		by.Method, by.Operation, by.Forced = model.MethodPatch, model.OperationUpdate, nil
	}
	if x.wipesUnlogged() {
		wipe := *r.Observation
		wipe.Request = object.WithField(r.Request, []string{"metadata", "managedFields"}, "[{}]")
		r.Observation = &wipe
	}
	x.interpret()
	if r.QueryLost && by.Method != model.MethodDelete {
		x.recoverQuery()
	}
}

// recoverQuery works out what the query string would have told.
func (x exchange) recoverQuery() {
	r, by := x.r, x.r.By
	// Where it is lost, so is a JSON patch, and with it any sign of an edit of managedFields.
	if r.Verb == model.VerbPatch && r.Request == model.Absent && len(x.rev.Deltas) == 0 && x.Owners == model.Observed {
		r.EditsOwners = true
	}
	if manager := x.managerInResponse(); manager != "" {
		by.Manager = manager
		if x.Managers == nil {
			x.Managers = map[string]string{}
		}
		x.Managers[clientOf(r)] = manager
	} else {
		by.Manager = x.likelyManager(x.rev.doc.Entries)
	}
	if by.Operation == model.OperationUpdate && by.Manager == model.ClientSideManager {
		by.Method = model.MethodClientSideApply
	}
}

// wipesUnlogged recognises an update with an empty list of managedFields, which the logged body leaves out:
// it stored a new revision, in which nothing is different but that the owners are gone.
func (x exchange) wipesUnlogged() bool {
	r := x.r
	updatesObject := r.Verb == model.VerbUpdate && r.Subresource == "" && r.Request != model.Absent
	storesNextRevision := len(x.Unseen) == 0 && r.BasedOn == x.Version && r.ResourceVersion > x.Version
	hadOwners := x.Owners == model.Observed && len(x.Doc.Entries) > 0
	return updatesObject && storesNextRevision && hadOwners && !x.rev.showsOwners() && len(x.rev.Deltas) == 0
}

// looksApplied tells an apply from a merge patch that happens to send a whole manifest.
func (x exchange) looksApplied() bool {
	entries := x.rev.doc.Entries
	if x.r.QueryLost {
		return slices.ContainsFunc(entries, func(e object.Entry) bool { return e.Operation == model.OperationApply })
	}
	gained := slices.ContainsFunc(x.rev.gainers, func(h model.ManagerKey) bool { return h.Manager == x.r.By.Manager })
	return !gained || object.Held(entries, x.r.By.Key()) != model.Absent
}

// managerInResponse returns the one manager whose entry the request can have changed, or "".
func (x exchange) managerInResponse() string {
	var fitting []model.ManagerKey
	for _, entry := range x.rev.doc.Entries {
		fits := entry.Operation == x.r.By.Operation && entry.Subresource == x.r.Subresource && entry.IsActor()
		if fits && !slices.Contains(fitting, entry.ManagerKey) {
			fitting = append(fitting, entry.ManagerKey)
		}
	}
	if x.r.By.Operation == model.OperationApply {
		fitting = x.narrowAppliers(fitting)
	} else {
		fitting = x.narrowUpdaters(fitting)
	}
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0].Manager
}

func (x exchange) narrowAppliers(appliers []model.ManagerKey) []model.ManagerKey {
	if len(appliers) > 1 {
		appliers, _ = partition(appliers, x.holdsExactlyWhatWasSent)
	}
	if len(appliers) > 1 {
		appliers, _ = partition(appliers, func(h model.ManagerKey) bool {
			return x.rev.wroteSince(h) || object.Held(x.Doc.Entries, h) != object.Held(x.rev.doc.Entries, h)
		})
	}
	return appliers
}

func (x exchange) narrowUpdaters(updaters []model.ManagerKey) []model.ManagerKey {
	rev := x.rev
	holdingItsChange, _ := partition(updaters, func(h model.ManagerKey) bool {
		return slices.ContainsFunc(rev.Deltas, func(d object.Delta) bool {
			return d.New != model.Absent && !d.EmptyMap && x.touches(d) && slices.Contains(rev.holders(d.Path), h)
		})
	})
	if len(holdingItsChange) > 0 {
		return holdingItsChange
	}
	// A webhook may have undone the change, and left only the stamp.
	onlyStamped, _ := partition(updaters, func(h model.ManagerKey) bool { return !rev.first && rev.wroteSince(h) && !rev.holdsAChange(h) })
	return onlyStamped
}

// holdsExactlyWhatWasSent reports whether an applier's entry is the one that the request's manifest would give.
func (x exchange) holdsExactlyWhatWasSent(holder model.ManagerKey) bool {
	held := map[model.Path]bool{}
	for _, move := range object.FieldsOf(x.rev.doc.Entries, holder) {
		held[move.Path] = true
	}
	count := 0
	for _, leaf := range x.kind().Diff(model.Absent, x.r.Request) {
		if held[leaf.Path] {
			count++
		} else if !leaf.EmptyMap && !leaf.Path.Within(object.StatusPath) {
			return false
		}
	}
	return count == len(held)
}
