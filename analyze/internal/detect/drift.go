package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectDrift reports, at the end of the evidence, each value that differs from what a deployer
// last asked for, or that its next deploy will remove.
func detectDrift(s scene) {
	for _, asked := range s.Intents() {
		outlook := s.Outlook(asked)
		drifted := s.Kind().Unmet(asked.Manifest, s.Document().Body)
		for _, d := range outlook.Deltas {
			if d.Old != model.Absent && !asked.Asks(s.Kind(), d.Path) {
				d.Old, d.New = model.Absent, d.Old
				drifted = append(drifted, d)
			}
		}
		for _, d := range drifted {
			forecast := s.Forecast(asked, outlook, d.Path)
			if forecast == model.ForecastMutated || forecast == model.ForecastIgnored || d.Path.Within(object.StatusPath) || d.Path == model.LastAppliedPath || s.Ignores(asked, d.Path) {
				continue
			}
			if by := drifter(s, asked, d, forecast); by != nil {
				reportDrift(s, asked, by, d, forecast)
			}
		}
	}
}

// drifter returns the write that moved a field away from an intent, as far as it is known.
// It is nil if the field may never have had the value asked for.
func drifter(s scene, asked *timeline.Intent, d object.Delta, forecast model.Forecast) *timeline.Write {
	field := s.Field(d.Path)
	if by := field.By; by != nil && (by.Seq > asked.By.Seq || asked.Derived || forecast == model.ForecastKeep && field.Author() != nil) {
		if by.Manager == asked.By.Manager && !by.UserDiffers(asked.By.Actor) && by.Subresource == asked.By.Subresource && by.Operation == asked.By.Operation {
			return nil
		}
		return by
	}
	if owner := field.Rival(asked.By); owner != nil && owner.IsActor() && asked.Derived {
		// Of a value that was there at first sight, its manager's last write tells more than the time of the sight.
		at := owner.Since
		if written := s.Written(owner.ManagerKey); !written.IsZero() && written.Before(at) {
			at = written
		}
		return &timeline.Write{Seq: owner.Seq, At: at, Actor: owner.Actor(), Subresource: owner.Subresource, Evidence: model.Inferred}
	}
	return nil
}

func reportDrift(s scene, asked *timeline.Intent, by *timeline.Write, d object.Delta, forecast model.Forecast) {
	row := s.newFinding(model.KindDrift, model.Medium, by, d.Path, d.Old, d.New)
	row.Other, row.OtherAuditID, row.Forecast = asked.By.Actor, asked.By.AuditID, forecast
	row.Evidence = by.Evidence.Weakest(asked.By.Evidence).Weakest(s.Certainty())
	row.Atomic, row.Companion = d.Atomic(), d.ListKey
	if by.IsAutoscaler(by.Subresource) {
		row.Cause = model.CauseAutoscaler
	} else if byHand(by) {
		row.Cause = model.CauseHotfix
	}
	// The next apply is the revert that the noise rules wait for.
	quiet(&row, routine(s, noiseCase{path: d.Path, old: d.Old, next: d.New, by: by, other: asked.By.Actor, reverts: true}))
	s.emit(row)
}
