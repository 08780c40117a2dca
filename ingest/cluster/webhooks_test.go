package cluster

import (
	"testing"

	admission "k8s.io/api/admissionregistration/v1"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestAWebhookSeesOnlyTheUpdatesThatItsRulesName(t *testing.T) {
	for _, test := range []struct {
		operation       admission.OperationType
		group, resource string
		want            bool
	}{
		{"UPDATE", "apps", "deployments", true},
		{"*", "*", "*", true},
		{"*", "*", "*/*", true},
		{"CREATE", "apps", "deployments", false},
		{"UPDATE", "", "*", false},
		{"UPDATE", "apps", "deployments/scale", false},
	} {
		webhook := admission.MutatingWebhook{Rules: []admission.RuleWithOperations{{
			Operations: []admission.OperationType{test.operation},
			Rule:       admission.Rule{APIGroups: []string{test.group}, Resources: []string{test.resource}},
		}}}
		if got := seesUpdatesOf(webhook, model.Object{Group: "apps", Resource: "deployments"}); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
