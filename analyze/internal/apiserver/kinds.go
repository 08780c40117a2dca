package apiserver

import (
	"context"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/apis/networking"
	"k8s.io/kubernetes/pkg/apis/node"
	"k8s.io/kubernetes/pkg/apis/policy"
	"k8s.io/kubernetes/pkg/apis/rbac"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/pkg/apis/storage"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/podtemplate"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattributesclass"
)

// rules validate one kind, in its internal type. They may change the objects.
type rules struct {
	namespaced bool
	create     func(ctx context.Context, sent runtime.Object) field.ErrorList
	update     func(ctx context.Context, sent, stored runtime.Object) field.ErrorList
}

var secretKind = core.Kind("Secret")

var rulesByKind = sync.OnceValue(func() map[schema.GroupKind]rules {
	const namespaced, clusterWide = true, false
	return map[schema.GroupKind]rules{
		apps.Kind("DaemonSet"):                      ofStrategy(daemonset.Strategy),
		apps.Kind("Deployment"):                     ofStrategy(deployment.Strategy),
		apps.Kind("StatefulSet"):                    ofStrategy(statefulset.Strategy),
		autoscaling.Kind("HorizontalPodAutoscaler"): ofStrategy(horizontalpodautoscaler.Strategy),
		batch.Kind("CronJob"):                       ofStrategy(cronjob.Strategy),
		core.Kind("LimitRange"):                     ofStrategy(limitrange.Strategy),
		core.Kind("PodTemplate"):                    ofStrategy(podtemplate.Strategy),
		core.Kind("ResourceQuota"):                  ofStrategy(resourcequota.Strategy),
		networking.Kind("Ingress"):                  ofStrategy(ingress.Strategy),
		networking.Kind("IngressClass"):             ofStrategy(ingressclass.Strategy),
		networking.Kind("NetworkPolicy"):            ofStrategy(networkpolicy.Strategy),
		node.Kind("RuntimeClass"):                   ofStrategy(runtimeclass.Strategy),
		policy.Kind("PodDisruptionBudget"):          ofStrategy(poddisruptionbudget.Strategy),
		rbac.Kind("ClusterRole"):                    ofStrategy(clusterrole.Strategy),
		rbac.Kind("ClusterRoleBinding"):             ofStrategy(clusterrolebinding.Strategy),
		rbac.Kind("Role"):                           ofStrategy(role.Strategy),
		rbac.Kind("RoleBinding"):                    ofStrategy(rolebinding.Strategy),
		scheduling.Kind("PriorityClass"):            ofStrategy(priorityclass.Strategy),
		storage.Kind("CSIDriver"):                   ofStrategy(csidriver.Strategy),
		storage.Kind("StorageClass"):                ofStrategy(storageclass.Strategy),
		storage.Kind("VolumeAttributesClass"):       ofStrategy(volumeattributesclass.Strategy),

		// The strategies of these kinds would link etcd's client and 400 more packages, so their validation is called directly.
		apiextensions.Kind("CustomResourceDefinition"): ofFunction(clusterWide, validateDefinition),
		apps.Kind("ReplicaSet"):                        ofFunction(namespaced, validateReplicaSet),
		batch.Kind("Job"):                              ofFunction(namespaced, validateJob),
		core.Kind("Namespace"):                         ofFunction(clusterWide, validateNamespace),
		core.Kind("PersistentVolume"):                  ofFunction(clusterWide, validateVolume),
		core.Kind("PersistentVolumeClaim"):             ofFunction(namespaced, validateClaim),
		core.Kind("Pod"):                               ofFunction(namespaced, validatePod),
		core.Kind("Service"):                           ofFunction(namespaced, validateService),

		core.Kind("ConfigMap"):      ofPair(corevalidation.ValidateConfigMap, corevalidation.ValidateConfigMapUpdate),
		core.Kind("Endpoints"):      ofPair(corevalidation.ValidateEndpointsCreate, corevalidation.ValidateEndpointsUpdate),
		core.Kind("ServiceAccount"): ofPair(corevalidation.ValidateServiceAccount, corevalidation.ValidateServiceAccountUpdate),
		secretKind:                  ofPair(corevalidation.ValidateSecret, corevalidation.ValidateSecretUpdate),
	}
})

// strategy is what the server does with a kind's objects before it stores them.
type strategy interface {
	rest.RESTCreateStrategy
	rest.RESTUpdateStrategy
}

func ofStrategy(s strategy) rules {
	return rules{
		namespaced: s.NamespaceScoped(),
		create: func(ctx context.Context, sent runtime.Object) field.ErrorList {
			s.PrepareForCreate(ctx, sent)
			return rest.ValidateCreate(ctx, sent, s)
		},
		update: func(ctx context.Context, sent, stored runtime.Object) field.ErrorList {
			s.PrepareForUpdate(ctx, sent, stored)
			return rest.ValidateUpdate(ctx, sent, stored, s)
		},
	}
}

// ofFunction takes a function whose stored is nil for a create. It adds the rules that the kind's Go type declares in its tags.
func ofFunction[T any](namespaced bool, validate func(sent, stored *T) field.ErrorList) rules {
	declared := rest.DeclarativeValidation{Scheme: scheme()}
	return rules{
		namespaced: namespaced,
		create: func(ctx context.Context, sent runtime.Object) field.ErrorList {
			faults := validate(any(sent).(*T), nil)
			return declared.ValidateDeclaratively(ctx, sent, nil, faults, operation.Create, rest.DeclarativeValidationConfig{})
		},
		update: func(ctx context.Context, sent, stored runtime.Object) field.ErrorList {
			faults := validate(any(sent).(*T), any(stored).(*T))
			return declared.ValidateDeclaratively(ctx, sent, stored, faults, operation.Update, rest.DeclarativeValidationConfig{})
		},
	}
}

// ofPair is for a kind that has a namespace, and that the server validates just as it is sent.
func ofPair[T any](create func(sent *T) field.ErrorList, update func(sent, stored *T) field.ErrorList) rules {
	return ofFunction(true, func(sent, stored *T) field.ErrorList {
		if stored == nil {
			return create(sent)
		}
		return update(sent, stored)
	})
}
