package intent

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// warnIfFutile tells of a deploy that the server will accept, and that will still not have the effect that is meant.
func (a *Attempt) warnIfFutile(played replay.Played) {
	if a.Verdict != model.VerdictChanged && a.Verdict != model.VerdictUnchanged {
		return
	}
	if object.Field(a.stored(), "metadata", "deletionTimestamp") != model.Absent {
		doomed := model.Finding{Kind: model.KindStuck, Severity: model.Medium, Actor: a.actor()}
		doomed.Advice = "A deploy does not cancel a deletion. Deploy again once the object has gone."
		a.Findings = append(a.Findings, model.PredictedFinding{Finding: doomed})
	}
	staysPaused := a.kind().BuiltIn && object.Field(played.Result.Body, "spec", "paused") == "true"
	inTemplate := func(c model.PredictedChange) bool { return c.Path.Within(object.SpecPath.Field("template")) }
	if staysPaused && slices.ContainsFunc(a.Changes, inTemplate) {
		a.Caveats = append(a.Caveats, "Its rollout is paused, so no pod gets this change until `kubectl rollout resume`.")
	}
}
