package apiserver

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	definitionvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/api/persistentvolume"
	"k8s.io/kubernetes/pkg/api/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/api/service"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	"k8s.io/kubernetes/pkg/apis/batch"
	batchvalidation "k8s.io/kubernetes/pkg/apis/batch/validation"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
)

// Each function here prepares an object as its strategy would, and then calls the server's validation. stored is nil for a create.

func validateDefinition(sent, stored *apiextensions.CustomResourceDefinition) field.ErrorList {
	sent.Status = apiextensions.CustomResourceDefinitionStatus{}
	if stored != nil {
		sent.Status = *stored.Status.DeepCopy()
	}
	version, err := apiextensions.GetCRDStorageVersion(sent)
	if err == nil && !apiextensions.IsStoredVersion(sent, version) {
		sent.Status.StoredVersions = append(sent.Status.StoredVersions, version)
	}
	if stored == nil {
		return definitionvalidation.ValidateCustomResourceDefinition(context.Background(), sent)
	}
	// The server establishes a CRD within moments, in a write that a log may lack.
	established := apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}
	apiextensions.SetCRDCondition(stored, established)
	return definitionvalidation.ValidateCustomResourceDefinitionUpdate(context.Background(), sent, stored)
}

func validateReplicaSet(sent, stored *apps.ReplicaSet) field.ErrorList {
	if stored == nil {
		return appsvalidation.ValidateReplicaSet(sent, templateOptions(&sent.Spec.Template, nil))
	}
	return appsvalidation.ValidateReplicaSetUpdate(sent, stored, templateOptions(&sent.Spec.Template, &stored.Spec.Template))
}

// templateOptions also drops the fields that the server's feature gates leave out.
func templateOptions(sent, stored *core.PodTemplateSpec) corevalidation.PodValidationOptions {
	pod.DropDisabledTemplateFields(sent, stored)
	return pod.GetValidationOptionsFromPodTemplate(sent, stored)
}

func validateJob(sent, stored *batch.Job) field.ErrorList {
	if stored == nil {
		if !*sent.Spec.ManualSelector {
			selectByName(sent)
		}
		options := batchvalidation.JobValidationOptions{PodValidationOptions: templateOptions(&sent.Spec.Template, nil)}
		return batchvalidation.ValidateJobCreate(sent, options)
	}
	suspended := *stored.Spec.Suspend
	return batchvalidation.ValidateJobUpdate(sent, stored, batchvalidation.JobValidationOptions{
		PodValidationOptions:             templateOptions(&sent.Spec.Template, &stored.Spec.Template),
		AllowMutableSchedulingDirectives: suspended, AllowMutablePodResources: suspended,
	})
}

// selectByName stands in for the selector and the labels that the server generates.
func selectByName(job *batch.Job) {
	generated := map[string]string{batch.JobNameLabel: job.Name}
	job.Spec.Template.Labels = labels.Merge(job.Spec.Template.Labels, generated)
	job.Spec.ManualSelector, job.Spec.Selector = new(true), &metav1.LabelSelector{MatchLabels: generated}
}

// validateNamespace needs no stored one, since all that cannot change is kept by the server.
func validateNamespace(sent, _ *core.Namespace) field.ErrorList {
	return corevalidation.ValidateNamespace(sent)
}

func validateVolume(sent, stored *core.PersistentVolume) field.ErrorList {
	if stored == nil {
		persistentvolume.DropDisabledSpecFields(&sent.Spec, nil)
		return corevalidation.ValidatePersistentVolume(sent, corevalidation.ValidationOptionsForPersistentVolume(sent, nil))
	}
	persistentvolume.DropDisabledSpecFields(&sent.Spec, &stored.Spec)
	return corevalidation.ValidatePersistentVolumeUpdate(sent, stored, corevalidation.ValidationOptionsForPersistentVolume(sent, stored))
}

