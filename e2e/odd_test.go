//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

const (
	growingClass = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: growing},
  provisioner: example.com/disks, allowVolumeExpansion: true}`
	boundClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], storageClassName: growing, volumeName: disk, resources: {requests: {storage: 10Gi}}}}`
	silentAPI = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com}, spec: {
  group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: gone}}}`
)

func TestForceDoesNotShrinkAClaimThatGrewByHand(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	app, w := l.deployer("grown", kubectlForce, boundClaim), l.watcher()
	l.kubectl(admin, "create -f -", "---\n"+growingClass)
	app.mustDeploy()
	l.patchAsOperator(app.url()+"/status", controlplane.MergePatch, `{"status":{"phase":"Bound"}}`)
	app.byHand(`patch pvc/data -p {"spec":{"resources":{"requests":{"storage":"50Gi"}}}}`)
	l.patchAsOperator(app.url()+"/status", controlplane.MergePatch, `{"status":{"capacity":{"storage":"50Gi"}}}`)

	w.await(1, "kind = 'drift' AND cause = 'invalid'")
	expectText(t, w.run("why", "pvc/data", "storage"), "refused as invalid, even if forced")
	if err := app.deploy(); err == nil {
		t.Fatal("the server took the smaller claim")
	}
	w.followFix(app, "kind = 'drift'")
	w.expectNothingOpen("grown")
}

func TestObjectsAreJudgedByTheirDefinitionAsItNowIs(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	app, w := l.deployer("flows", kubectlServer, checkedFlow), l.watcher()
	l.defineFlows()
	app.mustDeploy()
	l.kubectl(admin, "apply -f -", "---\n"+strings.Replace(flowDefinition, ", when: {type: string}", "", 1))
	w.within(time.Minute, "the server to take up the schema", func() bool { return app.values()[".spec.when"] == "" })
	app.byHand("label flow/publish seen=yes")
	w.await(1, "cause = 'narrowed' AND path = '.spec.when'")

	// The object is not written between the CRD's change and the check.
	l.kubectl(admin, "apply -f -", "---\n"+flowDefinition)
	w.run("ingest", l.AuditLog())
	checked := gjson.Parse(w.run("check", "-f", app.file(), "-o", "json"))
	if result := checked.Get("@dig:result").Get("0").Str; result != "changed" {
		t.Errorf("check says %s: %s", result, checked)
	}
	w.within(time.Minute, "a deploy to bring the field back", func() bool { return app.deploysTo(".spec.when", `"tagged"`) == nil })
	w.expectNothingOpen("flows")
}

func TestANamespaceGoesOnceASilentAPIIsDeleted(t *testing.T) {
	t.Parallel() // with the other test that waits for a minute
	l := startLab(t, controlplane.Options{Controllers: []string{"namespace"}})
	w := l.watcher()
	l.kubectl(admin, "create -f -", "---\n"+silentAPI)
	l.kubectl(admin, "wait --for=condition=Available=False apiservice/v1.metrics.example.com")
	l.kubectl(ci, "create namespace ending")
	l.kubectl(ci, "delete namespace ending --wait=false")
	time.Sleep(time.Minute + 2*time.Second)
	l.kubectl(ci, "create configmap later")

	w.await(1, "kind = 'stuck' AND contains(detail, 'metrics.example.com')")
	expectText(t, w.run("findings", "-n", "ending", "-o", "wide"), "APIService")
	l.kubectl(oncall, "delete apiservice v1.metrics.example.com")
	l.kubectl(admin, "wait --for=delete namespace/ending --timeout=3m")
}

func TestCheckTellsOfADeployThatIsInVain(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	paused, held := l.deployer("paused", kubectlClient, checkedDeployment), l.deployer("held", kubectlClient, checkedConfigMap)
	ending := l.deployer("ending", kubectlClient, checkedConfigMap)
	paused.mustDeploy()
	paused.byHand("rollout pause deploy/web")
	set(paused.manifest, checkedApp+"image", "example.com/app:2")
	held.mustDeploy()
	l.patchAsOperator(held.url(), controlplane.MergePatch, `{"metadata":{"finalizers":["example.com/sync"]}}`)
	held.byHand("delete configmap settings --wait=false")
	l.kubectl(oncall, "delete namespace ending --wait=false")
	d := l.desk()
	d.run("ingest", l.AuditLog())

	for _, source := range []string{"--live=false", "--live"} {
		expectText(t, d.run("check", "-f", paused.file(), source), "Its rollout is paused")
		expectText(t, d.run("check", "-f", held.file(), source), "MEDIUM", "it has been deleted")
		expectText(t, d.run("check", "-f", ending.file(), source), "refused", "namespace is being deleted")
	}
	paused.mustDeploy()
	held.mustDeploy()
	if paused.values()[".spec.paused"] != "true" || !gjson.GetBytes(held.stored(), "metadata.deletionTimestamp").Exists() {
		t.Error("a deploy resumed the rollout, or cancelled the deletion")
	}
	l.desk().within(time.Minute, "the server to refuse a new object", func() bool {
		l.kubectl(admin, "delete configmap settings -n ending --ignore-not-found")
		return ending.deploy() != nil
	})
}
