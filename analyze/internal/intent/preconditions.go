package intent

import (
	"strconv"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// unmetPrecondition says why the server would turn a manifest away before it looks at the values, or is empty.
func (a *Attempt) unmetPrecondition(manifest model.Value) string {
	apiVersion := object.Text(manifest, "apiVersion")
	// An object that was seen in a version shows that its cluster is old enough to have it.
	if gone := object.RemovedIn(manifest); gone != "" && apiVersion != a.subject.Document().APIVersion() {
		return "Kubernetes has not served this kind as " + apiVersion + " since " + gone
	}
	if a.kind().Withholds(object.VersionOf(manifest)) {
		return "its CRD does not serve " + apiVersion
	}
	// A controller that deploys takes such fields out.
	exported, err := strconv.ParseUint(object.Text(manifest, "metadata", "resourceVersion"), 10, 64)
	if err == nil && exported != 0 && exported < a.subject.ResourceVersion() && a.subject.Alive() && !a.tool().Deploys.Unattended {
		return "the manifest has a resourceVersion, and the object has changed since; take that line out"
	}
	return ""
}

// clientsObjection says why the tool would not even send a manifest, or is empty.
func (a *Attempt) clientsObjection(trial model.Trial) string {
	// Without either, the tool is only a guess.
	isToolKnown := a.last != nil || trial.Flags != (model.DeployFlags{})
	switch {
	case trial.Generated && !a.tool().Releases() && !tool.IsAnyHook(trial.Manifest):
		return "it has only a generateName, and so can be created but not applied"
	case trial.OtherNamespace != "" && trial.Object.Namespace != "" && isToolKnown && a.tool().OrDefault().Deploys.HoldsToNamespace:
		return "it names the namespace " + trial.Object.Namespace + ", and -n gives " + trial.OtherNamespace
	}
	return ""
}
