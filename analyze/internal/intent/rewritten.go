package intent

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// rewritten gives, for each subtree of a manifest that its controller's own object decides, the setting that does.
// sent is what the controller last deployed, and so shows what the settings add.
func (d *Deployers) rewritten(settings model.DeploySettings, manifest, sent model.Value) (found map[model.Path]string) {
	for _, rewrite := range settings.Rewrites {
		if !covers(&rewrite.Fields, d.subject.Object(), d.stored()) {
			continue
		}
		paths := d.namedBy(&rewrite.Fields, manifest)
		if rewrite.Adds {
			paths = append(paths, d.namedBy(&rewrite.Fields, sent)...)
		}
		if found == nil {
			found = map[model.Path]string{}
		}
		for _, path := range paths {
			found[path] = rewrite.Setting
		}
	}
	return found
}

// asRewritten gives the fields that the settings decide the values that they were last deployed with.
// If that changes the manifest, it also says why.
func (a *Attempt) asRewritten(manifest model.Value) (_ model.Value, why string) {
	settings := a.settings()
	if a.last == nil || len(settings.Rewrites) == 0 {
		return manifest, ""
	}
	sent := a.unseal(a.last.Manifest, manifest, a.stored())
	decided := a.rewritten(settings, manifest, sent)
	roots := slices.Sorted(maps.Keys(decided))
	blended := a.kind().Blend(manifest, sent, func(path model.Path) bool { return slices.ContainsFunc(roots, path.Within) })
	for _, delta := range a.kind().Diff(manifest, blended) {
		root := slices.IndexFunc(roots, delta.Path.Within)
		if root >= 0 && !delta.ListKey && !delta.Type.Same(delta.Old, delta.New) {
			return blended, fmt.Sprintf("%s is set by %s of %s, whatever the manifest says", delta.Path, decided[roots[root]], a.ownObject())
		}
	}
	return manifest, ""
}

// doubtRewritten owns up to a guess. Where a command prints the manifests with the settings applied, the manifest may be
// that command's output for settings that are about to change.
func (a *Attempt) doubtRewritten(why string, played model.Value) {
	build := a.tool().Settings.Build
	switch {
	case why == "":
	case build != "":
		a.giveUp(why + "; check the output of `" + build + "`")
	case played.IsSealed() || a.last.Partial:
		a.giveUp(why + ", and the evidence does not show to what")
	default:
		a.caveat("%s. It is played as it was last deployed.", why)
	}
}
