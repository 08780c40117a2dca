package database

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

var (
	helm    = client{"ci", "Helm/3.19.0", "fieldManager=helm"}
	byHand  = client{"dana@example.com", "kubectl/v1.34.3", "fieldManager=kubectl-patch"}
	argo    = client{"argo", "argocd-application-controller/v3", "fieldManager=argocd-controller&force=true"}
	argoOwn = client{"argo", "argocd-application-controller/v3", ""}
	flux    = client{"flux", "kustomize-controller/v1.9", "fieldManager=kustomize-controller&force=true"}
)

const (
	writesByDeploy = `SELECT w.name, d.name, d.revision, d.action FROM writes w LEFT JOIN deploys d USING (deploy_id)
		WHERE w.resource = 'configmaps' AND w.tool <> 'kubectl' ORDER BY w.ts`
	drifts = `SELECT name, path, old_value, new_value, forecast FROM findings WHERE kind = 'drift' AND severity <> 'info' ORDER BY ALL`
)

func inRelease(name string) string {
	return `,'annotations':{'meta.helm.sh/release-name':'` + name + `','meta.helm.sh/release-namespace':'shop'}`
}

func TestParallelReleasesStayApart(t *testing.T) {
	l := newDeployLog(t)
	l.record(helm, "create", "cart", 7, "", "")
	l.write(helm, "patch", "/configmaps/shop/alone", "")
	l.record(helm, "create", "search", 2, "", "")
	l.write(helm, "create", "/configmaps/shop/of-search", configMapOf("of-search", inRelease("search"), ""))
	l.record(helm, "update", "cart", 7, "", "") // before a hook
	l.write(helm, "create", "/configmaps/shop/of-cart", configMapOf("of-cart", inRelease("cart"), ""))
	l.write(helm, "patch", "/configmaps/shop/of-either", "")
	l.record(helm, "update", "cart", 6, "", "")
	l.record(helm, "update", "cart", 7, "", "")
	l.write(helm, "patch", "/configmaps/shop/after-cart", "")
	l.record(helm, "update", "search", 2, "", "")
	l.ingested().expect(writesByDeploy, "alone cart 7", "of-search search 2", "of-cart cart 7", "of-either", "after-cart search 2")
}

func TestAnUninstallIsToldFromTrimmingWithoutBodies(t *testing.T) {
	l := newDeployLog(t)
	for revision := 1; revision <= 3; revision++ {
		if revision == 3 {
			l.record(helm, "delete", "cart", 1, "", "")
		}
		l.record(helm, "create", "cart", revision, "", "")
		if revision > 1 {
			l.record(helm, "update", "cart", revision-1, "", "")
		}
		l.record(helm, "update", "cart", revision, "", "")
		l.wait(time.Minute)
	}
	l.record(helm, "update", "cart", 3, "", "")
	l.write(helm, "delete", "/configmaps/shop/settings", "")
	l.record(helm, "delete", "cart", 2, "", "")
	l.record(helm, "delete", "cart", 3, "", "")
	l.ingested().expect(`SELECT revision, action, status, writes FROM deploys ORDER BY started_at`, "1 install 0", "2 0", "3 0", "3 uninstall uninstalled 1")
}

func TestHelmsIntentComesFromItsRecord(t *testing.T) {
	const manifest = "---\n# only-in-the-record\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {pool: '%s', mode: fast}\n"
	l := newDeployLog(t)
	l.record(helm, "create", "cart", 1, "pending-install", fmt.Sprintf(manifest, "10"))
	l.write(helm, "create", "/configmaps/shop/settings", configMapOf("settings", inRelease("cart"), `'pool':'10','mode':'fast'`))
	l.record(helm, "update", "cart", 1, "deployed", fmt.Sprintf(manifest, "10"))
	l.write(byHand, "patch", "/configmaps/shop/settings", `{'data':{'pool':'50'}}`)
	l.record(helm, "create", "cart", 2, "pending-upgrade", fmt.Sprintf(manifest, "only-in-the-record"))
	l.record(helm, "update", "cart", 2, "failed", fmt.Sprintf(manifest, "only-in-the-record"))
	d := l.ingested()
	d.expect(drifts, `settings .data.pool "10" "50" revert`)
	if stored := storetest.Everything(t, d.store); strings.Contains(stored, "only-in-the-record") || !strings.Contains(stored, `"sealed:`) {
		t.Error("the manifest is not stored sealed")
	}

	// The chart takes up the hotfix, and so Helm has nothing to write.
	l.record(helm, "create", "cart", 3, "pending-upgrade", fmt.Sprintf(manifest, "50"))
	l.record(helm, "update", "cart", 3, "deployed", fmt.Sprintf(manifest, "50"))
	d = l.ingested()
	d.expect(drifts)
	d.expect(`SELECT path, value, tool, application, evidence FROM intents WHERE path LIKE '.data%' ORDER BY ALL`,
		`.data.mode "fast" helm cart observed`, `.data.pool "50" helm cart observed`)
}

