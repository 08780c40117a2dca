package detect

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectResets reports fields that an applier stopped sending, and that the server's default then filled.
func detectResets(s inspection, e timeline.Result) {
	if e.Asked == nil || e.By.Creates {
		return
	}
	for _, c := range e.Leaves {
		if c.Op == model.OpChange && c.Origin == model.OriginServer && stoppedSending(s, e, c.Path) {
			s.emit(s.newFinding(model.KindReset, model.Medium, e.By, c.Path, c.Old, c.New))
		}
	}
	// A value that equalled the default stays, and is now the server's to change.
	for _, move := range e.Moves {
		if move.Gained || !e.By.Is(move.ManagerKey) || e.Changes(move.Path) || len(s.OwnersAfter(e.Difference, move.Path)) > 0 {
			continue
		}
		value, _ := s.Kind().Lookup(e.After, move.Path)
		isLeaf := value != model.Absent && value[0] != '{'
		if isLeaf && keptByServer(s, e, move.Path) == "" && stoppedSending(s, e, move.Path) {
			s.emit(s.newFinding(model.KindReset, model.Info, e.By, move.Path, value, value))
		}
	}
}

// stoppedSending reports whether the applier asked for the leaf last time and no longer does.
func stoppedSending(s inspection, e timeline.Result, path model.Path) bool {
	if e.Asked.Asks(s.Kind(), path) {
		return false
	}
	if e.AskedBefore != nil && e.AskedBefore.Asks(s.Kind(), path) {
		return true
	}
	return e.By.Method == model.MethodApply &&
		slices.ContainsFunc(e.MovesAt(path), func(m object.OwnershipChange) bool { return !m.Gained && e.By.Is(m.ManagerKey) })
}
