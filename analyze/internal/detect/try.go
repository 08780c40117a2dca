package detect

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Try shows every detector a deploy that has not been made.
func Try(job timeline.Job, trial model.Trial) (model.Prediction, error) {
	o := newObserver()
	if trial.Rehearsal != nil {
		return timeline.Rehearse(job, o, *trial.Rehearsal)
	}
	prediction, err := timeline.Try(job, o, trial)
	// What a deployer wrote in its earlier style is its own.
	prediction.Findings = slices.DeleteFunc(prediction.Findings, func(row model.PredictedFinding) bool {
		return row.QuietedBy == "apply-migration"
	})
	for i := range prediction.Findings {
		row := &prediction.Findings[i]
		if row.State == model.StateFixed {
			quiet(&row.Finding, "taken-up")
		}
		open := o.memory.Threads.Open[row.Path]
		if j := slices.IndexFunc(open, func(t *thread) bool { return t.ID == row.Thread }); j >= 0 {
			row.Repeats = open[j].Rounds - 1
			if row.Kind == model.KindMutation {
				row.Webhook = open[j].Webhook
			}
		}
	}
	return prediction, err
}
