package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// takeDryRun reads an intent from the dry run of a tool that applies only if that shows a change. Where it shows
// none, the dry run is the only trace of what the manifest now says, and of what admission makes of it.
func (f *fold) takeDryRun(r *Request) {
	f.rows.addWrite(r).Outcome = model.OutcomeDryRun
	standsForApply := r.By.Tool().Deploys.SkipsNoOps && r.By.Method == model.MethodApply && r.Subresource == ""
	if !standsForApply || !r.Succeeded() || r.Request == model.Absent || !f.tracked() || !f.known() || f.stale() {
		return
	}
	f.reading(r).interpret()
	if f.deployers.Confirm(r.By, r.Sent) {
		return
	}
	after, grade := object.Split(r.Response).Body, model.Observed
	if r.Response == model.Absent {
		result, replayed, err := f.replayer.predictBest(r, f.Doc)
		if err != nil {
			return
		}
		after, grade = result.Body, replayed
	}
	leadsToApply := func(d object.Delta) bool { return !d.EmptyMap && !d.Path.Within(object.StatusPath) }
	if slices.ContainsFunc(f.changesTo(f.Doc.Body, after), leadsToApply) {
		return
	}
	r.By.Evidence = grade.Weakest(f.certainty())
	f.commit(&Result{By: r.By, Request: r, After: after, Owners: r.By.Evidence.Weakest(f.Owners)})
	f.showStored(r.By.At)
}
