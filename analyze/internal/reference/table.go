package reference

import "github.com/fieldtrail/fieldtrail/internal/model"

// entry says where objects of some resources point at others.
type entry struct {
	// from lists the resources that have the reference, with their API groups.
	from string
	// at is a gjson path to the reference, or to lists of them.
	at   string
	role model.Role
	// to is the resource that is pointed at, with its API group. A reference that gives a kind overrules it.
	to string
	// name is the member that holds the name. It is empty where the reference is the name itself.
	name string
	// by is how a reference without a name picks its objects.
	by picking
}

type picking int

const (
	byName picking = iota
	// byLabels is a plain map of labels. An empty one picks nothing.
	byLabels
	// bySelector is a LabelSelector. An empty one picks everything.
	bySelector
	// byPresence picks the namespace that the object is in.
	byPresence
)

const (
	// podSpec stands for a pod's spec, or for that in a workload's template.
	podSpec = "pod spec"

	containers = "[containers,initContainers].@flatten.#."

	clusterRoles = "clusterroles.rbac.authorization.k8s.io"

	bindings = "rolebindings.rbac.authorization.k8s.io clusterrolebindings.rbac.authorization.k8s.io"
	webhooks = "validatingwebhookconfigurations.admissionregistration.k8s.io mutatingwebhookconfigurations.admissionregistration.k8s.io"
	policies = "validatingadmissionpolicybindings.admissionregistration.k8s.io mutatingadmissionpolicybindings.admissionregistration.k8s.io"
	ingress  = "ingresses.networking.k8s.io"
	gateway  = "gateways.gateway.networking.k8s.io"
	routes   = "httproutes.gateway.networking.k8s.io grpcroutes.gateway.networking.k8s.io tlsroutes.gateway.networking.k8s.io " +
		"tcproutes.gateway.networking.k8s.io udproutes.gateway.networking.k8s.io"
)

