package database

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

var (
	releaseRecords = client{"flux", "helm-controller/v1.6", ""}
	releaseObjects = client{"flux", "Go-http-client/2.0", "fieldManager=helm-controller&force=true"}
)

// answerLast gives the last request another status code.
func (l *deployLog) answerLast(code int) {
	last := &l.lines[len(l.lines)-1]
	*last = strings.Replace(*last, `{"code":200}`, fmt.Sprintf(`{"code":%d}`, code), 1)
}

func TestAHelmReleasesWritesHaveTheirRevision(t *testing.T) {
	l := newDeployLog(t)
	l.record(releaseRecords, "create", "cart", 4, "", "")
	l.write(releaseObjects, "first apply", "/configmaps/shop/settings", configMapOf("settings", inRelease("cart"), ""))
	l.record(releaseRecords, "update", "cart", 4, "", "")
	l.ingested().expect(writesByDeploy, "settings cart 4")
}

func TestARefusedWriteTellsAFailedRelease(t *testing.T) {
	l := newDeployLog(t)
	for i, request := range []struct {
		verb string
		code int
	}{{"delete", 404}, {"patch", 422}} {
		l.record(helm, "create", "cart", i+2, "", "")
		l.write(helm, request.verb, "/configmaps/shop/settings", "")
		l.answerLast(request.code)
		l.record(helm, "update", "cart", i+2, "", "")
		l.wait(time.Minute)
	}
	l.ingested().expect(`SELECT revision, status FROM deploys ORDER BY started_at`, "2", "3 failed")
}

func TestATakeOverAndItsApplyAreOneReconcile(t *testing.T) {
	l := newDeployLog(t)
	manifest := configMapOf("settings", ofKustomization, `'a':'1'`)
	l.write(flux, "first apply", "/configmaps/shop/settings", manifest)
	l.write(client{flux.username, flux.agent, ""}, "patch", "/configmaps/shop/settings", `[{'op':'test','path':'/data/a','value':'1'}]`)
	l.write(flux, "apply", "/configmaps/shop/settings", manifest)
	l.ingested().expect(`SELECT writes FROM deploys ORDER BY started_at`, "1", "2")
}

func TestDeletesAloneAreNoSync(t *testing.T) {
	l := newDeployLog(t)
	const tracked = `,'labels':{'argocd.argoproj.io/instance':'cart'}`
	l.write(argo, "first apply", "/configmaps/shop/settings", configMapOf("settings", tracked, ""))
	l.wait(time.Hour)
	l.write(argoOwn, "delete", "/configmaps/shop/settings", "")
	l.ingested().expect(`SELECT action, writes FROM deploys`, "sync 1")
}

func TestOneChangedManifestUpgradesTheWholeRelease(t *testing.T) {
	const marks = `,'labels':{'app.kubernetes.io/managed-by':'Helm'}`
	l := newDeployLog(t)
	l.write(byHand, "create", "helm.toolkit.fluxcd.io/helmreleases/shop/cart",
		`{'apiVersion':'helm.toolkit.fluxcd.io/v1','kind':'HelmRelease','metadata':{'name':'cart'},'spec':{'interval':'1m'}}`)
	for _, name := range []string{"edited", "other"} {
		l.write(releaseObjects, "first apply", "/configmaps/shop/"+name, configMapOf(name, marks+inRelease("cart"), `'a':'1'`))
	}
	l.write(byHand, "patch", "/configmaps/shop/edited", `{'data':{'a':'2'}}`)
	source := Source{store: l.ingested().store}
	trial := func(name, data string) model.Trial {
		manifest := strings.ReplaceAll(configMapOf(name, "", data), "'", `"`)
		return model.Trial{Object: model.Object{Resource: "configmaps", Namespace: "shop", Name: name}, Manifest: model.Value(manifest)}
	}
	for other, want := range map[string]model.Verdict{`'a':'1'`: model.VerdictUnchanged, `'a':'3'`: model.VerdictChanged} {
		got, err := source.Try(t.Context(), []model.Trial{trial("edited", `'a':'1'`), trial("other", other)})
		check(t, err)
		if got[0].Verdict != want {
			t.Errorf("beside %s, the edited object is %s (%s), not %s", other, got[0].Verdict, got[0].Reason, want)
		}
	}
}
