package tool

import (
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestClass(t *testing.T) {
	for _, c := range []struct {
		username, manager string
		class             model.ActorClass
		byHand            bool
	}{
		{"oncall@example.com", "kubectl-edit", model.ClassPerson, true},
		{"oncall@example.com", "k9s", model.ClassPerson, true},
		{"oncall@example.com", "helm", model.ClassPerson, false},
		{"system:admin", "kubectl-patch", model.ClassPerson, true},
		{"", "kubectl-set", model.ClassPerson, true},
		{"kubernetes-admin", model.ClientSideManager, "", false},
		{"system:serviceaccount:ci:deployer", "kubectl-set", model.ClassPipeline, false},
		{"system:serviceaccount:argocd:application-controller", "argocd-controller", model.ClassPipeline, false},
		{"deploy@project.iam.gserviceaccount.com", "Go-http-client", model.ClassPipeline, false},
		{"system:serviceaccount:db:operator", "manager", model.ClassController, false},
		{"eks:addon-manager", "kubectl", model.ClassController, false},
		{"system:node:a", "kubelet", model.ClassController, false},
	} {
		actor := model.Actor{Manager: c.manager, Username: c.username}
		if ClassOf(actor) != c.class || actor.ByHand() != c.byHand {
			t.Errorf("%s is %q, by hand %t; want %q, %t", actor, ClassOf(actor), actor.ByHand(), c.class, c.byHand)
		}
	}
}
