// Package apiserver runs the API server's own code for defaults and validation, on objects given as JSON text.
// Its schemes and feature gates are set up when they are first used.
package apiserver

import (
	"encoding/json"
	"sync"

	appsapi "k8s.io/api/apps/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/admissionregistration"
	admissionregistrationv1 "k8s.io/kubernetes/pkg/apis/admissionregistration/v1"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsv1 "k8s.io/kubernetes/pkg/apis/apps/v1"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	autoscalingv1 "k8s.io/kubernetes/pkg/apis/autoscaling/v1"
	autoscalingv2 "k8s.io/kubernetes/pkg/apis/autoscaling/v2"
	"k8s.io/kubernetes/pkg/apis/batch"
	batchv1 "k8s.io/kubernetes/pkg/apis/batch/v1"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/discovery"
	discoveryv1 "k8s.io/kubernetes/pkg/apis/discovery/v1"
	"k8s.io/kubernetes/pkg/apis/flowcontrol"
	flowcontrolv1 "k8s.io/kubernetes/pkg/apis/flowcontrol/v1"
	"k8s.io/kubernetes/pkg/apis/networking"
	networkingv1 "k8s.io/kubernetes/pkg/apis/networking/v1"
	"k8s.io/kubernetes/pkg/apis/node"
	nodev1 "k8s.io/kubernetes/pkg/apis/node/v1"
	"k8s.io/kubernetes/pkg/apis/policy"
	policyv1 "k8s.io/kubernetes/pkg/apis/policy/v1"
	"k8s.io/kubernetes/pkg/apis/rbac"
	rbacv1 "k8s.io/kubernetes/pkg/apis/rbac/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/pkg/apis/storage"
	storagev1 "k8s.io/kubernetes/pkg/apis/storage/v1"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// scheme has each group's internal types and its stable versions. The groups' install packages
// would do the same for every version, but at the start of every command.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	groups := runtime.NewSchemeBuilder(
		admissionregistration.AddToScheme, admissionregistrationv1.AddToScheme,
		apiextensions.AddToScheme, apiextensionsv1.AddToScheme,
		apps.AddToScheme, appsv1.AddToScheme,
		autoscaling.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme,
		batch.AddToScheme, batchv1.AddToScheme,
		core.AddToScheme, corev1.AddToScheme,
		discovery.AddToScheme, discoveryv1.AddToScheme,
		flowcontrol.AddToScheme, flowcontrolv1.AddToScheme,
		networking.AddToScheme, networkingv1.AddToScheme,
		node.AddToScheme, nodev1.AddToScheme,
		policy.AddToScheme, policyv1.AddToScheme,
		rbac.AddToScheme, rbacv1.AddToScheme,
		scheduling.AddToScheme, schedulingv1.AddToScheme,
		storage.AddToScheme, storagev1.AddToScheme,
	)
	utilruntime.Must(groups.AddToScheme(legacyscheme.Scheme)) // the one that the server's strategies use
	return legacyscheme.Scheme
})

// Knows reports whether the server's code for a kind is at hand.
func Knows(kind schema.GroupVersionKind) bool { return scheme().Recognizes(kind) }

// Defaulted returns an object as the oldest server reads it: respelt, without unknown fields, and with defaults.
// It fails for a kind that the package does not know, and for an object that does not fit its Go type.
func Defaulted(kind schema.GroupVersionKind, body model.Value) (model.Value, error) {
	defer asOldest()()
	internal, err := decode(kind, body)
	if err != nil {
		return model.Absent, err
	}
	// Some fields are filled in only on the way back, such as a pod's serviceAccount.
	versioned, err := scheme().UnsafeConvertToVersion(internal, kind.GroupVersion())
	if err != nil {
		return model.Absent, err
	}
	// Conversion also writes a DaemonSet's count of templates, which is zero only until the server has counted.
	if set, ok := versioned.(*appsapi.DaemonSet); ok && set.Annotations[appsapi.DeprecatedTemplateGeneration] == "0" {
		delete(set.Annotations, appsapi.DeprecatedTemplateGeneration)
	}
	text, err := json.Marshal(versioned)
	return model.Value(text), err
}

// Respelt returns an object as its Go type writes it, without defaults.
func Respelt(kind schema.GroupVersionKind, body model.Value) (model.Value, error) {
	versioned, err := unmarshal(kind, body)
	if err != nil {
		return model.Absent, err
	}
	text, err := json.Marshal(versioned)
	return model.Value(text), err
}

// decode reads an object into the internal type on which the server works.
func decode(kind schema.GroupVersionKind, body model.Value) (runtime.Object, error) {
	versioned, err := unmarshal(kind, body)
	if err != nil {
		return nil, err
	}
	scheme().Default(versioned)
	return scheme().UnsafeConvertToVersion(versioned, schema.GroupVersion{Group: kind.Group, Version: runtime.APIVersionInternal})
}

func unmarshal(kind schema.GroupVersionKind, body model.Value) (runtime.Object, error) {
	versioned, err := scheme().New(kind)
	if err != nil {
		return nil, err
	}
	err = kjson.Unmarshal([]byte(body), versioned)
	versioned.GetObjectKind().SetGroupVersionKind(kind)
	return versioned, err
}
