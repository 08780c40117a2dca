package intent

import (
	"strconv"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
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
