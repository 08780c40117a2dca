//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

// fight is a way to lose a write, and what must hold once it is fixed.
type fight struct {
	name, manifest string
	styles         []style
	start          func(*deployer)
	// kind is that of the finding to fix, and way the index of the fix to follow.
	kind string
	way  int
	// changes is part of the path of each value that the fix may change.
	changes string
	holds   func(*deployer) error
}

const (
	memoryLimit = `.spec.template.spec.containers[name="app"].resources.limits.memory`
	variableA   = `.spec.template.spec.containers[name="app"].env[name="A"]`
	secretValue = "aHVudGVyMg=="
)

var (
	serverSide = []style{kubectlServer, helmServer}
	clientSide = []style{kubectlClient, helm3Client, helmClient}
)

var fights = []fight{
	{
		name: "autoscaler", manifest: checkedDeployment, styles: append([]style{kubectlForce, helmForce, fluxLibrary}, clientSide...), kind: "override",
		start: func(d *deployer) {
			for range 2 {
				d.mustDeploy()
				d.autoscale(9)
			}
		},
		holds: followsAutoscaler,
	},
	{
		name: "deployed-last", manifest: checkedDeployment, styles: []style{kubectlForce, helmForce, fluxLibrary}, kind: "override",
		start: func(d *deployer) { d.mustDeploy(); d.autoscale(9); d.mustDeploy() }, holds: followsAutoscaler,
	},
	{
		name: "undone-silently", manifest: checkedDeployment, styles: []style{kubectlClient, helmForce, fluxLibrary},
		kind: "drift", way: 1, changes: ".spec.replicas",
		start: func(d *deployer) {
			set(d.manifest, "spec/replicas", 2)
			d.mustDeploy()
			d.kubectl(oncall, "scale -f "+d.file()+" --replicas=7 -n "+d.namespace)
		},
		holds: func(d *deployer) error { return d.deploysTo(".spec.replicas", "2") },
	},
	{
		name: "to-server-side", manifest: checkedDeployment, styles: []style{helmClient}, kind: "drift", way: 1,
		start: func(d *deployer) { d.mustDeploy(); d.autoscale(9) },
		holds: func(d *deployer) error { d.style = helmServer; return followsAutoscaler(d) },
	},
	{
		name: "refused-count", manifest: checkedDeployment, styles: serverSide, kind: "conflict",
		start: func(d *deployer) { d.mustDeploy(); d.autoscale(9); d.mustBeRefused() }, holds: followsAutoscaler,
	},
	{
		name: "hotfix", manifest: checkedDeployment, styles: append([]style{kubectlServer, helmServer, fluxLibrary}, clientSide...), kind: "drift",
		start: func(d *deployer) {
			d.mustDeploy()
			d.byHand("set resources deploy/web --limits=memory=1Gi")
			d.byHand("set env deploy/web A- DEBUG=1")
		},
		holds: keepsMemory(`"1Gi"`),
	},
	{
		name: "unwanted-hotfix", manifest: checkedDeployment, styles: []style{kubectlServer, helmServer, fluxLibrary, kubectlClient, helm3Client},
		kind: "drift", way: 1, changes: memoryLimit,
		start: func(d *deployer) { d.mustDeploy(); d.byHand("set resources deploy/web --limits=memory=1Gi") },
		holds: keepsMemory(`"256Mi"`),
	},
	{
		name: "unwanted-removal", manifest: checkedDeployment, styles: []style{kubectlServer, fluxLibrary, kubectlClient},
		kind: "drift", way: 1, changes: variableA,
		start: func(d *deployer) { d.mustDeploy(); d.byHand("set env deploy/web A-") },
		holds: func(d *deployer) error { return d.deploysTo(variableA+".value", `"1"`) },
	},
	{
		name: "capped", manifest: checkedDeployment, styles: []style{kubectlServer, helmServer, kubectlClient, helm3Client}, kind: "mutation",
		start: func(d *deployer) { d.capMemory("128Mi"); d.mustDeploy() },
		holds: func(d *deployer) error { return d.deploysTo(memoryLimit, `"128Mi"`) },
	},
	{
		name: "applied-hotfix", manifest: checkedDeployment, styles: []style{kubectlServer}, kind: "drift",
		start: func(d *deployer) {
			d.mustDeploy()
			d.kubectl(oncall, "apply --server-side --force-conflicts -f - -n "+d.namespace,
				"---\n"+`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, resources: {limits: {memory: 1Gi}}}]}}}}`)
		},
		holds: keepsMemory(`"1Gi"`),
	},
	{
		name: "lost-hotfix", manifest: checkedDeployment, styles: []style{kubectlClient, helmForce}, kind: "override", changes: memoryLimit,
		start: func(d *deployer) {
			d.mustDeploy()
			d.byHand("set resources deploy/web --limits=memory=1Gi")
			d.mustDeploy()
		},
		holds: keepsMemory(`"1Gi"`),
	},
	{
		name: "refused", manifest: checkedDeployment, styles: serverSide, kind: "conflict",
		start: func(d *deployer) {
			d.mustDeploy()
			d.byHand("set resources deploy/web --limits=memory=1Gi")
			d.mustBeRefused()
		},
		holds: keepsMemory(`"1Gi"`),
	},
	{
		name: "still-held", manifest: checkedDeployment, styles: serverSide, kind: "latent-conflict",
		start: func(d *deployer) {
			d.mustDeploy()
			d.byHand("set resources deploy/web --limits=memory=1Gi")
			d.byHand("set resources deploy/web --limits=memory=256Mi")
		},
		holds: keepsMemory(`"256Mi"`),
	},
	{
		name: "itself", manifest: checkedConfigMap, styles: []style{kubectlServer}, kind: "conflict", changes: ".data.a",
		start: func(d *deployer) {
			d.kubectl(ci, "create --field-manager=pipeline -f -", d.text())
			set(d.manifest, "data/a", "2")
			d.mustBeRefused()
		},
		holds: func(d *deployer) error { set(d.manifest, "data/keep", "2"); return d.deploysTo(".data.keep", `"2"`) },
	},
	{
		name: "old-probe", manifest: checkedDeployment, styles: append([]style{kubectlServer}, clientSide...), kind: "blocked", changes: "readinessProbe",
		start: func(d *deployer) {
			d.mustDeploy()
			d.byHand(`patch deploy/web -p {"spec":{"template":{"spec":{"containers":[{"name":"app","readinessProbe":{"httpGet":{"port":80}}}]}}}}`)
			set(d.manifest, checkedApp+"readinessProbe", gjson.Parse(`{"tcpSocket":{"port":80}}`).Value())
			d.mustBeRefused()
		},
		holds: func(d *deployer) error {
			return d.deploysTo(`.spec.template.spec.containers[name="app"].readinessProbe.tcpSocket.port`, "80")
		},
	},
	{
		name: "recreate", manifest: checkedDeployment, styles: serverSide, kind: "blocked", changes: ".spec.strategy",
		start: func(d *deployer) {
			d.mustDeploy()
			set(d.manifest, "spec/strategy", map[string]any{"type": "Recreate"})
			d.mustBeRefused()
		},
		holds: func(d *deployer) error { return d.deploysTo(".spec.strategy.type", `"Recreate"`) },
	},
	{name: "created", manifest: checkedConfigMap, styles: []style{kubectlServer}, kind: "orphan", changes: ".data.a", start: keptByCreator, holds: lacksKey},
	{
		name: "renamed", manifest: checkedConfigMap, styles: []style{kubectlServer}, kind: "orphan", changes: ".data.a", holds: lacksKey,
		start: func(d *deployer) { keptBy(d, "apply --server-side --field-manager=old") },
	},
	{
		name: "string-data", manifest: `{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {a: hunter2, keep: k}}`,
		styles: []style{kubectlClient, helm3Client}, kind: "orphan", changes: ".data.a", holds: lacksKey,
		start: func(d *deployer) { d.mustDeploy(); set(d.manifest, "stringData/a", nil); d.mustDeploy() },
	},
	{
		name: "wiped", manifest: checkedConfigMap, styles: serverSide, kind: "ownership-edit",
		start: func(d *deployer) {
			d.mustDeploy()
			d.byHand(`patch cm/settings --type=merge -p {"metadata":{"managedFields":[{}]}}`)
		},
		holds: func(d *deployer) error {
			set(d.manifest, "data", map[string]any{"keep": "2"})
			return errors.Join(d.deploysTo(".data.keep", `"2"`), lacksKey(d))
		},
	},
	{
		name: "reset", manifest: checkedDeployment, styles: []style{kubectlClient, helm3Client}, kind: "reset", changes: ".spec.replicas",
		start: func(d *deployer) { d.mustDeploy(); set(d.manifest, "spec/replicas", nil); d.mustDeploy() },
		holds: func(d *deployer) error { return d.deploysTo(".spec.replicas", "3") },
	},
	{
		name: "merged-ports", styles: []style{kubectlClient}, kind: "ignored", changes: ".spec.ports",
		manifest: `{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {ports: [{name: tcp, port: 53, protocol: TCP}]}}`,
		start: func(d *deployer) {
			d.mustDeploy()
			set(d.manifest, "spec/ports/udp", map[string]any{"name": "udp", "port": 53, "protocol": "UDP"})
			d.mustDeploy()
		},
		holds: func(d *deployer) error {
			d.style.flags = "--server-side"
			return d.deploysTo(`.spec.ports[name="udp"].port`, "53")
		},
	},
}

