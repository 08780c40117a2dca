package timeline

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// readWishes works out what a write asked for, and which of that it did not get.
func (g reading) readWishes(e *Result) {
	r := g.r
	if r.Subresource == "status" && !r.By.Applies() {
		g.readMisdirected(e)
		return
	}
	e.Asked, e.AskedBefore = g.deployers.StatedBy(intent.Accepted{Request: r, After: e.After, Difference: e.Difference})
	if r.Verb == model.VerbUpdate && len(r.Webhooks) == 0 && g.kind().BuiltIn {
		return
	}
	sent := r.Sent
	if e.Asked != nil && r.By.Creates && r.By.Method == model.MethodClientSideApply && !e.Asked.Patches {
		sent = e.Asked.Manifest // the body is logged after defaulting
	}
	for _, d := range g.kind().Unmet(sent, e.After) {
		if g.expects(d) {
			g.addUnmet(e, d)
		}
	}
	if e.Asked != nil && !e.Asked.Partial && r.By.Method != model.MethodApply {
		g.readLostInPatch(e)
	}
}

// expects reports whether the client means a leaf that it sent to be stored.
func (g reading) expects(d object.Delta) bool {
	r, kind := g.r, g.kind()
	if d.Path == model.LastAppliedPath || kind.Allocated(d.Path) {
		return false
	}
	toStatus := r.Subresource == "status"
	if d.Path.Within(object.StatusPath) == toStatus {
		return true
	}
	// Clients that send a whole object send its other half along, and expect nothing of it.
	sendsWhole := r.Replaces() && !r.By.Applies() || r.By.Applies() && d.New != model.Absent
	return !toStatus && kind.HasStatus && !sendsWhole
}

// readLostInPatch finds what a manifest lists, and the patch that a client made of it has deleted.
func (g reading) readLostInPatch(e *Result) {
	kind := g.kind()
	for _, d := range e.Deltas {
		removed := d.New == model.Absent && !d.EmptyMap && !kind.Allocated(d.Path)
		if !removed || !e.Asked.Asks(kind, d.Path) || e.Asked.NotStoredBy[d.Path] != "" {
			continue
		}
		d.Old, _ = kind.Lookup(e.Asked.Manifest, d.Path)
		if !d.Type.Satisfies(d.Old, model.Absent) {
			g.addUnmet(e, d)
		}
	}
}

// readMisdirected finds the spec in a patch to /status. In a whole object it only comes along.
func (g reading) readMisdirected(e *Result) {
	spec := object.Field(g.r.Sent, "spec")
	if spec == model.Absent || g.r.Replaces() || isManifest(g.r.Sent) || !g.known() {
		return
	}
	for _, d := range g.kind().Unmet(object.WithMember(model.Absent, "spec", spec), e.After) {
		g.addUnmet(e, d)
	}
}

func (g reading) addUnmet(e *Result, d object.Delta) {
	unmet := Unmet{Delta: d}
	unmet.Webhook, _ = g.webhookAt(e.After, d.Path)
	unmet.Ignored = d.New == model.Absent && unmet.Webhook == nil || !g.reaches(e.By, d.Path)
	e.Unmet = append(e.Unmet, unmet)
	switch {
	case e.Asked == nil:
	case unmet.Ignored:
		e.Asked.NotStoredBy[d.Path] = model.ForecastIgnored
	default:
		e.Asked.NotStoredBy[d.Path] = model.ForecastMutated
	}
}
