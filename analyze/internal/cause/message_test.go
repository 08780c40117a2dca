package cause

import (
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestAMessageNamesAnObjectOnlyWithItsKind(t *testing.T) {
	for _, c := range []struct {
		message, resource, name string
		want                    bool
	}{
		{`configmap "web" not found`, "configmaps", "web", true},
		{`configmap "web" not found`, "secrets", "web", false},
		{`configmap "web-old" not found`, "configmaps", "web", false},
		{`couldn't find key url in Secret shop/db`, "secrets", "db", true},
		{`pods "web-1" is forbidden: exceeded quota: budget, requested: pods=1`, "resourcequotas", "budget", true},
		{`pods "web-1" is forbidden: no PriorityClass with name urgent was found`, "priorityclasses", "urgent", true},
		{`ValidatingAdmissionPolicy 'labels' with binding 'all' denied request`, "validatingadmissionpolicies", "labels", true},
		{`admission webhook "check.example.com" denied the request`, "validatingwebhookconfigurations", "policy", true},
		{`configmaps "web" is forbidden: User "system:serviceaccount:shop:web" cannot patch resource "configmaps"`, "configmaps", "web", false},
		{`configmaps "web" is forbidden: User "system:serviceaccount:shop:web" cannot patch resource "configmaps"`, "serviceaccounts", "web", false},
	} {
		named := &thing{Object: model.Object{Resource: c.resource, Name: c.name}}
		named.profiles = []*model.Profile{{Links: model.Links{Aliases: []string{"check.example.com"}}}}
		if got := namesObject(c.message, named); got != c.want {
			t.Errorf("%s names %s: got %t", c.message, named.Object, got)
		}
	}
}
