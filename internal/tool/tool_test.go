package tool

import (
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestAClientIsKnownByHowItsNameBegins(t *testing.T) {
	for _, c := range []struct {
		manager, userAgent string
		want               *Tool
	}{
		{"kubectl-edit", "", &kubectl},
		{"pipeline", "kubectl/v1.34.3 (linux/amd64)", &kubectl},
		{"helm", "", &helm},
		{"", "Helm/4.2.0", &helm},
		{"terraform-provider-helm_v2.17.0", "", &helm},
		{"helm-controller", "Helm/4.0.0", &helmRelease},
		{"kustomize-controller", "", &kustomization},
		{"argocd-controller", "kubectl/v1.34.3", &argoCD},
		{"argocd-application-controller", "", &argoCD},
		{"", "HashiCorp/1.0 Terraform/1.11.5", &terraform},
		{"pulumi-kubernetes-5f2a", "", &pulumi},
		{"helmsman", "", &none},
		{"argocd-server", "", &none},
		{"", "", &none},
	} {
		if got := Of(c.manager, c.userAgent); got != c.want {
			t.Errorf("%q with %q is %q %q, want %q %q", c.manager, c.userAgent, got.Name, got.Unit, c.want.Name, c.want.Unit)
		}
	}
}

func TestEveryEntryIsFoundAgainFromWhatRowsHold(t *testing.T) {
	for entry := range All() {
		manager := entry.Deploys.Manager
		style := entry.Style(manager, true, false, model.Application{Name: "shop"})
		if Of(manager, "") != entry || Named(entry.Name, manager) != entry || OfStyle(style) != entry {
			t.Errorf("%s under %s is taken for another", entry.Name, manager)
		}
		if entry.Title == "" || (entry.Runs.KeptIn == nil) != (entry.Runs.Follow == nil) ||
			(entry.Unit == "") != (entry.Marks.Read == nil) {
			t.Errorf("the entry of %s under %s is incomplete", entry.Name, manager)
		}
	}
}

func TestFlagsTakeTheirToolsDefaults(t *testing.T) {
	const released = `{"metadata":{"annotations":{"meta.helm.sh/release-name":"shop"}}}`
	const optioned = `{"metadata":{"annotations":{"argocd.argoproj.io/sync-options":"Prune=false, ServerSideApply=true"}}}`
	for _, c := range []struct {
		flags  model.DeployFlags
		target Target
		last   *model.DeployStyle
		want   model.DeployStyle
	}{
		{want: model.DeployStyle{Tool: "kubectl", Manager: model.ClientSideManager}},
		{flags: model.DeployFlags{ServerSide: new(true)}, want: model.DeployStyle{Tool: "kubectl", Manager: "kubectl", ServerSide: true}},
		{flags: model.DeployFlags{Release: "a"}, want: model.DeployStyle{Tool: "helm", Manager: "helm", ServerSide: true, Release: "a"}},
		{
			flags: model.DeployFlags{Tool: "helm"}, target: Target{Live: released}, last: &model.DeployStyle{},
			want: model.DeployStyle{Tool: "helm", Manager: "helm", Release: "shop"},
		},
		{flags: model.DeployFlags{Tool: "argocd"}, want: model.DeployStyle{Tool: "argocd", Manager: argoManager}},
		{
			flags: model.DeployFlags{Tool: "argocd"}, target: Target{Manifest: optioned},
			want: model.DeployStyle{Tool: "argocd", Manager: argoManager, ServerSide: true, Force: true},
		},
		{
			flags: model.DeployFlags{Tool: "flux"},
			want:  model.DeployStyle{Tool: "flux", Manager: "kustomize-controller", ServerSide: true, Force: true},
		},
	} {
		if got := OfFlags(c.flags).StyleFor(c.flags, c.target, c.last); got != c.want {
			t.Errorf("%+v gives %+v, want %+v", c.flags, got, c.want)
		}
	}
	if got, want := Choices(), []model.Tool{"kubectl", "flux", "helm", "argocd"}; !slices.Equal(got, want) {
		t.Errorf("a user can choose %v, want %v", got, want)
	}
}

func TestACopiedTrackingIDNamesNoApplication(t *testing.T) {
	const body = `{"metadata":{"name":"NAME","annotations":{"argocd.argoproj.io/tracking-id":"team_shop:apps/Deployment:shop/web"}}}`
	for name, want := range map[string]model.Application{"web": {Namespace: "team", Name: "shop"}, "web-5f2a": {}} {
		if got := argoCD.ApplicationOf(model.Value(strings.Replace(body, "NAME", name, 1))); got != want {
			t.Errorf("%s belongs to %v, want %v", name, got, want)
		}
	}
}

func TestAJQPathPicksItemsByTheirKeys(t *testing.T) {
	path := model.FieldPath("spec", "ports").Item(`[port=53,protocol="UDP"]`).Field("a.b")
	if got, want := inJQ(path), `.spec.ports[] | select(.port == 53 and .protocol == "UDP") | .["a.b"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
