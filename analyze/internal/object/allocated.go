package object

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Allocated reports whether the server itself chooses the value at a path, after the
// field manager has run. No request predicts such a value, and nobody owns it.
func (k *Kind) Allocated(path model.Path) bool {
	return MarksDeletion(path) || k.BuiltIn && slices.ContainsFunc(allocations[k.GVK.Kind], path.EndsWith)
}

// MarksDeletion recognises the fields that a delete sets on an object that lingers.
func MarksDeletion(path model.Path) bool { return slices.Contains(deletionPaths, path) }

var (
	deletionPaths = Under(MetadataPath, "deletionTimestamp", "deletionGracePeriodSeconds")

	// allocations holds the ends of paths, by kind.
	allocations = map[string][]model.Path{
		"Service":   Under("", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "nodePort", "healthCheckNodePort"),
		"DaemonSet": Under("", "deprecated.daemonset.template.generation"),
		"Job": append(Under("", "controller-uid", "job-name", "batch.kubernetes.io/controller-uid",
			"batch.kubernetes.io/job-name"), SpecPath.Field("selector")),
		"Namespace": append(Under("", "kubernetes.io/metadata.name"), SpecPath.Field("finalizers")),
	}
)

// Cleared reports whether the server itself removes the value at a path, because the
// object has changed so that it has no use for it. Its owners keep their entries.
func (k *Kind) Cleared(object model.Value, path model.Path) bool {
	if !k.BuiltIn || k.GVK.Kind != "Service" {
		return false
	}
	if path.Within(model.FieldPath("spec", "sessionAffinityConfig")) {
		return Text(object, "spec", "sessionAffinity") != "ClientIP"
	}
	types, dependent := serviceTypesUsing[path.Key()]
	return dependent && path.Within(SpecPath) && !slices.Contains(types, Text(object, "spec", "type"))
}

var serviceTypesUsing = map[string][]string{
	"nodePort":                      {"NodePort", "LoadBalancer"},
	"externalTrafficPolicy":         {"NodePort", "LoadBalancer"},
	"internalTrafficPolicy":         {"ClusterIP", "NodePort", "LoadBalancer"},
	"healthCheckNodePort":           {"LoadBalancer"},
	"allocateLoadBalancerNodePorts": {"LoadBalancer"},
	"loadBalancerClass":             {"LoadBalancer"},
}
