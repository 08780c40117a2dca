package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// leftBehind are the parts of an object that belong to one of its lives. An owner that has gone would have it deleted again.
var leftBehind = append(
	object.Under(object.MetadataPath, "ownerReferences", "finalizers", "deletionTimestamp", "deletionGracePeriodSeconds"),
	object.StatusPath)

// namespaceLabel is set by the server, though managedFields give it to whoever made the namespace.
var namespaceLabel = model.FieldPath("metadata", "labels", "kubernetes.io/metadata.name")

// manifest returns what would make the object anew: all that people, pipelines and operators set, and nothing that Kubernetes filled in.
// It is absent unless the object is known whole, and for a Secret.
func (k *knowledge) manifest() model.Value {
	if !k.known() || k.job.Object.IsSecret() {
		return model.Absent
	}
	kind, body, kept := k.kind(), k.Doc.Body, map[model.Path]bool{}
	for _, leaf := range kind.Diff(model.Absent, body) {
		kept[leaf.Path] = !slices.ContainsFunc(leftBehind, leaf.Path.Within) && k.wasAskedFor(leaf)
	}
	// An item's keys stay with the rest of the item, even those that are defaults.
	items := map[model.Path]bool{}
	for path, isKept := range kept {
		for ; isKept && path != ""; path = path.Parent() {
			items[path] = true
		}
	}
	manifest := kind.Blend(model.Absent, body, func(path model.Path) bool { return kept[path] || path.IsItemKey() && items[path.Parent()] })
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink"} {
		manifest = object.WithField(manifest, []string{"metadata", name}, model.Absent)
	}
	manifest = object.WithField(manifest, []string{"metadata", "name"}, object.Quote(k.job.Object.Name))
	if k.job.Object.Namespace != "" {
		manifest = object.WithField(manifest, []string{"metadata", "namespace"}, object.Quote(k.job.Object.Namespace))
	}
	return manifest
}

// wasAskedFor reports whether a leaf's value came from somebody other than Kubernetes.
func (k *knowledge) wasAskedFor(leaf object.Delta) bool {
	field := k.Fields.At(leaf.Path)
	isKubernetes := func(a model.Actor) bool { return a.IsBuiltIn() || a.Manager == "kube-controller-manager" }
	switch {
	case leaf.Default:
		return false
	case field.Origin == model.OriginServer, leaf.Path == namespaceLabel:
		return false
	case leaf.EmptyMap:
		return leaf.Path.Key() != "resources" && leaf.Path.Parent() != object.MetadataPath
	case k.kind().Allocated(leaf.Path):
		// Nobody owns what the server allocates. A headless Service stays one.
		return field.Author() != nil || len(field.Spans) > 0 || leaf.New == `"None"`
	case leaf.Path == model.FieldPath("spec", "replicas"):
		return true // an autoscaler's count is the best guess of the load
	case field.By != nil:
		return !isKubernetes(field.By.Actor)
	}
	return len(field.Spans) == 0 || !isKubernetes(field.Spans[0].Actor())
}
