package cluster

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// nameWebhooks tells each object that exists which mutating webhooks an update of it passes through.
// Few pipelines may list those, and without them an answer only lacks a caveat, so a failure is passed over.
func (r *deployReader) nameWebhooks(ctx context.Context, wanted []Wanted) {
	var webhooks []admission.MutatingWebhook
	resource := admission.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")
	_, _ = r.list(ctx, Selection{}.target(resource, "MutatingWebhookConfiguration", false, ""), func(revisions []Revision) error {
		for _, revision := range revisions {
			var configuration admission.MutatingWebhookConfiguration
			if json.Unmarshal(revision.Body, &configuration) == nil {
				webhooks = append(webhooks, configuration.Webhooks...)
			}
		}
		return nil
	})
	for i := range wanted {
		w := &wanted[i]
		own, exists := r.labels[w.Object]
		for _, webhook := range webhooks {
			if exists && seesUpdatesOf(webhook, w.Object) && selects(webhook.ObjectSelector, own) && r.reaches(ctx, webhook, w.Object) {
				w.Webhooks = append(w.Webhooks, webhook.Name)
			}
		}
	}
}

func seesUpdatesOf(webhook admission.MutatingWebhook, object model.Object) bool {
	return slices.ContainsFunc(webhook.Rules, func(rule admission.RuleWithOperations) bool {
		hasResource := hasOrAll(rule.Resources, object.Resource) || slices.Contains(rule.Resources, "*/*")
		return hasResource && hasOrAll(rule.APIGroups, object.Group) && hasOrAll(rule.Operations, admission.Update)
	})
}

func hasOrAll[Text ~string](list []Text, one Text) bool {
	return slices.Contains(list, one) || slices.Contains(list, "*")
}

// reaches reports whether a webhook may be for an object's namespace.
func (r *deployReader) reaches(ctx context.Context, webhook admission.MutatingWebhook, object model.Object) bool {
	if object.Namespace == "" {
		return true
	}
	t := Selection{}.target(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, "Namespace", false, object.Namespace)
	if _, read := r.labels[t.object]; !read {
		revision, _ := r.get(ctx, t, t.object)
		r.labels[t.object] = labelsOf(revision.Body)
	}
	// A namespace always has the label with its name, so one without any could not be read.
	return len(r.labels[t.object]) == 0 || selects(webhook.NamespaceSelector, r.labels[t.object])
}

func selects(selector *metav1.LabelSelector, among labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(among)
}

func labelsOf(body []byte) labels.Set {
	set := labels.Set{}
	for key, value := range gjson.GetBytes(body, "metadata.labels").ForEach {
		set[key.Str] = value.Str
	}
	return set
}
