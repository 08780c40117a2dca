package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectLatentConflicts reports, at the end of the evidence, each value that is as its server-side
// applier wants it, but that another took by changing it and still holds.
func detectLatentConflicts(s inspection) {
	stored := s.Kind().Cursor(s.Document().Body)
	for _, asked := range s.Intents() {
		style := asked.Style()
		if !style.ServerSide || style.Force {
			continue
		}
		for _, leaf := range s.Kind().Diff(model.Absent, asked.Manifest) {
			// A list item's key cannot change, and so cannot conflict.
			if leaf.EmptyMap || leaf.Path.Within(object.StatusPath) || leaf.Path.IsItemKey() {
				continue
			}
			taker := takerOf(s.Field(leaf.Path), asked.By)
			if taker == nil || !leaf.Type.Satisfies(leaf.New, stored.At(leaf.Path)) {
				continue
			}
			row := s.newFinding(model.KindLatentConflict, model.Low, taker, leaf.Path, leaf.New, leaf.New)
			row.Other, row.OtherAuditID, row.Companion, row.Atomic = asked.By.Actor, asked.By.AuditID, leaf.ListKey, leaf.Atomic()
			row.Evidence = row.Evidence.Weakest(asked.By.Evidence).Weakest(s.Certainty())
			if taker.IsAutoscaler(taker.Subresource) {
				row.Cause = model.CauseAutoscaler
			}
			s.emit(row)
		}
	}
}

// takerOf returns the write by which another took a field from an applier, if that other still holds it.
func takerOf(field timeline.Field, applier *timeline.Write) *timeline.Write {
	taker := field.Author()
	switch {
	case taker == nil || !field.BeforeRun.Known || !field.HeldBy(taker):
		return nil
	case taker.Manager == applier.Manager && taker.Operation == applier.Operation:
		return nil
	case applier.Manager == model.ServerSideManager && taker.Method == model.MethodClientSideApply:
		return nil // the server lets kubectl take over from its own client-side applies
	}
	return taker
}
