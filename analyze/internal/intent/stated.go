package intent

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Accepted is a request whose body is known, with what came of it.
type Accepted struct {
	*record.Request
	After model.Value
	record.Difference
}

// StatedBy returns the intent that a write states and the one that this replaces. Either may be nil.
func (d *Deployers) StatedBy(w Accepted) (asked, before *Intent) {
	switch {
	case isPatchDeploy(w.Request) && d.isUpkeep(w):
		return nil, nil
	case isPatchDeploy(w.Request):
		return d.statedByPatch(w)
	case d.isReplacement(w):
		by := *w.By
		manifest := d.withoutDefaults(w.After, w.Sends)
		return &Intent{By: &by, Manifest: manifest, Replaces: true, Partial: true, NotStoredBy: map[model.Path]model.Forecast{}}, nil
	}
	by := *w.By
	var manifest model.Value
	switch {
	case by.Method == model.MethodApply && by.Manager != model.LastAppliedManager:
		manifest = w.Sent
	case by.Method == model.MethodClientSideApply || by.Creates:
		manifest = d.LastApplied(w.After)
	}
	if manifest == model.Absent {
		return nil, nil
	}
	if by.Method != model.MethodApply {
		by.Method = model.MethodClientSideApply // as kubectl create --save-config prepares for
	}
	before = d.ofApplier(&by)
	asked = &Intent{By: &by, Manifest: manifest, NotStoredBy: map[model.Path]model.Forecast{}}
	asked.ToolName = tool.Of(by.Manager, w.UserAgent).Name
	if asked.clientSide() && setsLastApplied(w, before) {
		by.Actor, asked.ToolName = before.By.Actor, before.ToolName
	}
	if run := d.announced(&by); run != nil {
		asked.Revision = run.Release.Revision
	}
	if by.Forced == nil && before != nil {
		by.Forced = before.By.Forced // a habit is the best guide where the flag is not logged
	}
	asked.ForcedOnce = by.KnownForced() && forcedOnce(w, before)
	return asked, before
}

// isReplacement recognises a controller that is told to send its manifest whole. What it has read and sends back has a uid.
func (d *Deployers) isReplacement(w Accepted) bool {
	t := w.By.Tool()
	if t.Deploys.ReplacesAs == "" || w.By.Manager != t.Deploys.ReplacesAs || !w.Replaces() || w.Subresource != "" {
		return false
	}
	wasRead := object.Field(w.Observation.Request, "metadata", "uid") != model.Absent
	return !wasRead && w.After != model.Absent && t.ApplicationOf(w.Sent).Name != "" && d.LastApplied(w.Sent) == model.Absent
}

// setsLastApplied recognises kubectl apply set-last-applied, which amends another manager's manifest and deploys nothing.
func setsLastApplied(w Accepted, before *Intent) bool {
	if w.By.Manager != model.ServerSideManager || before == nil || before.By.Manager == w.By.Manager {
		return false
	}
	return !slices.ContainsFunc(w.Deltas, func(delta object.Delta) bool { return delta.Path != model.LastAppliedPath })
}

// forcedOnce tells force that got one apply through from force that is written into a pipeline.
func forcedOnce(w Accepted, before *Intent) bool {
	if before != nil {
		return !before.By.KnownForced()
	}
	return slices.ContainsFunc(w.Moves, func(m object.OwnershipChange) bool { return !m.Gained && !w.By.Is(m.ManagerKey) })
}

// LastApplied returns the object's own manifest from a body's annotation. Controllers copy that to the objects that they make.
func (d *Deployers) LastApplied(body model.Value) model.Value {
	manifest := object.LastApplied(body)
	if manifest == model.Absent {
		return model.Absent
	}
	id := d.subject.Object()
	kind := cmp.Or(object.Text(body, "kind"), object.Text(d.stored(), "kind"))
	if object.Text(manifest, "metadata", "name") != id.Name || kind != "" && object.Text(manifest, "kind") != kind {
		return model.Absent
	}
	if id.IsSecret() {
		return object.FoldStringData(manifest)
	}
	return manifest
}

// AppliesClientSide recognises a patch by any client that keeps the last-applied annotation.
func (d *Deployers) AppliesClientSide(manager string, patch model.Value) bool {
	deploys := tool.Of(manager, "").Deploys
	switch {
	case manager == model.ClientSideManager, deploys.AllPatchesApply && manager == deploys.Manager && patch != model.Absent:
		return true
	case d.LastApplied(patch) != model.Absent:
		return manager != model.EditManager
	}
	known := d.find((*Intent).clientSide)
	if known == nil || known.By.Manager != manager || known.Derived {
		return false
	}
	// A restore or kubectl create may carry the annotation too, but kubectl under another name is applying.
	renamedClient := known.Tool().Known() && !known.Tool().OnlyDeploys() && !known.By.UsesKubectl()
	return !known.By.Creates || renamedClient
}
