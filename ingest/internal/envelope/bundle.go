package envelope

import (
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

// bundled lists the kinds that support bundles, such as Troubleshoot's and OpenShift Insights', write without their kind.
// A kind that ends in a slash is in a namespace. After a colon come the other names under which a bundle files it.
var bundled = map[string]string{
	"v1": "Namespace Node PersistentVolume:pvs ConfigMap/ Endpoints/ Event/ LimitRange/ PersistentVolumeClaim/:pvcs Pod/ " +
		"ResourceQuota/ Secret/ Service/ ServiceAccount/",
	"admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
	"apiextensions.k8s.io/v1":         "CustomResourceDefinition:crd",
	"apps/v1":                         "DaemonSet/ Deployment/ ReplicaSet/ StatefulSet/",
	"batch/v1":                        "CronJob/ Job/",
	"certificates.k8s.io/v1":          "CertificateSigningRequest",
	"coordination.k8s.io/v1":          "Lease/",
	"discovery.k8s.io/v1":             "EndpointSlice/",
	"networking.k8s.io/v1":            "Ingress/ IngressClass NetworkPolicy/",
	"policy/v1":                       "PodDisruptionBudget/:pdbs",
	"rbac.authorization.k8s.io/v1":    "ClusterRole ClusterRoleBinding Role/ RoleBinding/",
	"scheduling.k8s.io/v1":            "PriorityClass",
	"storage.k8s.io/v1":               "StorageClass VolumeAttachment",

	"config.openshift.io/v1": "APIServer Authentication ClusterOperator ClusterVersion:version FeatureGate Image Infrastructure " +
		"Ingress Network OAuth Proxy Scheduler",
	"image.openshift.io/v1":                  "ImageStream/",
	"imageregistry.operator.openshift.io/v1": "ImagePruner",
	"network.openshift.io/v1":                "HostSubnet",
	"security.openshift.io/v1":               "SecurityContextConstraints:securitycontextconstraint",
}

// filing is where a bundle keeps the objects of a kind.
type filing struct {
	word       string
	namespaced bool
}

var kindsByFiling = sync.OnceValue(func() map[filing]schema.GroupVersionKind {
	kinds := map[filing]schema.GroupVersionKind{}
	for apiVersion, entries := range bundled {
		for entry := range strings.FieldsSeq(entries) {
			name, alias, _ := strings.Cut(entry, ":")
			name, namespaced := strings.CutSuffix(name, "/")
			kind := schema.FromAPIVersionAndKind(apiVersion, name)
			plural, singular := meta.UnsafeGuessKindToResource(kind)
			for _, word := range strings.Fields(plural.Resource + " " + singular.Resource + " " + alias) {
				kinds[filing{word, namespaced}] = kind
			}
		}
	}
	return kinds
})

var withoutSeparators = strings.NewReplacer("-", "", "_", "").Replace

// typedByPath gives an object the kind that its place in a bundle tells, or returns nil. Only the file's own name and
// the nearest folder can tell it, apart from those that are named after the object or its namespace.
func typedByPath(object rawjson.Value, file string) rawjson.Value {
	metadata := object.Get("metadata")
	name, namespace := metadata.Get("name").String(), metadata.Get("namespace").String()
	parts := strings.FieldsFunc(strings.TrimSuffix(file, path.Ext(file)), func(r rune) bool { return r == '/' || r == '!' })
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == name || part == namespace })
	nearest := parts[max(len(parts)-2, 0):]
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if stem == name || stem == namespace {
		nearest = parts[max(len(parts)-1, 0):]
	}
	for _, part := range slices.Backward(nearest) {
		kind, known := kindsByFiling()[filing{withoutSeparators(strings.ToLower(part)), namespace != ""}]
		if known && canBe(object, kind) {
			return WithType(object, rawjson.Quote([]byte(kind.GroupVersion().String())), []byte(kind.Kind))
		}
	}
	return nil
}

// canBe reports whether nothing in an object speaks against a kind.
func canBe(object rawjson.Value, kind schema.GroupVersionKind) bool {
	own := object.Get("kind")
	if own != nil && !own.Is(kind.Kind) {
		return false
	}
	apiVersions := []string{object.Get("apiVersion").String()}
	for entry := range object.Get("metadata", "managedFields").Elements() {
		apiVersions = append(apiVersions, entry.Get("apiVersion").String())
	}
	return !slices.ContainsFunc(apiVersions, func(apiVersion string) bool {
		return apiVersion != "" && schema.FromAPIVersionAndKind(apiVersion, "").Group != kind.Group
	})
}
