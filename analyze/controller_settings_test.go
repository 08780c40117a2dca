package analyze

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

const (
	argoApplier   = "argo/argocd-controller"
	argoOwn       = "argo/argocd-application-controller"
	fluxApplier   = "flux/kustomize-controller"
	fluxReleaser  = "flux/helm-controller"
	inApplication = "'annotations':{'argocd.argoproj.io/tracking-id':'shop:/ConfigMap:shop/web'}"
	inHelmRelease = "'labels':{'app.kubernetes.io/managed-by':'Helm'}," +
		"'annotations':{'meta.helm.sh/release-name':'shop','meta.helm.sh/release-namespace':'shop'}"
)

func marked(manifest, marks string) string {
	return strings.Replace(manifest, "'name':'web'", "'name':'web',"+marks, 1)
}

func inKustomization(name string) string {
	return "'labels':{'kustomize.toolkit.fluxcd.io/name':'" + name + "','kustomize.toolkit.fluxcd.io/namespace':'shop'}"
}

// configure gives the story's deployer an own object, named shop, with a spec.
func (s *story) configure(manager, spec string) {
	own := tool.Of(manager, "").Settings
	id := Object{Group: own.Group, Resource: own.Resource, Namespace: "shop", Name: "shop"}
	found := tool.SettingsIn(id, s.compact("{'spec':{"+spec+"}}"))
	s.job.Settings = model.IndexSettings(found...)
}

// share adds an argocd-cm.
func (s *story) share(data string) {
	s.job.Settings[""] = tool.SettingsIn(Object{Resource: "configmaps", Name: "argocd-cm"}, s.compact("{'data':{"+data+"}}"))
}

func (s *story) dryRun(actor, body string) *Observation {
	o := s.apply(actor, body, true)
	o.DryRun = true
	return o
}

func TestTryFollowsAnApplicationsSettings(t *testing.T) {
	const (
		rule      = "'ignoreDifferences':[{'kind':'ConfigMap','jsonPointers':['/data/a']}]"
		reverts   = ".data.a 2 to 1"
		overrides = "high override kubectl-patch"
	)
	options := func(list string) string { return "'syncPolicy':{'syncOptions':[" + list + "]}" }
	s, manifest := newStory(t, "", "configmaps"), configMap("'a':'1'")
	s.apply(argoApplier, marked(manifest, inApplication), true)
	s.patch(hotfixer, "{'data':{'a':'2','extra':'1'}}")

	unseen := s.tried(asBefore, manifest, "unknown", reverts, overrides)
	if !strings.Contains(unseen.Reason, "snapshot -A applications.argoproj.io") {
		t.Errorf("the reason does not say what would show the settings: %s", unseen.Reason)
	}
	s.tried(asBefore, configMap("'a':'2','b':'1'"), "changed", ".data.b (absent) to 1")

	s.configure("argocd-controller", rule+","+options("'ServerSideApply=true'"))
	if p := s.tried(asBefore, manifest, "changed", reverts, overrides); !p.Style.ServerSide {
		t.Errorf("it is played as %+v", p.Style)
	}
	s.configure("argocd-controller", rule+","+options("'ServerSideApply=true','ApplyOutOfSyncOnly=true'"))
	s.tried(asBefore, manifest, "unchanged")
	s.configure("argocd-controller", rule+","+options("'Replace=true','RespectIgnoreDifferences=true'"))
	s.share("")
	s.tried(model.DeployFlags{Tool: "argocd"}, manifest, "changed", ".data.extra 1 to (absent)", overrides)
	s.forecasts(".data.extra revert")

	s.configure("argocd-controller", options("'ServerSideApply=true','RespectIgnoreDifferences=true'"))
	s.tried(asBefore, manifest, "unknown", reverts, overrides)
	for _, shared := range []string{
		"'resource.customizations.ignoreDifferences.ConfigMap':'jsonPointers: [/data/a]'",
		"'resource.customizations.ignoreDifferences.all':'managedFieldsManagers: [kubectl-patch]'",
		`'resource.customizations':'ConfigMap:\n  ignoreDifferences: |\n    jqPathExpressions: [.data.a]'`,
	} {
		s.share(shared)
		s.tried(asBefore, manifest, "unchanged")
	}
	s.share("'resource.customizations.ignoreDifferences.apps_ConfigMap':'jsonPointers: [/data/a]','resource.customizations':'{'")
	s.tried(asBefore, manifest, "changed", reverts, overrides)
}

