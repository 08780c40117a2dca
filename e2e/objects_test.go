//go:build e2e

package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

const operator = controlplane.Operator

// flowDefinition has the field spec.when in v2 only, which is stored.
const flowDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: flows.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {plural: flows, kind: Flow}, versions: [
  {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, properties: {task: {type: string}}}}}}},
  {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, properties: {task: {type: string}, when: {type: string}}}}}}}]}}`

const checkedFlow = `{apiVersion: example.com/v2, kind: Flow, metadata: {name: publish}, spec: {task: upload, when: tagged}}`

func (l lab) defineFlows() {
	l.kubectl(admin, "create -f -", "---\n"+flowDefinition)
	l.kubectl(admin, "wait --for=condition=Established crd/flows.example.com")
}

// watcher loads a lab's audit log as it grows.
type watcher struct {
	desk
	log string
}

func (l lab) watcher() watcher { return watcher{l.desk(), l.AuditLog()} }

// await returns the findings under a SQL condition, once the log shows as many as are wanted.
func (w watcher) await(want int, condition string) []gjson.Result {
	w.t.Helper()
	var found []gjson.Result
	defer func() {
		if len(found) != want {
			w.t.Log(w.run("findings", "-A", "-o", "wide"))
		}
	}()
	w.within(30*time.Second, fmt.Sprintf("%d findings where %s", want, condition), func() bool {
		w.run("ingest", w.log)
		found = w.query("FROM findings WHERE severity <> 'info' AND NOT companion AND " + condition + " ORDER BY name, path").Array()
		return len(found) == want
	})
	return found
}

// followFix follows the recommended way to end the one open finding under a SQL condition, and returns that way.
func (w watcher) followFix(d *deployer, condition string) gjson.Result {
	w.t.Helper()
	id := w.await(1, "state = 'open' AND "+condition)[0].Get("finding_id").Str
	fix := gjson.Get(w.run("fix", id, "-o", "json"), "0")
	if len(fix.Get("steps").Array()) == 0 {
		w.t.Fatalf("there are no steps: %s", fix)
	}
	for _, step := range fix.Get("steps").Array() {
		if err := d.follow(step); err != nil {
			w.t.Fatalf("%s: %v", step, err)
		}
	}
	return fix
}

func (w watcher) expectNothingOpen(namespace string) {
	w.t.Helper()
	w.await(0, "state <> 'fixed' AND namespace = '"+namespace+"'")
}

func (l lab) patchAsOperator(path, contentType, body string) {
	request := controlplane.Request{User: operator, Agent: "operator/v1", Method: "PATCH", Path: path, ContentType: contentType, Body: body}
	if contentType == controlplane.ApplyPatch {
		request.Query = url.Values{"fieldManager": {"operator"}, "force": {"true"}}
	}
	must(l.Do(l.t.Context(), request))
}

func TestFixKeepsAPasswordThatAChartDraws(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	w := l.watcher()
	for _, how := range []style{helm3Client, helmServer} {
		app := l.deployer(how.name, how, `{apiVersion: v1, kind: Secret, metadata: {name: database},
  data: {password: "{{ randAlphaNum 12 | b64enc | quote }}", user: c2hvcA==}}`)
		app.mustDeploy()
		app.mustDeploy()
		w.await(1, "kind = 'regenerated' AND namespace = '"+how.name+"'")
		expectText(t, w.run("why", "secret/database", "password", "-n", how.name), "will draw a new value")

		before := app.values()[".data.password"]
		w.followFix(app, "kind = 'regenerated'")
		app.mustDeploy()
		if after := app.values()[".data.password"]; after != before {
			t.Errorf("%s: the password is still drawn anew", how.name)
		}
		w.expectNothingOpen(how.name)
	}
}

func TestFixBringsBackAFieldThatAnOlderVersionLost(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	l.defineFlows()
	w := l.watcher()
	deployed, byHand := l.deployer("deployed", kubectlServer, checkedFlow), l.deployer("by-hand", kubectlServer, checkedFlow)
	set(byHand.manifest, "spec/when", nil)
	deployed.mustDeploy()
	byHand.mustDeploy()
	byHand.byHand(`patch flow/publish --type=merge -p {"spec":{"when":"tagged"}}`)
	for _, app := range []*deployer{deployed, byHand} {
		l.patchAsOperator(strings.Replace(app.url(), "/v2/", "/v1/", 1), controlplane.MergePatch, `{"metadata":{"labels":{"seen":"yes"}}}`)
		if when := app.values()[".spec.when"]; when != "" {
			t.Fatalf("%s: the server kept %s", app.namespace, when)
		}
		w.followFix(app, "mechanism = 'conversion' AND username = '"+string(operator)+"'")
		if when := app.values()[".spec.when"]; when != `"tagged"` {
			t.Errorf("%s: the field is %q", app.namespace, when)
		}
		w.expectNothingOpen(app.namespace)
	}
}

func TestFixStopsTheRolloutsOfALoop(t *testing.T) {
	l := startLab(t, controlplane.Options{Controllers: []string{"deployment"}})
	app, w := l.deployer("rolling", kubectlServer, checkedDeployment), l.watcher()
	set(app.manifest, checkedApp+"env/Z", map[string]any{"name": "Z", "value": "z"})
	app.mustDeploy()
	moveFirstTo := func(place string) {
		const env = "/spec/template/spec/containers/0/env/"
		l.patchAsOperator(app.url(), controlplane.JSONPatch, `[{"op":"move","from":"`+env+`0","path":"`+env+place+`"}]`)
	}
	replicaSets := func() int {
		w.within(time.Minute, "the controller to catch up", func() bool {
			stored := gjson.ParseBytes(app.stored())
			return stored.Get("metadata.generation").Int() == stored.Get("status.observedGeneration").Int()
		})
		return len(strings.Fields(l.kubectl(admin, "get replicasets -n rolling -o name")))
	}
	// A controller that is behind sees only the latest order, so it must have seen the first before the loop begins.
	if first := replicaSets(); first != 1 {
		t.Fatalf("the deploy made %d ReplicaSets", first)
	}
	for range 25 {
		moveFirstTo("1")
	}
	before := replicaSets()
	expectText(t, w.followFix(app, "kind = 'loop' AND cause = 'order' AND write_count = 25").Raw, "pause")
	expectText(t, w.run("timeline", "deploy/web", "-n", "rolling"), `reordered: ["K","A","Z"] → ["A","K","Z"]`)
	moveFirstTo("2")
	if after := replicaSets(); before != 2 || after != before {
		t.Errorf("the loop made %d ReplicaSets, and a new order after the fix made that %d", before, after)
	}
}

// Both findings turn on a minute's passing, so they share one.
func TestFixEndsALoopAndAStuckDeletion(t *testing.T) {
	t.Parallel()
	l := startLab(t, controlplane.Options{Controllers: []string{"garbagecollector", "namespace"}})
	w := l.watcher()
	ending := l.deployer("ending", kubectlServer, checkedConfigMap)
	ending.mustDeploy()
	l.patchAsOperator(ending.url(), controlplane.MergePatch, `{"metadata":{"finalizers":["example.com/only"]}}`)
	l.kubectl(ci, "delete namespace ending --wait=false")

	held := l.deployer("held", kubectlServer, checkedConfigMap)
	held.mustDeploy()
	l.patchAsOperator(held.url(), controlplane.MergePatch, `{"metadata":{"finalizers":["example.com/first","example.com/second"]}}`)
	must(l.Do(t.Context(), controlplane.Request{User: oncall, Method: "DELETE", Path: "/api/v1/namespaces/held/configmaps"}))

	owning := l.deployer("owning", kubectlServer, checkedConfigMap)
	owning.mustDeploy()
	l.kubectl(ci, "create -n owning -f -", fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
		"name": "child", "finalizers": ["example.com/child"],
		"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "blockOwnerDeletion": true, "uid": %s}]}}`,
		gjson.GetBytes(owning.stored(), "metadata.uid").Raw))

	claimed := l.deployer("claimed", kubectlServer, checkedConfigMap)
	uids := map[string]string{}
	for _, owner := range []string{"site", "site-copy"} {
		uids[owner] = l.kubectl(oncall, "create serviceaccount "+owner+" -n claimed -o jsonpath={.metadata.uid}")
	}
	issue := func(owner string) {
		l.patchAsOperator(claimed.url(), controlplane.ApplyPatch, fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"issued": %q},
			"metadata": {"name": "settings", "ownerReferences": [{"apiVersion": "v1", "kind": "ServiceAccount", "name": %[1]q, "uid": %q}]}}`,
			owner, uids[owner]))
	}
	for range 12 {
		issue("site")
		issue("site-copy")
	}
	expectText(t, w.followFix(claimed, "kind = 'loop'").Get("title").Str, "serviceaccount/site-copy")
	issue("site")
	w.await(0, "kind = 'stuck'")
	l.kubectl(admin, "delete configmap settings -n owning --cascade=foreground --wait=false")
	l.kubectl(admin, "wait --for=jsonpath={.metadata.deletionTimestamp} configmap/child -n owning --timeout=2m")

	// The namespace controller waits five seconds before it deletes anything.
	time.Sleep(time.Minute + 7*time.Second)
	issue("site")
	w.expectNothingOpen("claimed")

	w.await(2, "kind = 'stuck' AND namespace = 'owning'")
	w.followFix(owning, "kind = 'stuck' AND cause = 'dependents'")
	l.kubectl(admin, "wait --for=delete configmap/settings -n owning --timeout=2m")

	w.await(2, "kind = 'stuck' AND other_username = '"+string(ci)+"'")
	w.followFix(ending, "kind = 'stuck' AND resource = 'namespaces'")
	l.kubectl(admin, "wait --for=delete namespace/ending --timeout=2m")

	w.await(2, "kind = 'stuck' AND username = '"+string(operator)+"' AND other_username = '"+string(oncall)+"'")
	expectText(t, w.run("findings", "--live", "-n", "held", "-o", "wide"), "example.com/first", "example.com/second", "operator")
	w.followFix(held, "kind = 'stuck' AND contains(path, 'first')")
	w.await(1, "kind = 'stuck'")

	// The other finalizer is left to its controller, once that is found.
	l.kubectl(ci, "create deployment operator -n held --image=example.com/operator:1 --replicas=1")
	l.kubectl(oncall, "delete deployment operator -n held")
	w.followFix(held, "kind = 'stuck' AND cause = 'controller-deleted'")
	l.kubectl(ci, "scale deployment operator -n held --replicas=0")
	w.followFix(held, "kind = 'stuck' AND cause = 'controller-stopped'")
	expectText(t, l.kubectl(admin, "get deployment operator -n held -o jsonpath={.spec.replicas}"), "1")
	w.followFix(held, "kind = 'stuck' AND cause IS NULL")
	if left := l.kubectl(admin, "get configmaps -n held -o name"); left != "" {
		t.Errorf("%s is still there", left)
	}
	w.await(0, "kind = 'stuck'")
}
