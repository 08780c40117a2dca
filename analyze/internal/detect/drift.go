package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectDrift reports, at the end of the evidence, each value that differs from what a deployer
// last asked for, or that its next deploy will remove.
func detectDrift(s inspection) {
	type drift struct {
		manager string
		path    model.Path
	}
	reported := map[drift]bool{} // two applications may share a manager
	for _, asked := range s.Intents() {
		if s.Yielded(asked) {
			continue
		}
		drifted := s.Kind().Unmet(asked.Manifest, s.Document().Body)
		for _, d := range s.Outlook(asked).Deltas {
			if d.Old != model.Absent && !asked.Asks(s.Kind(), d.Path) {
				d.Old, d.New = model.Absent, d.Old
				drifted = append(drifted, d)
			}
		}
		for _, d := range drifted {
			if d.Path.Within(object.StatusPath) || d.Path == model.LastAppliedPath || s.Ignores(asked, d.Path) {
				continue
			}
			forecast := s.Forecast(asked, d.Path)
			if forecast == model.ForecastMutated || forecast == model.ForecastIgnored {
				continue // those have findings of their own
			}
			by, key := drifter(s, asked, d, forecast), drift{asked.By.Manager, d.Path}
			if by != nil && (!reported[key] || asked.TookFrom == "") {
				reported[key] = true
				reportDrift(s, asked, by, d, forecast)
			}
		}
	}
}

// drifter returns the write that moved a field away from an intent, as far as it is known.
// It is nil if the field may never have had the value asked for.
func drifter(s inspection, asked *intent.Intent, d object.Delta, forecast model.Forecast) *timeline.Write {
	field := s.Field(d.Path)
	by := field.By
	survivedDeploy := forecast == model.ForecastKeep && field.Author() != nil
	if by != nil && (by.Seq > asked.By.Seq || asked.Derived || survivedDeploy) {
		sameHands := by.Key() == asked.By.Key() && !by.UserDiffers(asked.By.Actor) && !by.Deployer.Differs(asked.By.Deployer)
		if sameHands || by.Deployer.MayBe(asked.By.Deployer) {
			return nil
		}
		return by
	}
	owner := field.Rival(asked.By)
	if owner == nil || !owner.IsActor() || !asked.Derived {
		return nil
	}
	// Of a value that was there at first sight, its manager's last write tells more than the time of the sight.
	at, written := owner.Since, s.Written(owner.ManagerKey)
	if !written.IsZero() && written.Before(at) {
		at = written
	}
	return &timeline.Write{Seq: owner.Seq, At: at, Actor: owner.Actor(), Subresource: owner.Subresource, Evidence: model.Inferred}
}

func reportDrift(s inspection, asked *intent.Intent, by *timeline.Write, d object.Delta, forecast model.Forecast) {
	row := s.newFinding(model.KindDrift, model.Medium, by, d.Path, d.Old, d.New)
	row.Other, row.OtherAuditID, row.Forecast = asked.By.Actor, asked.By.AuditID, forecast
	row.Evidence = by.Evidence.Weakest(asked.By.Evidence).Weakest(s.Certainty())
	row.Atomic, row.Companion = d.Atomic(), d.ListKey
	switch {
	case s.Field(d.Path).Origin == model.OriginConversion:
		row.Cause = model.CauseConversion
	case forecast == model.ForecastRefused && s.Outlook(asked).Invalid:
		row.Cause = model.CauseInvalid
	case areRivalApplications(by.Actor, asked.By.Actor):
		row.Cause = model.CauseSharedManager
	case by.IsAutoscaler(by.Subresource):
		row.Cause = model.CauseAutoscaler
	case byHand(by):
		row.Cause = model.CauseHotfix
	}
	noteOwner(s, &row)
	// The next apply is the revert that the noise rules wait for.
	quiet(&row, routine(s, noiseCase{path: d.Path, old: d.Old, next: d.New, by: by, other: asked.By.Actor, reverts: true}))
	s.emit(row)
}