func TestTryFollowsAKustomizationsSettings(t *testing.T) {
	s := newStory(t, "", "configmaps")
	stored := strings.Replace(configMap("'zone':'north'"), "'data'", "'immutable':true,'data'", 1)
	s.apply(fluxApplier, marked(stored, inKustomization("shop")), true)
	with := func(zone string) string { return strings.Replace(stored, "north", zone, 1) }

	s.tried(asBefore, with("${zone}"), "unknown")
	s.configure("kustomize-controller", "'postBuild':{'substitute':{'zone':'north'}}")
	s.tried(asBefore, with("${zone}"), "unchanged")
	s.tried(asBefore, with("${other:=nor}th"), "unchanged")
	s.tried(asBefore, with("south"), "refused")
	s.configure("kustomize-controller", "'postBuild':{'substituteFrom':[{'kind':'Secret','name':'zones'}]}")
	s.tried(asBefore, with("${zone:=north}"), "unknown")

	s.configure("kustomize-controller", "'force':true,'suspend':true,'commonMetadata':{'labels':{'team':'a'}}")
	p := s.tried(asBefore, with("south"), "changed", ".data.zone north to south", ".metadata.labels.team (absent) to a")
	if caveats := strings.Join(p.Caveats, " "); !strings.Contains(caveats, "makes it anew") || !strings.Contains(caveats, "suspended") {
		t.Errorf("the caveats are %q", caveats)
	}
}

func TestAHelmReleaseWithNothingToUpgradeOnlyCorrectsDrift(t *testing.T) {
	s, manifest := newStory(t, "", "configmaps"), configMap("'a':'1','b':'1'")
	s.apply(fluxReleaser, marked(manifest, inHelmRelease), true)
	s.patch(hotfixer, "{'data':{'a':'2','b':'2'}}")
	for spec, want := range map[string][]string{
		"":                                    nil,
		"'driftDetection':{'mode':'enabled'}": {".data.a", ".data.b"},
		"'driftDetection':{'mode':'enabled','ignore':[{'paths':['/data/a']}]}": {".data.b"},
	} {
		s.configure("helm-controller", spec)
		for _, flags := range []model.DeployFlags{asBefore, {Release: "shop"}, {Tool: "flux"}} {
			upgrade := s.tried(flags, manifest, "changed", ".data.a 2 to 1", ".data.b 2 to 1",
				"high override kubectl-patch", "high override kubectl-patch")
			if !upgrade.SameManifest || upgrade.Awaiting != "release shop/shop" || upgrade.Style.Manager != "helm-controller" {
				t.Errorf("with %+v: %+v", flags, upgrade)
			}
		}
		idle, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(manifest), NoUpgrade: true})
		must(t, err)
		var changed []string
		for _, c := range idle.Changes {
			changed = append(changed, c.Path.String())
		}
		s.equal("the changes under "+spec, changed, want...)
	}

	// A correction is no manifest, and the entry that it leaves keeps the field when the chart drops it.
	s.patch(fluxReleaser, "[{'op':'replace','path':'/data/a','value':'1'},{'op':'replace','path':'/data/b','value':'1'}]")
	dropped, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(configMap("'a':'1'"))})
	must(t, err)
	if dropped.Verdict != model.VerdictUnchanged || !dropped.Style.ServerSide {
		t.Errorf("dropping a corrected field: %+v", dropped)
	}
}

func TestAnApplicationIsOneWriter(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.write(model.VerbCreate, argoOwn, marked(configMap("'a':'1','b':'1'"), inApplication)).Code = 201
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.forecasts(".data.a revert") // what it replaces is its intent
	s.apply("other-account/argocd-controller", marked(configMap("'a':'2','b':'2'"), inApplication), true)
	s.findings("medium override .data.a " + hotfixer + " " + argoOwn + " patch")
}

