//go:build e2e

package e2e

import (
	"maps"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

const headlessService = `{apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, ports: [{port: 80}]}}`

// expectBack checks that an object is as it was, and that its deployer can still change it.
func (d *deployer) expectBack(before map[string]string) {
	d.t.Helper()
	if after := d.values(); !maps.Equal(before, after) {
		d.t.Errorf("in %s, it was\n%v\nand came back as\n%v", d.namespace, before, after)
	}
	set(d.manifest, "metadata/labels/tier", "changed")
	d.mustDeploy()
}

func TestFixBringsDeletedObjectsBack(t *testing.T) {
	l := startLab(t, controlplane.Options{Controllers: []string{"garbagecollector", "namespace", "deployment"}})
	l.defineFlows()
	w := l.watcher()
	deploy := func(namespace string, how style, manifest string) (*deployer, map[string]string) {
		app := l.deployer(namespace, how, manifest)
		set(app.manifest, "metadata/labels", map[string]any{"tier": "first"})
		app.mustDeploy()
		return app, app.values()
	}
	byOncall := " AND username = '" + string(oncall) + "'"

	for _, how := range []style{kubectlClient, kubectlServer, helm3Client, helmServer} {
		app, before := deploy(how.name, how, checkedDeployment)
		l.kubectl(oncall, "delete deploy/web -n "+how.name)
		w.followFix(app, "kind = 'deleted' AND mechanism = 'delete'"+byOncall)
		app.expectBack(before)
		w.expectNothingOpen(how.name)
	}

	app, before := deploy("emptied", kubectlServer, checkedDeployment)
	l.kubectl(ci, "apply -n emptied -f -", "---\n"+headlessService)
	l.kubectl(oncall, "delete namespace emptied")
	w.await(2, "kind = 'deleted' AND mechanism = 'namespace'"+byOncall)
	w.followFix(app, "kind = 'deleted' AND name = 'peers'")
	app.expectBack(before)
	expectText(t, l.kubectl(admin, "get service/peers -n emptied -o jsonpath={.spec.clusterIP}"), "None")
	w.expectNothingOpen("emptied")

	app, before = deploy("undefined", kubectlServer, checkedFlow)
	l.kubectl(oncall, "delete crd/flows.example.com")
	w.followFix(app, "kind = 'deleted' AND mechanism = 'definition'"+byOncall)
	app.expectBack(before)
	w.expectNothingOpen("undefined")

	app, before = deploy("adopted", kubectlServer, checkedConfigMap)
	l.patchAsOperator(app.url(), controlplane.MergePatch,
		`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Secret","name":"elsewhere","uid":"not-in-this-namespace"}]}}`)
	w.followFix(app, "kind = 'deleted' AND cause = 'missing-owner' AND username = '"+string(operator)+"'")
	app.expectBack(before)
	w.await(0, "kind = 'deleted' AND state <> 'fixed'")
}

func TestDiffPatchBringsANamespaceBack(t *testing.T) {
	l := startLab(t, controlplane.Options{Controllers: []string{"garbagecollector", "namespace", "deployment"}})
	app, w := l.deployer("emptied", kubectlClient, checkedDeployment), l.watcher()
	set(app.manifest, "metadata/labels", map[string]any{"tier": "first"})
	app.mustDeploy()
	w.within(time.Minute, "a ReplicaSet", func() bool { return l.kubectl(admin, "get replicasets -n emptied -o name") != "" })
	before, since := app.values(), time.Now().UTC().Format(time.RFC3339Nano)
	l.kubectl(oncall, "delete namespace emptied")
	w.await(1, "kind = 'deleted'")

	script := w.run("diff", "-n", "emptied", "--since", since, "--patch")
	if strings.Contains(script, "resourceVersion") || strings.Contains(script, "terminationMessagePath") {
		t.Errorf("the manifest has what the server filled in:\n%s", script)
	}
	shell := exec.Command("sh", "-ec", script)
	shell.Env = w.env
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, script)
	}
	app.expectBack(before)
	w.expectNothingOpen("emptied")
}
