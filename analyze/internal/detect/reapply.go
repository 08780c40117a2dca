package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectReapplies notes each leaf that one manager's applies drop and bring back: a sign of two intents under one name.
func detectReapplies(s inspection, e timeline.Result) {
	// An application has one intent, whatever its revisions drop and bring back.
	if !e.By.Applies() || e.By.Tool().Releases() || e.By.Deployer.Named() {
		return
	}
	for _, c := range e.Leaves {
		field := s.Field(c.Path)
		if c.Op != model.OpAdd || c.Origin != model.OriginRequest || c.EmptyMap || c.ListKey || c.QuietedBy != "" || field.By == nil {
			continue
		}
		if field.By.Applies() && field.By.Manager == e.By.Manager && c.Type.Same(field.Previous.Value, c.New) {
			manager := model.Actor{Manager: e.By.Manager}
			rounds := s.memory.Threads.follow(s, model.Finding{ID: string(c.Path), Kind: kindReapply, Path: c.Path, Actor: manager})
			reportTakingTurns(s, e, c, rounds)
			out, emittedAt := s.Out()
			out.Comebacks = append(out.Comebacks, model.Reapply{
				Seq: e.By.Seq, Path: c.Path, Actor: e.By.Actor, DroppedBy: field.By.Actor, Value: s.Shown(c.Path, c.New),
				Evidence: e.By.Evidence.Weakest(field.By.Evidence), EmittedAt: emittedAt,
			})
		}
	}
}

// reportTakingTurns gives a fight within one actor its finding, from the comeback that makes it a fight.
// Between two users under one manager's name, each round is an override already.
func reportTakingTurns(s inspection, e timeline.Result, c timeline.Change, rounds *thread) {
	dropper := s.Field(c.Path).By
	if rounds.Rounds < 2 || dropper.Differs(e.By.Actor) {
		return
	}
	row := s.newFinding(model.KindComeback, model.Medium, e.By, c.Path, model.Absent, c.New)
	row.Other, row.OtherAuditID, row.Thread = dropper.Actor, dropper.AuditID, rounds.ID
	row.Evidence = row.Evidence.Weakest(dropper.Evidence)
	row.Cause, row.Mechanism = model.CauseSharedManager, model.MechanismApply
	if e.By.Method == model.MethodClientSideApply {
		row.Cause, row.Mechanism = model.CauseSharedAnnotation, model.MechanismClientSideApply
	}
	s.emit(row)
}