func TestTwoKustomizationsAreTwoWriters(t *testing.T) {
	s := newStory(t, "", "configmaps")
	of := func(name string) string { return marked(configMap("'a':'"+name+"'"), inKustomization(name)) }
	s.apply(fluxApplier, of("one"), true)
	s.apply(fluxApplier, of("two"), true)
	s.states() // so far, the object has only moved
	s.apply(fluxApplier, of("one"), true)
	s.states("override w3 open", "override w3 open", "drift w3 open", "drift w3 open")
	named := func(f model.Finding) bool {
		return strings.Contains(f.Summary, "the Kustomization shop/one") && strings.Contains(f.Summary, "the Kustomization shop/two")
	}
	if !slices.ContainsFunc(run(s, s.job).Findings, named) {
		t.Error("no finding names both")
	}

	late := s.dryRun(fluxApplier, of("one"))
	late.Received, late.Completed = late.Received.Add(3*time.Hour), late.Completed.Add(3*time.Hour)
	s.states("override w3 fixed w3", "override w3 fixed w3")
}

func TestOnlyADryRunThatChangesNothingStatesAnIntent(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply(fluxApplier, configMap("'a':'1'"), true)
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.dryRun(fluxApplier, configMap("'a':'3'"))
	s.dryRun("ci/pipeline", configMap("'a':'2'"))
	s.states("override w2 open", "drift w2 open")
	s.dryRun(fluxApplier, configMap("'a':'2'"))
	s.states("override w2 fixed w5")
	s.owners(".data.a", hotfixer)
}

func TestAWebhookThatReplacesThePodsAtEachDeploy(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	deploy := func(image, stamp string) {
		manifest := deployment("1", "'image':'"+image+"'")
		o := s.apply(fluxApplier, manifest, true)
		patch := "[{'op':'add','path':'/spec/template/spec/hostname','value':'" + stamp + "'}]"
		o.Webhooks = []model.Webhook{{Name: "stamp.example.com", Patch: s.compact(patch)}}
		s.answer(o, strings.Replace(manifest, "'containers'", "'hostname':'"+stamp+"','containers'", 1))
	}
	deploy("app:1", "first")
	deploy("app:2", "second")
	s.states()
	deploy("app:2", "third")
	s.states("mutation w3 open")
	s.dryRun(fluxApplier, deployment("1", "'image':'app:2'")) // and no apply follows
	s.states("mutation w3 fixed w3")
}

func TestADeployThatUndoesAWithdrawnChangeOverridesNobody(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply(fluxApplier, configMap("'a':'1','b':'1'"), true)
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.patch("colleague/"+model.UndoManager, "[{'op':'remove','path':'/metadata/managedFields/1'}]")
	s.apply(fluxApplier, configMap("'a':'1','b':'1'"), true)
	s.states("override w2 fixed w4")
}

func TestADeployOverridesOnlyTheRemovalsThatWereNotWithdrawn(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply(fluxApplier, configMap("'a':'1','b':'1','c':'1'"), true)
	s.patch(hotfixer, "{'data':{'a':null}}")
	s.patch("operator/tuner", "{'data':{'b':null}}")
	withdrawsA := model.ManagersThatWithdraw([]model.Path{model.FieldPath("data", "a")})[0]
	s.patch("colleague/"+withdrawsA, "[{'op':'test','path':'/metadata/name','value':'web'}]")
	s.apply(fluxApplier, configMap("'a':'1','b':'1','c':'1'"), true)
	s.states("override w2 fixed w5", "override w3 open", "override w5 open")
}

const respecting = "'syncPolicy':{'syncOptions':['RespectIgnoreDifferences=true','ServerSideApply=true']}"

func TestARuleByOwnerLeavesAnotherWritersLossOpen(t *testing.T) {
	const byOwner = "{'kind':'ConfigMap','managedFieldsManagers':['tuner']}"
	s, manifest := newStory(t, "", "configmaps"), marked(configMap("'a':'1'"), inApplication)
	s.configure("argocd-controller", respecting+",'ignoreDifferences':["+byOwner+"]")
	s.apply(argoApplier, manifest, true)
	s.patch(hotfixer, "{'data':{'a':'9'}}")
	s.apply(argoApplier, manifest, true)
	s.patch("operator/tuner", "{'data':{'a':'5'}}")
	s.states("override w2 open", "override w3 open", "override w4 fixed w4")

	s.configure("argocd-controller", respecting+",'ignoreDifferences':["+byOwner+",{'kind':'ConfigMap','jsonPointers':['/data/a']}]")
	s.patch("colleague/"+model.UndoManager, "{'data':{'a':'9'}}")
	s.patch("operator/tuner", "{'data':{'a':'6'}}")
	s.states("override w2 fixed w2", "override w3 fixed w3", "override w4 fixed w4")
}

