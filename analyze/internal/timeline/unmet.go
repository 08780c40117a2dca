package timeline

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// readUnmet works out what a write asked for and did not get.
func (f *fold) readUnmet(e *Result, sent model.Value) {
	r, kind := e.Request, f.kind()
	if r.Verb == model.VerbUpdate && len(r.Webhooks) == 0 && kind.BuiltIn {
		return
	}
	for _, d := range kind.Unmet(sent, e.After) {
		// Clients that send a whole object send its status along, and expect nothing of it.
		along := r.Subresource == "status" || !kind.HasStatus || r.replaces() && !r.By.Applies() || r.By.Applies() && d.New != model.Absent
		if (d.Path.Within(object.StatusPath) == (r.Subresource == "status") || !along) && d.Path != model.LastAppliedPath && !kind.Allocated(d.Path) {
			f.addUnmet(e, d)
		}
	}
	if e.Asked == nil || e.Asked.Partial || r.By.Method == model.MethodApply {
		return
	}
	// The patch that a client makes of a manifest can delete what the manifest lists.
	for _, d := range e.Deltas {
		if d.New == model.Absent && !d.EmptyMap && !kind.Allocated(d.Path) && e.Asked.Asks(kind, d.Path) && e.Asked.NotStoredBy[d.Path] == "" {
			if d.Old, _ = kind.Lookup(e.Asked.Manifest, d.Path); !d.Type.Satisfies(d.Old, model.Absent) {
				f.addUnmet(e, d)
			}
		}
	}
}

// readMisdirected finds the spec in a patch to /status. In a whole object it only comes along.
func (f *fold) readMisdirected(e *Result) {
	r := e.Request
	if spec := object.Field(r.Sent, "spec"); spec != model.Absent && !r.replaces() && !isManifest(r.Sent) && f.known() {
		for _, d := range f.kind().Unmet(object.WithMember(model.Absent, "spec", spec), e.After) {
			f.addUnmet(e, d)
		}
	}
}

func (f *fold) addUnmet(e *Result, d object.Delta) {
	unmet, reason := Unmet{Delta: d}, model.ForecastMutated
	unmet.Webhook, _ = f.webhookAt(e.Request, e.After, d.Path)
	if unmet.Ignored = d.New == model.Absent && unmet.Webhook == nil || !f.reaches(e.By, d.Path); unmet.Ignored {
		reason = model.ForecastIgnored
	}
	if e.Unmet = append(e.Unmet, unmet); e.Asked != nil {
		e.Asked.NotStoredBy[d.Path] = reason
	}
}
