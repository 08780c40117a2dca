//go:build e2e

package e2e

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

// release is a chart that real Helm deploys under the name shop, to a namespace of its own.
type release struct {
	lab
	namespace, chart string
}

func (l lab) release(namespace string, templates ...string) release {
	l.t.Helper()
	l.kubectl(admin, "create namespace "+namespace)
	chart := filepath.Dir(must(l.WriteFile(namespace+"/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")))
	r := release{l, namespace, chart}
	r.rewrite(templates...)
	must(r.helm("install"))
	return r
}

func (r release) rewrite(templates ...string) {
	must(r.WriteFile(r.namespace+"/templates/all.yaml", strings.Join(templates, "\n---\n")))
}

func (r release) helm(verb string, flags ...string) (string, error) {
	args := append([]string{"helm", verb, "shop", r.chart, "-n", r.namespace}, flags...)
	return r.Run(r.t.Context(), controlplane.Command{User: ci, Args: args})
}

// check returns the arguments that check the chart as it now is.
func (r release) check(flags ...string) []string {
	rendered := must(r.WriteFile(r.namespace+".yaml", must(r.helm("template", "--include-crds"))))
	return append([]string{"check", "-f", rendered, "-n", r.namespace}, flags...)
}

// expectResults asks from the log and live, and returns the live answer.
func (r release) expectResults(d desk, want map[string]string) (answer gjson.Result) {
	r.t.Helper()
	args := r.check("--release=shop", "-o", "json")
	for _, source := range []string{"--live=false", "--live"} {
		got := map[string]string{}
		answer = gjson.Parse(d.run(append(args, source)...))
		for _, row := range answer.Array() {
			got[row.Get("name").Str] = row.Get("result").Str
		}
		if !maps.Equal(got, want) {
			r.t.Errorf("%s, %s:\n got %v\nwant %v", r.namespace, source, got, want)
		}
	}
	return answer
}

func configMapNamed(name, annotations string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {" + annotations + "}}, data: {mode: a}}"
}

func TestCheckSaysWhatAnUpgradeDeletes(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	const (
		service = "{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [{port: 80}]}}"
		ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: door}, " +
			"spec: {defaultBackend: {service: {name: front, port: {number: 80}}}}}"
		role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop-reader}}"
	)
	stays := configMapNamed("settings", "")
	r := l.release("leaving", stays, service, role, configMapNamed("edited", ""), configMapNamed("kept", "helm.sh/resource-policy: keep"))
	l.kubectl(oncall, "create -n leaving -f -", ingress)
	l.kubectl(oncall, `patch -n leaving configmap edited -p {"data":{"more":"1"}}`)
	r.rewrite(stays)
	d := l.desk()
	d.run("ingest", l.AuditLog())

	answer := r.expectResults(d, map[string]string{
		"settings": "unchanged", "kept": "unchanged", "front": "deleted", "edited": "deleted", "shop-reader": "deleted",
	})
	expectText(t, answer.Get(`#(name=="front").used_by`).Raw, `"door"`)
	expectText(t, answer.Get(`#(name=="edited").changes`).Raw, `".data.more"`, `"kubectl-patch"`)
	comment := d.run(r.check("--release=shop", "-o", "markdown")...)
	expectText(t, comment, "## Deleted, refused or undone", "still referred to by", string(oncall))
	expectText(t, d.run(r.check()...), "Deletions were not checked", "svc/front")

	must(r.helm("upgrade"))
	left := strings.Fields(l.kubectl(admin, "get -n leaving configmaps,services,clusterroles -l app.kubernetes.io/managed-by=Helm -o name"))
	if !slices.Equal(left, []string{"configmap/kept", "configmap/settings"}) {
		t.Errorf("the upgrade left %v", left)
	}
	d.run("ingest", l.AuditLog())
	r.expectResults(d, map[string]string{"settings": "unchanged"})
}

