package detect

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// noiseCase is a change that may be routine.
type noiseCase struct {
	object    model.Object
	path      model.Path
	old, next model.Value
	by        *timeline.Write
	// other is whom the change overrides, if anybody, and theirs their write, if it is known.
	other   model.Actor
	theirs  *timeline.Write
	reverts bool
	origin  model.Origin
	// recreates is the new object, when the change is a difference from a deleted one.
	recreates model.Value
	// releases is set when a deleted object loses a finalizer that came with a manifest, or from the same user.
	releases bool
}

// noiseRule quiets a pattern of actor, path and change. What it quiets stays queryable at info.
type noiseRule struct {
	name string
	// resources limits the rule; empty means any.
	resources []string
	// A path matches if it starts with one of starts or ends with one of ends; any does if both are empty.
	starts, ends []model.Path
	routine      func(noiseCase) bool
}

const aggregationManager = "clusterrole-aggregation-controller"

var (
	templateAnnotationsPath = templatePath.Field("metadata").Field("annotations")

	// trackingPaths say which application an object belongs to.
	trackingPaths = tool.Gather(func(t *tool.Tool) []model.Path { return t.Marks.Names })
	notePaths     = tool.Gather(func(t *tool.Tool) []model.Path { return t.Marks.Notes })
	triggerPaths  = tool.Gather(func(t *tool.Tool) []model.Path { return t.Marks.Triggers })
	bookPaths     = tool.Gather(func(t *tool.Tool) []model.Path { return t.Runs.Books })
)

var noiseRules = []noiseRule{
	{name: "status", starts: []model.Path{object.StatusPath}, routine: func(c noiseCase) bool { return !takingTurns(c) }},
	{
		name: "accounting", resources: []string{"poddisruptionbudgets", "resourcequotas"}, starts: []model.Path{object.StatusPath},
		routine: betweenMachines,
	},
	{name: "sync", starts: bookPaths, routine: func(c noiseCase) bool { return inBooks(c) && !keeperOfBooks(c).Releases() }},
	{name: "sync", resources: []string{"applications"}, starts: []model.Path{object.SpecPath}, routine: dropsBlanks},
	{name: "heartbeat", resources: []string{"leases", "events"}, routine: betweenMachines},
	{
		name: "heartbeat",
		starts: object.Under(object.AnnotationsPath, "control-plane.alpha.kubernetes.io/leader",
			"cluster-autoscaler.kubernetes.io/last-updated"),
		routine: betweenMachines,
	},
	{
		name: "revision",
		starts: object.Under(object.AnnotationsPath,
			"deployment.kubernetes.io/", "deprecated.daemonset.template.generation", "autoscaling.alpha.kubernetes.io/"),
		routine: func(c noiseCase) bool {
			return c.next == model.Absent || c.origin == model.OriginServer || !byHand(c.by) || !c.reverts
		},
	},
	{
		name: "replicaset-scaling", resources: []string{"replicasets"},
		starts:  object.Under(object.SpecPath, "replicas", "minReadySeconds"),
		routine: betweenMachines,
	},
	{name: "endpoints", resources: []string{"endpoints", "endpointslices"}, routine: betweenMachines},
	{
		name: "node-lifecycle", resources: []string{"nodes"}, starts: []model.Path{taintsPath},
		routine: func(c noiseCase) bool { return len(movedTaints(c.old, c.next)) == 0 },
	},
	{
		name: "last-applied", starts: []model.Path{model.LastAppliedPath},
		routine: func(c noiseCase) bool { return c.next != model.Absent || c.recreates != model.Absent },
	},
	{name: "release-bookkeeping", starts: trackingPaths, routine: func(c noiseCase) bool { return !c.reverts }},
	{
		name: "release-bookkeeping", starts: append(object.Under(object.AnnotationsPath, "kubernetes.io/change-cause"), notePaths...),
		routine: func(c noiseCase) bool { return !c.reverts || c.next == model.Absent },
	},
	{name: "release-bookkeeping", starts: bookPaths, routine: func(c noiseCase) bool { return inBooks(c) && c.by.Tool().Releases() }},
	{
		name: "restart", starts: object.Under(templateAnnotationsPath, "kubectl.kubernetes.io/restartedAt", "checksum/"),
		// Removing the annotation restarts the pods again.
		routine: func(c noiseCase) bool { return c.next != model.Absent && !c.reverts || !c.other.Known() },
	},
	{
		name: "refresh", starts: append(object.Under(object.AnnotationsPath, "force-sync"), triggerPaths...),
		routine: func(c noiseCase) bool { return c.next != model.Absent || !c.by.MayBePerson() },
	},
	{
		name: "own-finalizer", starts: []model.Path{object.FinalizersPath},
		routine: func(c noiseCase) bool {
			return !c.by.MayBePerson() && (!c.other.Known() || c.releases || c.recreates != model.Absent)
		},
	},
	{
		name: "garbage-collection", starts: object.Under(object.MetadataPath, "ownerReferences", "finalizers"),
		routine: func(c noiseCase) bool { return strings.HasSuffix(c.by.Username, ":generic-garbage-collector") },
	},
	{
		name: "allocation",
		ends: object.Under("", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "nodePort", "nodeName", "volumeName",
			"podCIDR", "podCIDRs"),
		routine: func(c noiseCase) bool { return c.old == model.Absent && !c.reverts },
	},
	{
		name: "autoscaling", starts: []model.Path{object.SpecPath},
		routine: func(c noiseCase) bool {
			scales := c.by.IsAutoscaler(c.by.Subresource) || c.by.Subresource == "resize" && strings.HasSuffix(c.by.Username, "vpa-updater")
			personLoses := c.theirs != nil && !c.theirs.Creates && byHand(c.theirs)
			return scales && !personLoses && (!c.reverts || !c.other.Known() || c.other.IsAutoscaler(""))
		},
	},
	{name: "injection", ends: object.Under("", "caBundle"), routine: injected},
	{
		name: "injection", resources: []string{"clusterroles"}, starts: object.Under("", "rules"),
		routine: func(c noiseCase) bool { return c.by.Manager == aggregationManager && injected(c) },
	},
	{name: "injection", routine: func(c noiseCase) bool { return c.origin == model.OriginWebhook && c.old == model.Absent && !c.reverts }},
	{
		name: "recreated-by-controller",
		routine: func(c noiseCase) bool {
			if c.recreates == model.Absent || !betweenMachines(c) {
				return false
			}
			return gjson.Get(string(c.recreates), "metadata.ownerReferences.#(controller==true)").Exists()
		},
	},
}