func TestARuleByOwnerDoesNotCoverWhatTheManifestLacks(t *testing.T) {
	s, manifest := newStory(t, "", "configmaps"), configMap("'a':'1'")
	s.configure("argocd-controller", "'syncPolicy':{'syncOptions':['RespectIgnoreDifferences=true','Replace=true']},"+
		"'ignoreDifferences':[{'kind':'ConfigMap','managedFieldsManagers':['tuner']}]")
	s.share("")
	s.apply(argoApplier, marked(manifest, inApplication), true)
	s.patch("operator/tuner", "{'data':{'a':'2','extra':'1'}}")
	s.tried(asBefore, manifest, "changed", ".data.extra 1 to (absent)", "high override tuner")
}

func TestArgoCDKeepsTheWholeListOfACustomResourceForOneIgnoredItem(t *testing.T) {
	widget := func(x, y string) string {
		return "{'apiVersion':'example.com/v1','kind':'Widget','metadata':{'name':'web','namespace':'shop'," + inApplication + "}," +
			"'spec':{'backends':[{'name':'x'" + x + "},{'name':'y'" + y + "}]}}"
	}
	s := newStory(t, "example.com", "widgets")
	s.configure("argocd-controller", respecting+
		",'ignoreDifferences':[{'group':'example.com','kind':'Widget','jsonPointers':['/spec/backends/0/port']}]")
	s.share("")
	s.answer(s.apply(argoApplier, widget(",'port':1", ",'port':1"), true), strings.Replace(widget(",'port':1", ",'port':1"), "'name':'web'",
		`'name':'web','managedFields':[{'manager':'argocd-controller','operation':'Apply','apiVersion':'example.com/v1',`+
			`'fieldsType':'FieldsV1','fieldsV1':{'f:spec':{'f:backends':{`+
			`'k:{\'name\':\'x\'}':{'.':{},'f:name':{},'f:port':{}},'k:{\'name\':\'y\'}':{'.':{},'f:name':{},'f:port':{}}}}}}]`, 1))
	p := s.tried(asBefore, widget(",'port':1", ",'port':2"), "unchanged")
	if caveats := strings.Join(p.Caveats, " "); !strings.Contains(caveats, `[name="y"].port is not deployed`) {
		t.Errorf("the caveats are %q", caveats)
	}
}

func TestFieldsThatAControllersOwnObjectDecidesAreNotTakenFromTheManifest(t *testing.T) {
	const (
		jsonPatch = "'patches':[{'target':{'kind':'Deployment'},'patch':'- {op: replace, path: /spec/replicas, value: 4}'}]"
		merge     = "'patches':[{'patch':'{kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}'}]"
		elsewhere = "'patches':[{'patch':'{kind: Deployment, metadata: {name: other}, spec: {replicas: 4}}'}]"
		image     = "'images':[{'name':'app','newTag':'7'}]"
	)
	built, fewer, older := deployment("4", "'image':'app:7'"), deployment("2", "'image':'app:7'"), deployment("4", "'image':'app:1'")
	s := newStory(t, "apps", "deployments")
	s.apply(fluxApplier, marked(built, inKustomization("shop")), true)
	for spec, inGit := range map[string]string{jsonPatch: fewer, merge: deployment("", "'image':'app:7'"), image: older} {
		s.configure("kustomize-controller", spec)
		s.tried(asBefore, built, "unchanged")
		if p := s.tried(asBefore, inGit, "unknown"); !strings.Contains(p.Reason, "of the Kustomization shop") {
			t.Errorf("under %s, the reason is %q", spec, p.Reason)
		}
	}
	s.configure("kustomize-controller", elsewhere+","+image)
	s.tried(asBefore, fewer, "changed", ".spec.replicas 4 to 2")
	s.tried(asBefore, deployment("4", "'image':'apple:1'"), "changed", `.spec.template.spec.containers[name="app"].image app:7 to apple:1`)

	s = newStory(t, "apps", "deployments")
	s.apply(argoApplier, marked(built, strings.Replace(inApplication, "/ConfigMap", "apps/Deployment", 1)), true)
	s.configure("argocd-controller", "'syncPolicy':{'syncOptions':['ServerSideApply=true']},"+
		"'source':{'kustomize':{'images':['old=app:7'],'replicas':[{'name':'web','count':4}]}}")
	s.tried(asBefore, built, "unchanged")
	s.tried(asBefore, deployment("2", "'image':'old:1'"), "unknown")

	s = newStory(t, "apps", "deployments")
	s.apply(fluxReleaser, marked(built, inHelmRelease), true)
	s.configure("helm-controller", "'postRenderers':[{'kustomize':{'patches':[{'target':{'kind':'Deployment'},"+
		"'patch':'spec: {template: {spec: {containers: [{name: app, image: x}]}}}'}]}}]")
	if p := s.tried(asBefore, deployment("2", "'image':'app:1'"), "changed", ".spec.replicas 4 to 2"); len(p.Caveats) != 1 {
		t.Errorf("the caveats are %q", p.Caveats)
	}
}

