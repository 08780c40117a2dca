package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// applyStyles follows how often an object passes between client-side and server-side apply.
type applyStyles struct {
	Last     *timeline.Write `json:"Last"`
	Switches int             `json:"Switches"`
	// Repeats counts the applies in the last style, after its first.
	Repeats int `json:"Repeats,omitempty"`
}

// detect reports an object once its appliers have switched and switched back. One switch is a migration.
func (a *applyStyles) detect(s inspection, e timeline.Result) {
	by, last := e.By, a.Last
	if e.Request == nil || !by.Applies() || by.Subresource != "" || by.Manager == model.LastAppliedManager ||
		by.Manager == aggregationManager {
		return
	}
	a.Last = by
	if last == nil || last.Method == by.Method {
		a.Repeats++
		return
	}
	a.Switches++
	a.Repeats = 0
	if a.Switches != 2 {
		return
	}
	row := s.newFinding(model.KindMixedApply, model.Low, by, "", model.Absent, model.Absent)
	row.Other, row.OtherAuditID = last.Actor, last.AuditID
	if by.Method == model.MethodClientSideApply {
		row.Cause = model.CauseClientSide
	}
	s.emit(row)
}
