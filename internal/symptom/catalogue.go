package symptom

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	// A new node or a large image can take minutes.
	slowStart = 5 * time.Minute
	// A kubelet tries a pull again after 10 seconds, and then after 20 more. One failure is a hiccup.
	oneRetry = 30 * time.Second
	// A disruption budget has a pod wait until those before it have been replaced.
	pacedDrain = 15 * time.Minute
)

// WholeImage is a clue's Field that fits image, and no field whose name only begins so.
const WholeImage = "image."

// catalogue has the gravest first.
var catalogue = []Kind{
	{
		Effect: model.EffectNoEndpoints, Label: "no endpoints", One: "had no endpoints", Many: "had no endpoints",
		Clues: []Clue{
			{Field: "spec.selector"},
			{Field: "spec.ports.targetPort"},
			{Field: "subsets"},
			{Resource: "pods", Field: "metadata.labels"},
			{Role: model.RoleSelected, Field: "template.metadata.labels"},
			{Role: model.RoleSelected, Field: "containers.ports"},
			{Resource: "nodes", Field: "metadata.labels"},
		},
	},
	{
		Effect: model.EffectUnavailable, Label: "unavailable", One: "was unavailable", Many: "were unavailable",
		Clues: []Clue{{Resource: "nodes", Field: "metadata.labels"}, {Resource: "nodes", Way: Removed}, {Field: "nodeSelector"}},
	},
	{
		Effect: model.EffectNoBackend, Label: "no backend",
		One: "sent traffic to a Service that did not exist", Many: "sent traffic to Services that did not exist",
	},
	{Effect: model.EffectDeleted, Label: "deleted in use", One: "was gone", Many: "were gone"},
	{
		Effect: model.EffectJobFailed, Label: "Job failed", One: "failed", Many: "failed", OfTemplate: true,
		Clues: []Clue{
			{Says: "deadline", Field: "activeDeadlineSeconds", Way: Lowered, Lingers: true},
		},
	},
	{
		Effect: model.EffectRefused, Label: "requests refused", One: "had its requests refused", Many: "had their requests refused",
		Eloquent: true,
		Clues: []Clue{
			{Says: " cannot ", Role: model.RoleRules, Field: "rules", Way: Revoked},
			{Says: " cannot ", Role: model.RoleGranted, Field: "subjects", Way: Revoked},
			{Says: " cannot ", Field: "serviceAccountName", Delayed: true},
			{Says: "quota", Resource: "resourcequotas", Field: "spec.hard", Way: Lowered, Lingers: true},
			{Says: "exceeded quota", Field: "resources", Way: Raised},
			{Says: "exceeded quota", Field: "spec.replicas", Way: Raised},
			{Role: model.RoleRival},
			{Says: "must specify", Field: "resources"},
			{Says: "must specify", Resource: "limitranges"},
			{Says: " per ", Resource: "limitranges"},
			{Says: " per ", Field: "resources"},
			{Says: "PodSecurity", Resource: "namespaces", Field: "labels.pod-security.kubernetes.io/enforce"},
			{Says: "PodSecurity", Field: "securityContext"},
			{Says: "PodSecurity", Field: "host"},
			{Says: "failed calling webhook", Role: model.RoleSelected, Way: Removed},
			{Says: "failed calling webhook", Role: model.RoleSelected, Field: "spec.replicas", Way: Lowered},
		},
	},
	{
		Effect: model.EffectOOMKilled, Reasons: []string{"OOMKilled"},
		Label: "OOMKilled", One: "was OOMKilled", Many: "were OOMKilled", OfTemplate: true,
		Clues: []Clue{{Field: "resources.limits.memory", Way: Lowered, Lingers: true}},
	},
	{
		Effect: model.EffectCrashLoop, Reasons: []string{"CrashLoopBackOff"},
		Label: "CrashLoopBackOff", One: "kept crashing", Many: "kept crashing", OfTemplate: true, Clues: killedByProbe,
	},
	{
		Effect: model.EffectCannotStart,
		Reasons: []string{
			"CreateContainerConfigError", "CreateContainerError", "RunContainerError", "ContainerCannotRun", "StartError",
		},
		Label: "cannot start", One: "could not start", Many: "could not start", Eloquent: true, OfTemplate: true,
		Clues: []Clue{{Says: "runAsNonRoot", Field: "securityContext"}},
	},
	{
		Effect: model.EffectImagePull, Reasons: []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"},
		Label: "ImagePullBackOff", One: "could not pull its image", Many: "could not pull their image", Patience: oneRetry, Eloquent: true,
		Clues: slices.Concat(
			[]Clue{{Field: WholeImage}, {Role: model.RoleGoverned, Admits: true}, {Says: "pull policy of Never", Field: "imagePullPolicy"}},
			pullCredentials("authoriz"), pullCredentials("denied"), pullCredentials("credentials"), pullCredentials("Forbidden"),
		),
	},
	{
		Effect: model.EffectUnschedulable, Reasons: []string{"Unschedulable"},
		Label: "Unschedulable", One: "could not be scheduled", Many: "could not be scheduled", Patience: slowStart, Eloquent: true,
		Clues: []Clue{
			{Says: "taint", Resource: "nodes", Field: "spec.taints"},
			{Says: "taint", Field: "tolerations"},
			{Says: "were unschedulable", Resource: "nodes", Field: "spec.unschedulable"},
			{Says: "affinity", Resource: "nodes", Field: "metadata.labels"},
			{Says: "affinity", Field: "nodeSelector"},
			{Says: "affinity", Field: "affinity"},
			{Says: "affinity rules", Role: model.RoleNeighbour},
			{Says: "topology spread", Field: "topologySpreadConstraints"},
			{Says: "free ports", Field: "hostPort"},
			{Says: "Insufficient", Field: "resources.requests", Way: Raised},
			{Says: "Insufficient", Field: "spec.replicas", Way: Raised},
			{Says: "Too many pods", Field: "spec.replicas", Way: Raised},
			{Says: "PersistentVolumeClaim", Resource: "persistentvolumeclaims"},
			{Says: "PersistentVolumeClaim", Resource: "storageclasses", Way: Removed},
			{Says: "PersistentVolumeClaim", Resource: "storageclasses", Field: "io/is-default-class"},
			{Resource: "nodes", Way: Removed},
		},
	},
	{
		Effect: model.EffectEvicted, Reasons: []string{"Evicted", "DeletionByTaintManager", "PreemptionByScheduler", "TerminationByKubelet"},
		Label: "evicted", One: "was evicted", Many: "were evicted",
		Clues: []Clue{
			{Says: "taint", Resource: "nodes", Field: "spec.taints"},
			{Says: "ephemeral", Field: "resources.limits.ephemeral-storage", Way: Lowered, Lingers: true},
			{Says: "EmptyDir", Field: "emptyDir.sizeLimit", Way: Lowered, Lingers: true},
		},
	},
	{
		Effect: model.EffectCrashed, Reasons: []string{"Error"}, Label: "crashed", One: "crashed", Many: "crashed", OfTemplate: true,
		Clues: killedByProbe,
	},
	{
		Effect: model.EffectNotStarted, Reasons: []string{"ContainerCreating", "PodInitializing"},
		Label: "not started", One: "did not start", Many: "did not start", Patience: slowStart, Startup: true, OfTemplate: true,
		Clues: []Clue{{Role: model.RoleVolume, Way: Removed}},
	},
	{
		Effect: model.EffectNotReady, Label: "not ready", One: "was not ready", Many: "were not ready",
		Patience: slowStart, Startup: true, OfTemplate: true,
		Clues: []Clue{
			{Field: "readinessProbe"},
			{Field: "startupProbe"},
			{Field: "readinessGates"},
			{Says: "readiness gate", Role: model.RoleKeeper},
		},
	},
	{Effect: model.EffectStalled, Label: "rollout stalled", One: "did not finish its rollout", Many: "did not finish their rollouts"},
	{
		Effect: model.EffectEvictionBlocked, Label: "eviction blocked", One: "could not be evicted", Many: "could not be evicted",
		Patience: pacedDrain,
	},
	{
		Effect: model.EffectCannotScale, Label: "cannot scale", One: "could not scale", Many: "could not scale", Patience: slowStart,
		Clues: []Clue{
			{Says: "missing request", Field: "resources.requests", Way: Dropped, Lingers: true},
			{Says: "multiple HPAs", Role: model.RoleScaled},
			{Field: "spec.metrics"},
		},
	},
	{Effect: model.EffectNodeNotReady, Label: "node not ready", One: "was not ready", Many: "were not ready"},
}

// scaledDown takes pods away on purpose, so it matters only beside a finding or other damage.
var scaledDown = Kind{Effect: model.EffectPodDeleted, Label: "pods deleted", One: "was deleted", Many: "were deleted"}

// killedByProbe are the clues for a container that died of SIGTERM or SIGKILL, which a kubelet sends when a probe fails.
var killedByProbe = []Clue{
	{Says: "exit code 143", Field: "livenessProbe", Delayed: true},
	{Says: "exit code 137", Field: "livenessProbe", Delayed: true},
	{Says: "exit code 143", Field: "startupProbe"},
	{Says: "exit code 137", Field: "startupProbe"},
}

// pullCredentials are the clues for a registry that turns the kubelet away with some word.
func pullCredentials(says string) []Clue {
	return []Clue{
		{Says: says, Role: model.RolePullSecret},
		{Says: says, Role: model.RoleKeeper},
		{Says: says, Field: "imagePullSecrets"},
		{Says: says, Role: model.RoleAccount, Field: "imagePullSecrets"},
	}
}