func validateClaim(sent, stored *core.PersistentVolumeClaim) field.ErrorList {
	var storedSpec *core.PersistentVolumeClaimSpec
	if stored != nil {
		storedSpec = &stored.Spec
		persistentvolumeclaim.NormalizeDataSources(storedSpec)
	}
	persistentvolumeclaim.DropDisabledFields(&sent.Spec, storedSpec)
	persistentvolumeclaim.EnforceDataSourceBackwardsCompatibility(&sent.Spec, storedSpec)
	persistentvolumeclaim.NormalizeDataSources(&sent.Spec)
	options := corevalidation.ValidationOptionsForPersistentVolumeClaim(sent, stored)
	if stored == nil {
		return corevalidation.ValidatePersistentVolumeClaim(sent, options)
	}
	if stored.Spec.VolumeName != "" && stored.Status.Phase == core.ClaimPending {
		stored.Status.Phase = core.ClaimBound // a log may lack the write of the status
	}
	sent.Status = stored.Status
	return corevalidation.ValidatePersistentVolumeClaimUpdate(sent, stored, options)
}

func validatePod(sent, stored *core.Pod) field.ErrorList {
	pod.DropDisabledPodFields(sent, stored)
	if stored == nil {
		options := pod.GetValidationOptionsFromPodSpecAndMeta(&sent.Spec, nil, &sent.ObjectMeta, nil)
		options.ResourceIsPod = true
		return corevalidation.ValidatePodCreate(sent, options)
	}
	// Admission puts back the tolerations that it added.
	for _, toleration := range stored.Spec.Tolerations {
		isSame := func(other core.Toleration) bool { return other.MatchToleration(&toleration) }
		if toleration.TolerationSeconds != nil && !slices.ContainsFunc(sent.Spec.Tolerations, isSame) {
			sent.Spec.Tolerations = append(sent.Spec.Tolerations, toleration)
		}
	}
	options := pod.GetValidationOptionsFromPodSpecAndMeta(&sent.Spec, &stored.Spec, &sent.ObjectMeta, &stored.ObjectMeta)
	options.ResourceIsPod = true
	for i := range min(len(sent.Spec.Containers), len(stored.Spec.Containers)) {
		abridgeVariables(&sent.Spec.Containers[i], &stored.Spec.Containers[i])
	}
	return corevalidation.ValidatePodUpdate(sent, stored, options)
}

// abridgeVariables cuts long lists of variables down to their first difference, which is all that it takes to refuse an update.
// The server's reason has a diff of the two specs, whose time grows with the square of their length.
func abridgeVariables(sent, stored *core.Container) {
	const long = 100
	if max(len(sent.Env), len(stored.Env)) < long {
		return
	}
	shared := 0
	for shared < min(len(sent.Env), len(stored.Env)) && equality.Semantic.DeepEqual(sent.Env[shared], stored.Env[shared]) {
		shared++
	}
	sent.Env = sent.Env[shared:min(shared+1, len(sent.Env))]
	stored.Env = stored.Env[shared:min(shared+1, len(stored.Env))]
}

func validateService(sent, stored *core.Service) field.ErrorList {
	if stored == nil {
		allocate(sent, &core.ServiceSpec{})
		return corevalidation.ValidateServiceCreate(sent)
	}
	allocate(stored, &core.ServiceSpec{})
	allocate(sent, &stored.Spec)
	return corevalidation.ValidateServiceUpdate(sent, stored)
}

// allocate gives a Service the addresses and ports that its type needs, and releases the stored ones that it does not.
func allocate(sent *core.Service, stored *core.ServiceSpec) {
	const anyNodePort = 30000
	spec := &sent.Spec
	switch {
	case spec.Type == core.ServiceTypeExternalName && spec.ClusterIP == stored.ClusterIP:
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = "", nil, nil, nil
	case spec.ClusterIP != "" && spec.ClusterIP != stored.ClusterIP && slices.Equal(spec.ClusterIPs, stored.ClusterIPs):
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	switch needed := service.NeedsHealthCheck(sent); {
	case needed && spec.HealthCheckNodePort == 0:
		spec.HealthCheckNodePort = anyNodePort
	case !needed && spec.HealthCheckNodePort == stored.HealthCheckNodePort:
		spec.HealthCheckNodePort = 0
	}
}
