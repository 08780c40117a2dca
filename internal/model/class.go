package model

import (
	"slices"
	"strings"
)

// ActorClass says what sort of writer an actor is. It is empty where the evidence does not tell. See tool.ClassOf.
type ActorClass string

// The classes of actor.
const (
	ClassPerson     ActorClass = "person"
	ClassPipeline   ActorClass = "pipeline"
	ClassController ActorClass = "controller"
)

// The managers of kubectl's applies, which people and pipelines both run, and of some of its other commands.
const (
	ClientSideManager = "kubectl-client-side-apply"
	ServerSideManager = "kubectl"
	// EditManager, PatchManager and CreateManager are those of its commands that send a whole object, and are no apply.
	EditManager   = "kubectl-edit"
	PatchManager  = "kubectl-patch"
	CreateManager = "kubectl-create"
	// LastAppliedManager holds only the annotation, while kubectl migrates an object to server-side apply.
	LastAppliedManager = "kubectl-last-applied"
)

// LooksLikePerson reports whether the user's name or the client suggests a person.
func (a Actor) LooksLikePerson() bool {
	return a.UsesInteractiveTool() || a.isNamedPerson() || strings.Contains(a.Username, "@")
}

// IsMachine reports whether the user is known to be no person's account.
func (a Actor) IsMachine() bool {
	return strings.HasPrefix(a.Username, "system:") && a.Username != "system:admin" ||
		strings.HasSuffix(a.Username, ".gserviceaccount.com") || a.IsControlPlane() || a.isNamedPipeline()
}

// MayBePerson reports whether the user is known, and not known to be a machine.
func (a Actor) MayBePerson() bool { return a.Username != "" && !a.IsMachine() }

// UsesKubectl recognises the managers of all of kubectl's commands.
func (a Actor) UsesKubectl() bool { return strings.HasPrefix(a.Manager, "kubectl") }

// IsControlPlane recognises the API server, the scheduler, kubelets, the built-in controllers and a cloud's own managers.
func (a Actor) IsControlPlane() bool {
	components := []string{"system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", "aksService"}
	return slices.Contains(components, a.Username) ||
		a.IsKubelet() || strings.HasPrefix(a.Username, "eks:") ||
		strings.HasPrefix(a.Username, "system:serviceaccount:kube-system:") && a.Manager == "kube-controller-manager"
}

// IsBuiltIn recognises Kubernetes's own components, which only carry out what others ask for. A cloud's managers are none.
func (a Actor) IsBuiltIn() bool {
	return a.IsControlPlane() && strings.HasPrefix(a.Username, "system:")
}

// MayRetirePods recognises the controllers that delete pods when a workload is scaled down or rolled out.
func (a Actor) MayRetirePods() bool {
	return a.isBuiltInController("replicaset-controller", "statefulset-controller", "replication-controller")
}

// MayEmptyNamespaces recognises the controllers that delete the objects of a namespace that is going.
func (a Actor) MayEmptyNamespaces() bool {
	return a.isBuiltInController("namespace-controller", "generic-garbage-collector")
}

// MayCollectGarbage recognises the controller that deletes the objects whose owners have gone.
func (a Actor) MayCollectGarbage() bool { return a.isBuiltInController("generic-garbage-collector") }

// IsNamespaceController recognises that controller only where it runs under an account of its own.
func (a Actor) IsNamespaceController() bool {
	return a.Username == "system:serviceaccount:kube-system:namespace-controller"
}

// isBuiltInController also holds for the controller manager's own user, under which all of them may run.
func (a Actor) isBuiltInController(accounts ...string) bool {
	account, ok := strings.CutPrefix(a.Username, "system:serviceaccount:kube-system:")
	return ok && slices.Contains(accounts, account) || a.Username == "system:kube-controller-manager"
}

// IsKubelet recognises a node's account.
func (a Actor) IsKubelet() bool { return strings.HasPrefix(a.Username, "system:node:") }

// ByHand reports whether a person wrote with kubectl or a console.
func (a Actor) ByHand() bool {
	applies := a.Manager == ServerSideManager || a.Manager == ClientSideManager
	return !a.IsMachine() && a.LooksLikePerson() && (applies || a.UsesInteractiveTool())
}

// IsAutoscaler recognises the HorizontalPodAutoscaler's controller and KEDA. subresource is what the actor wrote to.
func (a Actor) IsAutoscaler(subresource string) bool {
	return subresource == "scale" && a.Manager == "kube-controller-manager" ||
		strings.HasSuffix(a.Username, ":horizontal-pod-autoscaler") || a.IsKEDA()
}

// IsKEDA recognises KEDA's operator.
func (a Actor) IsKEDA() bool {
	return a.Manager == "keda" || strings.HasSuffix(a.Username, ":keda-operator")
}

// UsesInteractiveTool recognises kubectl's imperative commands, k9s and browsers.
func (a Actor) UsesInteractiveTool() bool {
	return strings.HasPrefix(a.Manager, "kubectl-") && a.Manager != ClientSideManager && a.Manager != LastAppliedManager ||
		a.Manager == "k9s" || a.Manager == "Mozilla"
}