func (o observer) Routine(v timeline.View, by *timeline.Write, c timeline.Change) string {
	field := v.Field(c.Path)
	other, theirs := victimOf(field, by)
	return routine(o.inspect(v), noiseCase{
		path: c.Path, old: c.Old, next: c.New, by: by, other: other, theirs: theirs, reverts: reverts(field, c.Delta), origin: c.Origin,
	})
}

// routine returns the name of the rule under which a change is routine, or "".
func routine(s inspection, c noiseCase) string {
	c.object = s.Object()
	if c.path.Within(object.FinalizersPath) && object.Field(s.Document().Body, "metadata", "deletionTimestamp") != model.Absent {
		added := s.Field(c.path).Author()
		c.releases = added == nil || added.Creates || added.Applies() || !added.UserDiffers(c.by.Actor) ||
			isBuiltIn(added.Actor) && isBuiltIn(c.by.Actor)
	}
	for i := range noiseRules {
		rule := &noiseRules[i]
		if rule.covers(s.Object().Resource, c.path) && rule.routine(c) {
			return rule.name
		}
	}
	return ""
}

func (r *noiseRule) covers(resource string, path model.Path) bool {
	if r.resources != nil && !slices.Contains(r.resources, resource) {
		return false
	}
	return r.starts == nil && r.ends == nil ||
		slices.ContainsFunc(r.starts, func(start model.Path) bool { return strings.HasPrefix(string(path), string(start)) }) ||
		slices.ContainsFunc(r.ends, path.EndsWith)
}

func keeperOfBooks(c noiseCase) *tool.Tool { return tool.KeepingBooksIn(c.object) }

// inBooks reports whether a change is to what a tool writes down of each run, in its own object.
func inBooks(c noiseCase) bool {
	return slices.ContainsFunc(keeperOfBooks(c).Runs.Books, c.path.Within)
}

// dropsBlanks recognises a tool that writes a list of its own object back without the members that are empty text, and their return.
func dropsBlanks(c noiseCase) bool {
	keeper := keeperOfBooks(c)
	if !keeper.Known() || c.by.Tool() != keeper && tool.OfActor(c.other) != keeper || !gjson.Parse(string(c.old)).IsArray() {
		return false
	}
	return c.next != model.Absent && differsOnlyInBlanks(gjson.Parse(string(c.old)), gjson.Parse(string(c.next)))
}

// differsOnlyInBlanks takes a member that is missing for one that is empty text, at any depth.
func differsOnlyInBlanks(a, b gjson.Result) bool {
	isBlank := func(v gjson.Result) bool { return !v.Exists() || v.Raw == `""` }
	switch {
	case a.IsArray() && b.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), differsOnlyInBlanks)
	case a.IsObject() && b.IsObject():
		ours, theirs := a.Map(), b.Map()
		keys := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))
		slices.Sort(keys)
		return !slices.ContainsFunc(slices.Compact(keys), func(key string) bool { return !differsOnlyInBlanks(ours[key], theirs[key]) })
	case isBlank(a) || isBlank(b):
		return isBlank(a) && isBlank(b)
	}
	return object.Equal(model.Value(a.Raw), model.Value(b.Raw))
}

// takingTurns recognises two controllers that undo each other's status. Kubernetes's own share a status by design,
// and conditions flap with health: only dropping one that the other keeps putting back counts.
func takingTurns(c noiseCase) bool {
	switch {
	case !c.reverts || !c.other.Known() || isBuiltIn(c.by.Actor) && isBuiltIn(c.other):
		return false
	case !c.path.Within(object.ConditionsPath):
		return true
	case isBuiltIn(c.by.Actor) || isBuiltIn(c.other):
		return false
	case c.path == object.ConditionsPath:
		return gjson.Get(string(c.old), "#.type").Raw != gjson.Get(string(c.next), "#.type").Raw
	}
	return c.path.Key() == "status" && (c.old == model.Absent || c.next == model.Absent)
}

// isBuiltIn recognises Kubernetes's own components, also where only the manager is known.
func isBuiltIn(a model.Actor) bool {
	components := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}
	return a.IsControlPlane() || !a.MayBePerson() && slices.Contains(components, a.Manager)
}

func injected(c noiseCase) bool { return !c.reverts && c.next != model.Absent && !byHand(c.by) }

// betweenMachines is false if a person may have made the change, or what it overrides.
func betweenMachines(c noiseCase) bool {
	return !c.by.MayBePerson() && !c.by.UsesKubectl() && !c.other.MayBePerson() && !c.other.UsesKubectl()
}