func (d *deployer) byHand(words string) { d.kubectl(oncall, words+" -n "+d.namespace) }

func (d *deployer) autoscale(replicas int) {
	must(d.Do(d.t.Context(), controlplane.Request{
		User: "system:kube-controller-manager", Agent: "kube-controller-manager/v1", Method: "PATCH", Path: d.url() + "/scale",
		ContentType: controlplane.MergePatch, Body: fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas),
	}))
}

// capMemory has a webhook put a limit in the place of any other, and waits until it does.
func (d *deployer) capMemory(limit string) {
	err := d.Admit(d.t.Context(), controlplane.Webhook{Name: "cap.example.com", Namespace: d.namespace, Mutate: func(object []byte) string {
		if gjson.GetBytes(object, "spec.template.spec.containers.0.resources.limits.memory").Str == limit {
			return ""
		}
		return `[{"op":"replace","path":"/spec/template/spec/containers/0/resources/limits/memory","value":"` + limit + `"}]`
	}})
	if err != nil {
		d.t.Fatal(err)
	}
	d.desk().within(time.Minute, "the webhook to be called", func() bool {
		return strings.Contains(d.kubectl(admin, "create --dry-run=server -o json -f -", d.text()), limit)
	})
}

func (d *deployer) mustBeRefused() {
	if d.deploy() == nil {
		d.t.Fatalf("%s: the deploy was accepted", d.namespace)
	}
}