var table = []entry{
	{from: podSpec, at: containers + "envFrom.#.configMapRef", role: model.RoleEnvironment, to: "configmaps", name: "name"},
	{from: podSpec, at: containers + "envFrom.#.secretRef", role: model.RoleEnvironment, to: "secrets", name: "name"},
	{from: podSpec, at: containers + "env.#.valueFrom.configMapKeyRef", role: model.RoleEnvironment, to: "configmaps", name: "name"},
	{from: podSpec, at: containers + "env.#.valueFrom.secretKeyRef", role: model.RoleEnvironment, to: "secrets", name: "name"},
	{from: podSpec, at: "volumes.#.configMap", role: model.RoleVolume, to: "configmaps", name: "name"},
	{from: podSpec, at: "volumes.#.secret", role: model.RoleVolume, to: "secrets", name: "secretName"},
	{from: podSpec, at: "volumes.#.projected.sources.#.configMap", role: model.RoleVolume, to: "configmaps", name: "name"},
	{from: podSpec, at: "volumes.#.projected.sources.#.secret", role: model.RoleVolume, to: "secrets", name: "name"},
	{from: podSpec, at: "volumes.#.persistentVolumeClaim", role: model.RoleVolume, to: "persistentvolumeclaims", name: "claimName"},
	{from: podSpec, at: "imagePullSecrets", role: model.RolePullSecret, to: "secrets", name: "name"},
	{from: podSpec, at: "serviceAccountName", role: model.RoleAccount, to: "serviceaccounts"},
	{from: podSpec, at: "priorityClassName", role: model.RoleClass, to: "priorityclasses.scheduling.k8s.io"},
	{from: podSpec, at: "runtimeClassName", role: model.RoleClass, to: "runtimeclasses.node.k8s.io"},
	{from: podSpec, at: "nodeName", role: model.RoleNode, to: "nodes"},
	{from: podSpec, at: "nodeSelector", role: model.RoleNode, to: "nodes", by: byLabels},
	{
		from: podSpec, at: "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
		role: model.RoleNode, to: "nodes", by: bySelector,
	},
	{
		from: podSpec, at: "affinity.[podAffinity,podAntiAffinity].#.requiredDuringSchedulingIgnoredDuringExecution.#.labelSelector",
		role: model.RoleNeighbour, to: "pods", by: bySelector,
	},
	{from: "serviceaccounts", at: "imagePullSecrets", role: model.RolePullSecret, to: "secrets", name: "name"},

	{from: "persistentvolumeclaims", at: "spec.volumeName", role: model.RoleVolume, to: "persistentvolumes"},
	{
		from: "persistentvolumeclaims persistentvolumes", at: "spec.storageClassName",
		role: model.RoleClass, to: "storageclasses.storage.k8s.io",
	},
	// A claim that names no class gets whichever is the default.
	{
		from: "persistentvolumeclaims", at: "[spec.storageClassName,!{}].0",
		role: model.RoleClass, to: "storageclasses.storage.k8s.io", by: bySelector,
	},

	{from: "services", at: "spec.selector", role: model.RoleSelected, to: "pods", by: byLabels},
	{from: "endpoints", at: "metadata.name", role: model.RoleAddressed, to: "services"},
	{from: "endpointslices.discovery.k8s.io", at: `metadata.labels.kubernetes\.io/service-name`, role: model.RoleAddressed, to: "services"},
	{from: "statefulsets.apps", at: "spec.serviceName", role: model.RoleBackend, to: "services"},
	{
		from: ingress, at: "[spec.defaultBackend.service,spec.rules.#.http.paths.#.backend.service]",
		role: model.RoleBackend, to: "services", name: "name",
	},
	{from: ingress, at: "spec.tls", role: model.RoleCertificate, to: "secrets", name: "secretName"},
	{from: ingress, at: "spec.ingressClassName", role: model.RoleClass, to: "ingressclasses.networking.k8s.io"},
	{from: routes, at: "spec.rules.#.backendRefs", role: model.RoleBackend, to: "services", name: "name"},
	{from: routes, at: "spec.parentRefs", role: model.RoleParent, to: gateway, name: "name"},
	{from: gateway, at: "spec.listeners.#.tls.certificateRefs", role: model.RoleCertificate, to: "secrets", name: "name"},
	{from: gateway, at: "spec.gatewayClassName", role: model.RoleClass, to: "gatewayclasses.gateway.networking.k8s.io"},
	{from: "referencegrants.gateway.networking.k8s.io", at: "spec", role: model.RoleGoverned, to: "namespaces", by: byPresence},
	{from: "apiservices.apiregistration.k8s.io", at: "spec.service", role: model.RoleBackend, to: "services", name: "name"},

	{from: "horizontalpodautoscalers.autoscaling", at: "spec.scaleTargetRef", role: model.RoleScaled, to: "deployments.apps", name: "name"},
	{from: "networkpolicies.networking.k8s.io", at: "spec.podSelector", role: model.RoleGoverned, to: "pods", by: bySelector},
	{from: "poddisruptionbudgets.policy", at: "spec.selector", role: model.RoleGoverned, to: "pods", by: bySelector},
	{from: "resourcequotas limitranges", at: "spec", role: model.RoleGoverned, to: "namespaces", by: byPresence},

	{from: bindings, at: "subjects", role: model.RoleGranted, to: "serviceaccounts", name: "name"},
	{from: bindings, at: "roleRef", role: model.RoleRules, to: "roles.rbac.authorization.k8s.io", name: "name"},
	{from: clusterRoles, at: "aggregationRule.clusterRoleSelectors", role: model.RoleRules, to: clusterRoles, by: bySelector},

	{from: webhooks, at: "webhooks.#.namespaceSelector", role: model.RoleGoverned, to: "namespaces", by: bySelector},
	{from: webhooks, at: "webhooks.#.clientConfig.service", role: model.RoleBackend, to: "services", name: "name"},
	{from: policies, at: "[spec.matchResources.namespaceSelector,!{}].0", role: model.RoleGoverned, to: "namespaces", by: bySelector},
	// Only the policy tells the kind of its parameters, which is mostly this one.
	{from: policies, at: "spec.paramRef", role: model.RoleRules, to: "configmaps", name: "name"},
	{
		from: "validatingadmissionpolicybindings.admissionregistration.k8s.io", at: "spec.policyName",
		role: model.RoleRules, to: "validatingadmissionpolicies.admissionregistration.k8s.io",
	},
	{
		from: "mutatingadmissionpolicybindings.admissionregistration.k8s.io", at: "spec.policyName",
		role: model.RoleRules, to: "mutatingadmissionpolicies.admissionregistration.k8s.io",
	},
}

// outsideNamespaces are the resources of the table, and of common owners, whose objects are in no namespace.
var outsideNamespaces = []string{
	"nodes", "namespaces", "persistentvolumes", "storageclasses", "priorityclasses", "runtimeclasses", "ingressclasses", "gatewayclasses",
	"clusterroles", "users", "groups", "validatingadmissionpolicies", "mutatingadmissionpolicies", "customresourcedefinitions",
}
