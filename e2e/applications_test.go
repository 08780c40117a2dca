//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

const applications = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: applications.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Application, plural: applications}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`

// The test writes as Argo CD does. Like a log of EKS, this one has no bodies of an Application.
func TestAWatchOfApplicationsGivesALogItsSyncsAndSettings(t *testing.T) {
	l := startLab(t, controlplane.Options{AuditPolicy: metadataOnly})
	const (
		synced = "apiVersion: v1\nkind: ConfigMap\ndata: {a: '1'}\n" +
			"metadata: {name: synced, annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:default/synced'}}"
		sync   = "apply --server-side --force-conflicts --field-manager=argocd-controller -f -"
		report = `patch application/shop --type=merge --field-manager=argocd-application-controller -p ` +
			`{"status":{"operationState":{"phase":%q,"startedAt":%q,"syncResult":{"revision":"abc123"}}}}`
	)
	l.kubectl(admin, "create -f -", applications)
	l.kubectl(admin, "wait --for=condition=Established crd --all")
	l.kubectl(ci, "create -f -", "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\n"+
		"spec: {syncPolicy: {syncOptions: [ServerSideApply=true, RespectIgnoreDifferences=true]},\n"+
		"  ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/a]}]}")
	l.kubectl(controlplane.ArgoCD, sync, strings.Replace(synced, "'1'", "'0'", 1))
	d := l.desk()
	watch := d.start("Watching", "snapshot", "applications.argoproj.io,configmaps", "-A", "--watch")
	started := time.Now().UTC().Format(time.RFC3339)
	l.kubectl(controlplane.ArgoCD, fmt.Sprintf(report, "Running", started))
	l.kubectl(controlplane.ArgoCD, sync, synced)
	l.kubectl(controlplane.ArgoCD, fmt.Sprintf(report, "Succeeded", started))
	l.kubectl(oncall, `patch configmap/synced -p {"data":{"a":"edited"}}`)
	d.awaitValue(".data.a", `"edited"`)
	d.awaitValue(".status.operationState.phase", `"Succeeded"`)
	watch.stop()
	d.run("ingest", l.AuditLog())

	rows := d.query(`SELECT d.name, d.revision, d.status FROM writes w JOIN deploys d USING (deploy_id)
		WHERE w.name = 'synced' AND d.tool = 'argocd' ORDER BY w.ts DESC LIMIT 1`)
	if got, want := rows.Get("@ugly").Raw, `[{"name":"shop","revision":"abc123","status":"deployed"}]`; got != want {
		t.Errorf("the write's sync:\n got %s\nwant %s", got, want)
	}
	expectText(l.t, d.run("check", "-f", d.write("synced.yaml", synced), "-n", "default", "-o", "json"), `"unchanged"`)
}
