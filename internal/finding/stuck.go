package finding

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var stuck = entry{
	name:     "Stuck deletion",
	headline: always("{object} is deleted, but the finalizer {old} holds it"),
	sentence: func(r Row) prose.Phrase {
		deleted := "{object} was deleted"
		if r.Other.Known() {
			deleted += " by {other}"
		}
		_, builtIn := r.BuiltInFinalizer()
		switch {
		case r.awaitsDiscovery():
			return r.say(deleted + ", but the server cannot list all that is in it: {detail}.")
		case r.Cause == model.CauseDependents:
			return r.say(deleted + ", but it waits for what it owns: {detail}.")
		case builtIn && r.Detail != "":
			return r.say(deleted + ", but the finalizer {old} holds it while it is in use by {detail}.")
		case r.Cause == model.CauseContent && r.Detail != "":
			return r.say(deleted + ", but it waits for what is in it: {detail}.")
		case r.Cause == model.CauseContent:
			return r.say(deleted + ", but the finalizer {old} holds it until all in it has gone.")
		case r.Known():
			return r.say(deleted + ", but the finalizer {old}, which {actor} added, still holds it." + controllerFates[r.Cause])
		}
		return r.say(deleted + ", but the finalizer {old} still holds it.")
	},
	remedy: func(r Row) remedy {
		if r.awaitsDiscovery() {
			return remedy{"Get the APIService of that group answering again, or delete it if its server is gone for good. " +
				"Until then no namespace can be deleted.", NoCure}
		}
		if r.Cause == model.CauseContent {
			return remedy{"End what holds the objects in the namespace, and it goes by itself. " +
				"If its own finalizer is removed, they stay in storage, and return with the next namespace of that name.", CureRelease}
		}
		if own, builtIn := r.BuiltInFinalizer(); builtIn {
			return remedy{own.Wait + " " + own.Undone, CureRelease}
		}
		return remedy{"Get the finalizer's controller running again, so that it cleans up and lets the object go. " +
			"Removing the finalizer by hand skips that clean-up.", CureRelease}
	},
}

// AwaitsOthers recognises a stuck object that only waits for others, in it or owned by it, to go.
func (r Row) AwaitsOthers() bool {
	return r.Cause == model.CauseContent || r.Cause == model.CauseDependents
}

// awaitsDiscovery recognises a namespace that waits for an aggregated API which does not answer.
func (r Row) awaitsDiscovery() bool {
	return r.Cause == model.CauseContent && strings.Contains(r.Detail, "Discovery failed")
}

var controllerFates = map[model.Cause]string{
	model.CauseControllerDeleted:     " Its controller, {detail}, has been deleted.",
	model.CauseControllerStopped:     " Its controller, {detail}, is scaled to zero.",
	model.CauseControllerUnavailable: " Its controller, {detail}, is not available.",
	model.CauseControllerRefused:     " The server refuses that controller's writes to the object.",
}

// NameWorkload spells the workload of a finalizer's controller as the Detail of a stuck finding.
func NameWorkload(workload model.Object) string {
	return workload.String() + " in " + workload.Namespace
}

// Controller returns the workload that a stuck finding names, if it names one.
func (r Row) Controller() (workload model.Object, named bool) {
	if r.Kind != model.KindStuck || r.AwaitsOthers() {
		return workload, false
	}
	object, namespace, named := strings.Cut(r.Detail, " in ")
	resource, name, _ := strings.Cut(object, "/")
	return model.Object{Cluster: r.Object.Cluster, Group: "apps", Resource: resource, Namespace: namespace, Name: name}, named
}

// Finalizer is one of Kubernetes's own finalizers.
type Finalizer struct {
	// Wait says what ends it in the ordinary way, and Undone what removing it by hand leaves undone.
	Wait, Undone string
}

// ForegroundFinalizer holds an object until all that it owns has gone.
const ForegroundFinalizer model.Value = `"foregroundDeletion"`

var builtInFinalizers = map[model.Value]Finalizer{
	`"kubernetes.io/pvc-protection"`: {
		"The claim goes once no pod uses it, so delete or change those pods.",
		"Without the finalizer, the volume may be released and wiped while a pod still writes to it.",
	},
	`"kubernetes.io/pv-protection"`: {
		"The volume goes once no claim is bound to it, so delete the claim.",
		"Without the finalizer, the claim is left bound to nothing.",
	},
	`"external-provisioner.volume.kubernetes.io/finalizer"`: {
		"The volume goes once its CSI driver has deleted the disk, so look at that driver's log.",
		"Without the finalizer, the disk stays at the storage provider.",
	},
	`"service.kubernetes.io/load-balancer-cleanup"`: {
		"The Service goes once its load balancer is deleted, so look at the cloud controller's log.",
		"Without the finalizer, the load balancer and its address stay at the provider.",
	},
	`"batch.kubernetes.io/job-tracking"`: {
		"The pod goes once the Job controller has counted it, so see that kube-controller-manager runs.",
		"Without the finalizer, the Job never counts this pod as succeeded or failed.",
	},
	ForegroundFinalizer: {
		"The object goes once all that it owns has gone, so end what holds those objects.",
		"Without the finalizer, it goes first, and they are deleted afterwards.",
	},
	`"orphan"`: {
		"The object goes once the garbage collector has released all that it owns, so see that kube-controller-manager runs.",
		"Without the finalizer, the objects that were meant to stay are deleted too.",
	},
	`"customresourcecleanup.apiextensions.k8s.io"`: {
		"The definition goes once all its objects have gone, so end what holds those objects.",
		"Without the finalizer, they stay in storage, and return if the definition is made again.",
	},
}

// BuiltInFinalizer describes the finalizer of a stuck finding, if it is one of Kubernetes's own.
func (r Row) BuiltInFinalizer() (_ Finalizer, builtIn bool) {
	own, builtIn := builtInFinalizers[r.Old]
	return own, builtIn
}
