package tool

import (
	"slices"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestAKustomizationsInventoryNamesItsObjects(t *testing.T) {
	id := model.Object{Group: kustomizeGroup, Resource: "kustomizations", Namespace: "gitops", Name: "shop"}
	deployer, got := InventoryIn(id, `{"status":{"inventory":{"entries":[{"id":"shop_web__Service"},`+
		`{"id":"_shop__reader_rbac.authorization.k8s.io_ClusterRole"}]}}}`)
	want := []model.InventoryEntry{
		{Kind: "Service", Namespace: "shop", Name: "web"},
		{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "shop:reader"},
	}
	if !slices.Equal(got, want) || deployer.Application().Name != "shop" {
		t.Errorf("%s has %v, want %v", deployer, got, want)
	}
}

func TestAnObjectsOwnPruneOptionWinsOverItsApplications(t *testing.T) {
	for _, test := range []struct {
		application, object string
		kept, asks          bool
	}{
		{},
		{application: "Prune=false", kept: true},
		{application: "Prune=confirm", asks: true},
		{application: "Prune=false", object: "Replace=true, Prune=confirm", asks: true},
		{application: "Prune=confirm", object: "Prune=false", kept: true},
	} {
		application := `{"spec":{"syncPolicy":{"syncOptions":[` + quoted(test.application) + `]}}}`
		target := Target{
			DeployStyle: model.DeployStyle{Tool: argoName}, Settings: argoSettings(model.Object{}, model.Value(application)),
			Live: model.Value(`{"metadata":{"annotations":{"` + argoSyncOptions + `":` + quoted(test.object) + `}}}`),
		}
		if kept := target.Kept(); (kept != "") != test.kept || target.AsksToPrune() != test.asks {
			t.Errorf("%+v: it is kept since %q, and asks: %t", test, kept, target.AsksToPrune())
		}
	}
}
