package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectOwnershipEdit reports a write that moves or clears ownership without changing the values.
func detectOwnershipEdit(s inspection, e timeline.Result) {
	if e.Request == nil || !e.Request.EditsOwners || e.By.Creates {
		return
	}
	row := s.newFinding(model.KindOwnershipEdit, model.Info, e.By, "", model.Absent, model.Absent)
	edited, dropped := map[model.Path]bool{}, 0
	for _, move := range e.Moves {
		if e.Changes(move.Path) || !s.Kind().IsLeaf(e.After, move.Path) {
			continue
		}
		edited[move.Path] = true
		if move.Gained {
			continue
		}
		loser := model.Actor{Manager: move.Manager}
		if span := s.Field(move.Path).SpanOf(move.ManagerKey); span != nil {
			loser = span.Actor()
		}
		ownerless := len(s.OwnersAfter(e.Difference, move.Path)) == 0
		if ownerless {
			dropped++
		}
		if row.Severity == model.Info && (ownerless || loser.UserDiffers(e.By.Actor)) {
			row.Severity, row.Other = model.Medium, loser
		} else if !row.Other.Known() {
			row.Other = loser
		}
	}
	if len(edited) == 0 {
		return
	}
	row.Evidence = row.Evidence.Weakest(e.Owners)
	row.FieldCount = len(edited)
	if dropped > 0 {
		row.FieldCount, row.Cause = dropped, model.CauseCleared
	}
	switch {
	case e.By.Manager == model.UndoManager:
		quiet(&row, "withdrawn")
	case e.By.Deployer != "" && dropped == 0 && row.Severity != model.Info:
		quiet(&row, "apply-migration") // what the deploy then takes away is an override of its own
	}
	s.emit(row)
}