func (d *deployer) deploysTo(path, want string) error {
	if err := d.deploy(); err != nil {
		return err
	}
	if got := d.values()[path]; got != want {
		return fmt.Errorf("after a deploy %s is %q, not %q", path, got, want)
	}
	return nil
}

func followsAutoscaler(d *deployer) error {
	for _, replicas := range []int{9, 12} {
		d.autoscale(replicas)
		if err := d.deploysTo(".spec.replicas", strconv.Itoa(replicas)); err != nil {
			return err
		}
	}
	return nil
}

// keepsMemory also makes the next change of the value, which a holder that was overlooked would refuse.
func keepsMemory(limit string) func(*deployer) error {
	return func(d *deployer) error {
		kept := d.deploysTo(memoryLimit, limit)
		set(d.manifest, checkedApp+"resources/limits/memory", "2Gi")
		return errors.Join(kept, d.deploysTo(memoryLimit, `"2Gi"`))
	}
}

func keptByCreator(d *deployer) { keptBy(d, "create") }

// keptBy has an earlier pipeline make the object, with a key of its own, before the deployer drops another.
func keptBy(d *deployer, command string) {
	d.kubectl(controlplane.LegacyCI, command+" -f - -n "+d.namespace, "---\n"+`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {keep: k, a: "1", theirs: t}}`)
	d.mustDeploy()
	set(d.manifest, "data/a", nil)
	d.mustDeploy()
}

func lacksKey(d *deployer) error { return d.deploysTo(".data.a", "") }
