package intent

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// isPatchDeploy recognises a deploy by a tool that keeps its last manifest outside the object, and sends only what differs.
func isPatchDeploy(r *record.Request) bool {
	patchesObject := r.By.Method != model.MethodApply && r.Subresource == "" && !r.EditsOwners
	return patchesObject && r.By.Tool().DeploysByPatch() && !r.Object.IsReleaseRecord()
}

// isUpkeep recognises a write of such a tool that comes from no new manifest: it sets a finalizer, or corrects drift.
func (d *Deployers) isUpkeep(w Accepted) bool {
	if !w.By.Creates && onlyFinalizers(w.Difference) {
		return true
	}
	if !w.By.Tool().Deploys.AwaitsChange || d.announced(w.By) != nil {
		return false
	}
	known := d.ofManager(w.By.Manager)
	return w.By.Method == model.MethodJSONPatch || w.By.Creates && known != nil && known.serverSide()
}

func onlyFinalizers(changed record.Difference) bool {
	for _, delta := range changed.Deltas {
		if !delta.Path.Within(object.FinalizersPath) {
			return false
		}
	}
	for _, move := range changed.Moves {
		if !move.Path.Within(object.FinalizersPath) {
			return false
		}
	}
	return !changed.Empty()
}

// statedByPatch takes the manifest from the release record, and failing that pieces it together.
func (d *Deployers) statedByPatch(w Accepted) (asked, before *Intent) {
	by := *w.By
	before = d.ofManager(by.Manager)
	beforeIsWhole := before != nil && !before.Partial
	asked = &Intent{By: &by, Patches: true, NotStoredBy: map[model.Path]model.Forecast{}}
	if run := d.announced(w.By); run != nil {
		asked.Manifest = d.unseal(run.Manifest, w.After, w.Sent, d.stored(), before.manifest())
		asked.Revision = run.Release.Revision
		if beforeIsWhole {
			asked.Base = before.original() // until this revision is deployed, Helm goes on from the last that was
		}
	} else {
		by.Evidence = model.Inferred
		asked.Manifest, asked.Partial = d.pieceTogether(w, before.manifest()), true
	}
	if asked.Manifest == model.Absent {
		asked.Manifest = "{}"
	}
	if by.Creates || beforeIsWhole && !asked.Partial {
		return asked, before
	}
	// Of the last manifest, only this is sure: it had what the patch takes away.
	last := by
	hadBefore := func(path model.Path) bool { return !w.Sends(path) && d.takesAway(w, path) }
	return asked, &Intent{By: &last, Patches: true, Partial: true, Manifest: d.kind().Blend(asked.Manifest, d.stored(), hadBefore)}
}

// takesAway reports whether a patch removes a leaf, even if a default then takes its place.
func (d *Deployers) takesAway(w Accepted, path model.Path) bool {
	if w.Changes(path) && !d.kind().Has(w.After, path) || slices.ContainsFunc(w.Dropped, path.Within) {
		return true
	}
	for ; path != ""; path = path.Parent() {
		if path.Key() != "" && object.IsNull(w.SentAt(path.Parent()), path.Key()) {
			return true
		}
	}
	return false
}

// pieceTogether carries an intent over a create or a patch.
func (d *Deployers) pieceTogether(w Accepted, before model.Value) model.Value {
	if w.Replaces() {
		return d.withoutDefaults(w.After, w.Sends)
	}
	// Helm sets a built-in kind right in all that it wants, so what it leaves alone is as it wants it.
	// It does not look at a custom resource, and Terraform leaves alone what it was told to ignore.
	kind, releases := d.kind(), w.By.Tool().Releases()
	wanted, stored := kind.Cursor(before), kind.Cursor(w.After)
	kept := kind.Blend(before, model.Absent, func(path model.Path) bool {
		return d.takesAway(w, path) || !releases && !object.Equal(wanted.At(path), stored.At(path))
	})
	stillWanted := kind.Cursor(kept)
	return kind.Blend(kept, w.After, func(path model.Path) bool {
		return w.Sends(path) || releases && kind.BuiltIn && stillWanted.At(path) != model.Absent
	})
}

// withoutDefaults returns those of the chosen leaves that the server would not have filled in. A create is
// logged after defaulting, and its manager owns the defaults too.
func (d *Deployers) withoutDefaults(body model.Value, chosen func(model.Path) bool) model.Value {
	kind, wanted := d.kind(), map[model.Path]bool{}
	for _, leaf := range kind.Diff(model.Absent, body) {
		own := !leaf.Default && !leaf.EmptyMap && !kind.Allocated(leaf.Path) && !leaf.Path.Within(object.StatusPath)
		wanted[leaf.Path] = (own || leaf.Path.IsItemKey()) && chosen(leaf.Path)
	}
	return kind.Blend(model.Absent, body, func(path model.Path) bool { return wanted[path] })
}