func TestHelmsIntentIsPiecedTogetherWithoutItsRecord(t *testing.T) {
	l := newDeployLog(t)
	l.write(helm, "create", "/configmaps/shop/settings", configMapOf("settings", inRelease("cart"), `'pool':'10','old':'on','mode':'fast'`))
	l.write(byHand, "patch", "/configmaps/shop/settings", `{'data':{'mode':'safe','note':'mine'}}`)
	l.write(client{"eli@example.com", helm.agent, helm.query}, "patch", "/configmaps/shop/settings", `{'data':{'pool':'20','old':null}}`)
	l.write(byHand, "patch", "/configmaps/shop/settings", `{'data':{'pool':'50'}}`)
	l.write(helm, "patch", "/configmaps/shop/unseen", "")
	l.write(byHand, "patch", "/configmaps/shop/unseen", "")
	d := l.ingested()
	d.expect(`SELECT path, value, evidence FROM intents WHERE path LIKE '.data%' ORDER BY ALL`, `.data.mode "safe" inferred`, `.data.pool "20" inferred`)
	d.expect(drifts, `settings .data.pool "20" "50" revert`)
	d.expect(`SELECT path FROM overrides WHERE manager = 'helm'`)
	d.expect(`SELECT name, manager FROM unknown_intents`, "unseen helm")
}

func TestArgoCDSyncs(t *testing.T) {
	const app, tracked = "argoproj.io/applications/argocd/cart", `,'annotations':{'argocd.argoproj.io/tracking-id':'cart:/ConfigMap:shop/settings'}`
	l := newDeployLog(t)
	sync := func(asker client, operation, commit string) {
		l.wait(time.Minute)
		l.write(asker, "patch", app, `{'operation':`+operation+`}`)
		l.write(argoOwn, "patch", app, `{'status':{'operationState':null}}`)
		l.write(argoOwn, "patch", app, `{'status':{'operationState':{'phase':'Running','startedAt':'`+l.now.Format(time.RFC3339)+`','operation':`+operation+`}}}`)
		l.write(argo, "apply", "/configmaps/shop/settings", configMapOf("settings", tracked, `'pool':'10'`))
		l.write(argo, "apply", "/configmaps/shop/bodiless", "")
		l.write(argoOwn, "patch", app, `{'operation':null,'status':{'operationState':{'phase':'Succeeded','syncResult':{'revision':'`+commit+`'}}}}`)
	}
	l.write(byHand, "create", app, `{'apiVersion':'argoproj.io/v1','kind':'Application','metadata':{'name':'cart'},'spec':{}}`)
	sync(client{"argocd-server", "argocd-server/v3", ""}, `{'initiatedBy':{'username':'dana'},'sync':{'revision':'HEAD'}}`, "abc")
	sync(argoOwn, `{'initiatedBy':{'automated':true},'sync':{'autoHealAttemptsCount':1}}`, "abc")
	l.ingested().expect(`SELECT name, revision, action, status, username, initiated_by, requested_by, writes FROM deploys WHERE tool = 'argocd' ORDER BY started_at`,
		"cart abc sync deployed argo dana argocd-server 2", "cart abc self-heal deployed argo 2")
}

const ofKustomization = `,'labels':{'kustomize.toolkit.fluxcd.io/name':'apps','kustomize.toolkit.fluxcd.io/namespace':'flux-system'}`

func TestFluxReconcilesTakeTheRevisionOfTheNextStatus(t *testing.T) {
	const apps = "kustomize.toolkit.fluxcd.io/kustomizations/flux-system/apps"
	l := newDeployLog(t)
	reconcile := func(revision string) {
		l.wait(10 * time.Minute)
		l.write(flux, "apply", "/configmaps/shop/settings", configMapOf("settings", ofKustomization, `'at':'`+revision+`'`))
		l.write(client{flux.username, flux.agent, ""}, "patch", apps+"/status",
			`{'status':{'lastAppliedRevision':'`+revision+`','conditions':[{'type':'Ready','status':'True','lastTransitionTime':'`+l.now.Format(time.RFC3339)+`'}]}}`)
	}
	l.write(byHand, "create", apps, `{'apiVersion':'kustomize.toolkit.fluxcd.io/v1','kind':'Kustomization','metadata':{'name':'apps'},'spec':{}}`)
	reconcile("one")
	reconcile("one")
	l.write(byHand, "patch", apps, `{'metadata':{'annotations':{'reconcile.fluxcd.io/requestedAt':'now'}}}`)
	reconcile("two")
	l.wait(time.Minute)
	l.write(flux, "apply", "/configmaps/shop/settings", configMapOf("settings", ofKustomization, `'at':'three'`))
	l.ingested().expect(`SELECT name, revision, action, status, initiated_by FROM deploys WHERE tool = 'flux' ORDER BY started_at`,
		"apps one reconcile deployed", "apps one reconcile deployed", "apps two reconcile deployed dana@example.com", "apps reconcile")
}