func TestWithoutALogALimitThatAWebhookMayCapIsUnknown(t *testing.T) {
	limited := func(image, memory string) string {
		return deployment("1", "'image':'"+image+"','resources':{'limits':{'memory':'"+memory+"'}}")
	}
	const owners = `'managedFields':[{'manager':'kustomize-controller','operation':'Apply','apiVersion':'apps/v1','fieldsType':'FieldsV1',` +
		`'fieldsV1':{'f:spec':{'f:template':{'f:spec':{'f:containers':{'k:{\'name\':\'app\'}':` +
		`{'.':{},'f:name':{},'f:image':{},'f:resources':{'f:limits':{'f:memory':{}}}}}}}}}}]`
	s := newStory(t, "apps", "deployments")
	s.snapshot(marked(limited("app:1", "256Mi"), owners))
	for manifest, want := range map[string]model.Verdict{
		limited("app:1", "256Mi"): model.VerdictUnchanged,
		limited("app:1", "1Gi"):   model.VerdictUnknown,
		limited("app:2", "1Gi"):   model.VerdictChanged,
	} {
		p, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(manifest), Webhooks: []string{"cap.example.com"}})
		must(t, err)
		named := strings.Contains(p.Reason+strings.Join(p.Caveats, " "), "cap.example.com")
		if p.Verdict != want || named == (want == model.VerdictUnchanged) {
			t.Errorf("%s: got %s (%s) with %q, want %s", manifest, p.Verdict, p.Reason, p.Caveats, want)
		}
	}
}

func TestWithoutALogAnObjectThatArgoCDReplacesIsPlayedAsItsOwn(t *testing.T) {
	const owners = `,'managedFields':[{'manager':'argocd-application-controller','operation':'Update','apiVersion':'v1',` +
		`'fieldsType':'FieldsV1','fieldsV1':{'f:data':{'f:a':{}}}}]`
	s := newStory(t, "", "configmaps")
	s.configure("argocd-controller", "'syncPolicy':{'syncOptions':['Replace=true']}")
	s.snapshot(marked(configMap("'a':'1','extra':'1'"), inApplication+owners))
	s.tried(asBefore, configMap("'a':'1'"), "changed", ".data.extra 1 to (absent)")
}

func TestNoSettingIsNeededToRemoveWhatKubernetesPutsBack(t *testing.T) {
	s, manifest := newStory(t, "apps", "deployments"), deployment("1", "'image':'app:1'")
	s.write(model.VerbCreate, argoOwn, marked(manifest, strings.Replace(inApplication, "/ConfigMap", "apps/Deployment", 1))).Code = 201
	s.patch("system:serviceaccount:kube-system:deployment-controller/kube-controller-manager",
		"{'metadata':{'annotations':{'deployment.kubernetes.io/revision':'1'}}}")
	s.tried(asBefore, manifest, "changed", ".metadata.annotations.deployment.kubernetes.io/revision 1 to (absent)")

	s.patch("system:kube-controller-manager/kube-controller-manager", "{'spec':{'replicas':7}}")
	p, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(manifest)})
	if err != nil || p.Verdict != model.VerdictUnknown {
		t.Errorf("over a count that a rule may cover, it is %s: %v", p.Verdict, err)
	}
}