func TestCheckPlaysHooksAndAdoptionAsHelmDoes(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	hooked := l.release("hooked", configMapNamed("settings", ""), configMapNamed("probe", "helm.sh/hook: test"),
		configMapNamed("once", "helm.sh/hook: pre-install"), configMapNamed("always", `helm.sh/hook: "pre-install,pre-upgrade"`))
	for _, name := range []string{"once", "always"} {
		l.kubectl(oncall, "patch -n hooked configmap "+name+` -p {"data":{"mode":"hotfix"}}`)
	}
	const class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: shop}, value: 1}"
	l.release("prod", class)
	staging := l.release("staging", configMapNamed("settings", ""))
	staging.rewrite(configMapNamed("settings", ""), class)
	d := l.desk()
	d.run("ingest", l.AuditLog())

	answer := hooked.expectResults(d, map[string]string{
		"settings": "unchanged", "probe": "unchanged", "once": "unchanged", "always": "changed",
	})
	expectText(t, answer.Get(`#(name=="always").findings`).Raw, `"override"`, `"kubectl-patch"`)
	must(hooked.helm("upgrade"))
	if modes := l.kubectl(admin, "get -n hooked configmaps always once -o jsonpath={..data.mode}"); modes != "a hotfix" {
		t.Errorf("after the upgrade, the hooks hold %q", modes)
	}

	staging.expectResults(d, map[string]string{"settings": "unchanged", "shop": "refused"})
	if _, err := staging.helm("upgrade"); err == nil {
		t.Error("Helm adopted the object of another namespace's release")
	}
}

func TestCheckDeletesOnlyWhatTheDeployedRevisionLists(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	settings, extra := configMapNamed("settings", ""), configMapNamed("extra", "")
	failed, forgotten := l.release("failed", settings), l.release("forgotten", settings, extra)
	failed.rewrite(settings, extra, "{apiVersion: v1, kind: Service, metadata: {name: portless}}")
	if _, err := failed.helm("upgrade"); err == nil {
		t.Fatal("the server took a Service without ports")
	}
	l.kubectl(oncall, "delete secret -n forgotten -l owner=helm")
	d := l.desk()
	d.run("ingest", l.AuditLog())

	for r, verb := range map[release]string{failed: "upgrade", forgotten: "install"} {
		r.rewrite(settings)
		r.expectResults(d, map[string]string{"settings": "unchanged"})
		must(r.helm(verb))
		l.kubectl(admin, "get configmap extra -n "+r.namespace)
	}
}

func TestCheckKnowsWhatAnUpgradeLeavesAsItIs(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	job := func(image string) string {
		return "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: " +
			"{helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}, " +
			"spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: " + image + "}]}}}}"
	}
	// No controller runs the Job, so it stays as one that timed out does.
	hooked := l.release("leftover", configMapNamed("settings", ""), job("app:1"))
	if _, err := hooked.helm("upgrade", "--timeout=1s"); err == nil {
		t.Fatal("the hook succeeded")
	}
	hooked.rewrite(configMapNamed("settings", ""), job("app:2"))

	definition := func(fields string) string {
		return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: caches.example.com}, spec: {" +
			"group: example.com, scope: Namespaced, names: {kind: Cache, plural: caches}, versions: [{name: v1, served: true, storage: true, " +
			"schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {" + fields + "}}}}}}]}}"
	}
	must(l.WriteFile("defined/crds/cache.yaml", definition("size: {type: integer}")))
	defined := l.release("defined", "{apiVersion: example.com/v1, kind: Cache, metadata: {name: main}, spec: {size: 1}}")
	must(l.WriteFile("defined/crds/cache.yaml", definition("size: {type: integer}, tls: {type: boolean}")))
	defined.rewrite("{apiVersion: example.com/v1, kind: Cache, metadata: {name: main}, spec: {size: 1, tls: true}}")
	d := l.desk()
	d.run("ingest", l.AuditLog())

	hooked.expectResults(d, map[string]string{"settings": "unchanged", "migrate": "refused"})
	defined.expectResults(d, map[string]string{"caches.example.com": "unchanged", "main": "refused"})
	for r, refusal := range map[release]string{hooked: "field is immutable", defined: "field not declared in schema"} {
		if _, err := r.helm("upgrade"); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("the upgrade in %s ended with %v", r.namespace, err)
		}
	}
}