func TestIgnoreRulesHideDriftOnlyWhereTheToolRespectsThem(t *testing.T) {
	l := newDeployLog(t)
	deploy := func(by client, name, marks string) {
		l.write(by, "first apply", "/configmaps/shop/"+name, configMapOf(name, marks, `'a':'1','b':'1','c':'1'`))
		l.write(byHand, "patch", "/configmaps/shop/"+name, `{'data':{'a':'2','b':'2','c':'2'}}`)
	}
	application := func(name, options string) {
		deploy(argo, name, `,'labels':{'app.kubernetes.io/instance':'`+name+`'}`)
		l.write(byHand, "create", "argoproj.io/applications/argocd/"+name, `{'apiVersion':'argoproj.io/v1','kind':'Application','metadata':{'name':'`+name+`'},'spec':{`+
			`'ignoreDifferences':[{'kind':'ConfigMap','jsonPointers':['/data/a'],'jqPathExpressions':['.data.b','(']},{'group':'apps','kind':'*','jsonPointers':['/data']}],`+
			`'syncPolicy':{'syncOptions':[`+options+`]}}}`)
	}
	application("respects", `'RespectIgnoreDifferences=true'`)
	application("compares", "")
	deploy(flux, "flux", ofKustomization)
	l.write(byHand, "create", "kustomize.toolkit.fluxcd.io/kustomizations/flux-system/apps", `{'apiVersion':'kustomize.toolkit.fluxcd.io/v1','kind':'Kustomization',`+
		`'metadata':{'name':'apps'},'spec':{'ignore':[{'paths':['/data/a','/data/c'],'target':{'name':'fl.*'}},{'paths':['/data'],'target':{'labelSelector':'tier=db'}}]}}`)
	l.ingested().expect(`SELECT name, path FROM findings WHERE kind = 'drift' AND severity <> 'info' ORDER BY ALL`,
		"compares .data.a", "compares .data.b", "compares .data.c", "flux .data.b", "respects .data.c")
}

func TestRunsOfKubectl(t *testing.T) {
	apply := client{"ci", "kubectl/v1.34.3", "fieldManager=pipeline&force=false"}
	l := newDeployLog(t)
	run := func(verb, cause string) {
		l.write(apply, verb, "/configmaps/shop/a", configMapOf("a", `,'annotations':{'kubernetes.io/change-cause':'`+cause+`'}`, ""))
		l.write(apply, verb, "/configmaps/other/a", configMapOf("a", "", ""))
		l.write(apply, verb, "/configmaps/shop/b", configMapOf("b", "", ""))
	}
	run("first apply", "launch")
	run("apply", "launch")
	l.wait(time.Minute)
	run("apply", "fix")
	l.ingested().expect(`SELECT action, change_cause, writes FROM deploys WHERE namespace = 'shop' ORDER BY started_at`, "apply launch 2", "apply 2", "apply fix 2")
}

func TestAnIntentOutlivesSomebodyElsesDelete(t *testing.T) {
	l := newDeployLog(t)
	for _, name := range []string{"pruned", "deleted", "replaced"} {
		l.write(flux, "first apply", "/configmaps/shop/"+name, configMapOf(name, "", `'pool':'10'`))
	}
	l.write(client{flux.username, flux.agent, ""}, "delete", "/configmaps/shop/pruned", "")
	l.write(byHand, "delete", "/configmaps/shop/deleted", "")
	l.write(byHand, "delete", "/configmaps/shop/replaced", "")
	l.write(byHand, "create", "/configmaps/shop/replaced", configMapOf("replaced", "", `'pool':'50'`))
	d := l.ingested()
	d.expect(`SELECT name, value FROM intents ORDER BY name`, `deleted "10"`, `replaced "10"`)
	d.expect(drifts, `replaced .data.pool "10" "50" revert`)
}
