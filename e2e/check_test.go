//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

var (
	checkSeed   = flag.Uint64("check-seed", 1, "seed of TestCheckPredictsRealDeploys")
	checkTrials = flag.Int("check-trials", 32, "number of its trials")
)

// subject is a first manifest, and the JSON values that some of its fields may take.
type subject struct {
	manifest string
	choices  map[string][]string
}

const (
	checkedApp        = "spec/template/spec/containers/app/"
	checkedDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}},
  spec: {containers: [{name: app, image: "example.com/app:1", resources: {limits: {memory: 256Mi}}, env: [{name: K, value: k}, {name: A, value: "1"}]}]}}}}`
	checkedConfigMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {keep: k, a: "1"}}`
)

// Without the Kustomization that fluxapply names in its labels, check cannot tell what Flux is set to ignore.
const (
	kustomizationDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: Kustomization, plural: kustomizations}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`
	plainKustomization = `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: flux-system}
spec: {interval: 10m, prune: false}`
)

var subjects = []subject{
	{checkedDeployment, map[string][]string{
		"spec/replicas":                        {"2", "7", "null"},
		checkedApp + "resources/limits/memory": {`"256Mi"`, `"1Gi"`, `"1024Mi"`},
		checkedApp + "env/A":                   {`{"name":"A","value":"2"}`, `{"name":"A","value":"3"}`, "null"},
		checkedApp + "args":                    {`["-v"]`, `["-v","-q"]`, "null"},
		checkedApp + "imagePullPolicy":         {`"Always"`, "null"},
		"spec/template/spec/nodeSelector":      {`{"disk":"ssd"}`, `{"zone":"a"}`, "null"},
	}},
	{checkedConfigMap, map[string][]string{"data/a": {`"1"`, `"2"`, "null"}, "data/b": {`"1"`, `"two\nlines"`, "null"}}},
	{`{apiVersion: example.com/v1, kind: Widget, metadata: {name: edge}, spec: {size: 1, backends: [{name: k, address: k}]}}`, map[string][]string{
		"spec/size":       {"1", "2", "3"},
		"spec/mode":       {`"fast"`, `"safe"`, "null"},
		"spec/routes":     {`[{"host":"a"}]`, `[{"host":"a"},{"host":"b"}]`},
		"spec/backends/x": {`{"name":"x","address":"1"}`, `{"name":"x","address":"2"}`, "null"},
	}},
}

// meddler changes objects behind their deployer's back.
type meddler struct {
	user    controlplane.User
	manager string
}

// checkTrial is an object with a history, and a manifest that is yet to be deployed.
type checkTrial struct {
	*deployer
	// authors holds the leaves that a meddler set last.
	authors map[string]meddler
}

func changedLeaves(before, after map[string]string) map[string]string {
	changes := map[string]string{}
	for path := range before {
		changes[path] = "null"
	}
	maps.Copy(changes, after)
	maps.DeleteFunc(changes, func(path, value string) bool { return before[path] == value })
	return changes
}

func randomTrial(l lab, number int, how style) checkTrial {
	random, s := rand.New(rand.NewPCG(*checkSeed, uint64(number))), subjects[number%len(subjects)]
	paths := slices.Sorted(maps.Keys(s.choices))
	random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	change := func(object map[string]any) {
		path := paths[random.IntN(2)] // few, so that writers meet
		set(object, path, gjson.Parse(s.choices[path][random.IntN(len(s.choices[path]))]).Value())
	}
	trial := checkTrial{l.deployer(fmt.Sprint(how.name, "-", number), how, s.manifest), map[string]meddler{}}
	trial.mustDeploy()
	for range 1 + random.IntN(4) {
		before, who := trial.values(), []meddler{{}, {oncall, "kubectl-edit"}, {oncall, "kubectl-edit"}, {controlplane.Operator, "tuner"}}[random.IntN(4)]
		if who == (meddler{}) {
			change(trial.manifest)
			_ = trial.deploy() // A refused release is a history too.
		} else {
			stored := gjson.ParseBytes(trial.stored()).Value().(map[string]any)
			change(stored)
			must(l.Do(l.t.Context(), controlplane.Request{User: who.user, Agent: who.manager + "/v1", Method: "PUT", Path: trial.url(), Body: string(must(json.Marshal(stored)))}))
		}
		for path := range changedLeaves(before, trial.values()) {
			trial.authors[path] = who
		}
	}
	for range random.IntN(3) {
		change(trial.manifest)
	}
	return trial
}

// verify asks for each trial from the log and live, then deploys it and compares.
func verify(l lab, trials []checkTrial) {
	d := l.desk()
	d.run("ingest", l.AuditLog())
	results := map[string]int{}
	for _, trial := range trials {
		args := append([]string{"check", "-o", "json", "-f", trial.file()}, strings.Fields(trial.style.check)...)
		answers := map[string]string{"log": d.run(args...), "live": d.run(append(args, "--live")...)}
		before, refusal := trial.values(), trial.deploy()
		changes := changedLeaves(before, trial.values())
		results[fmt.Sprint("refused ", refusal != nil, ", changed ", len(changes) > 0)]++
		for source, text := range answers {
			answer, predicted := gjson.Get(text, "0"), map[string]string{}
			if result := answer.Get("result").Str; result == "unknown" || (result == "refused") != (refusal != nil) {
				l.t.Errorf("%s, %s: predicted %s, and the deploy gave %v\n%s", trial.namespace, source, result, refusal, text)
			}
			for _, c := range answer.Get("changes").Array() {
				path, value := c.Get("path").Str, canonical(c.Get("new_value"))
				if strings.HasPrefix(path, ".metadata.") || value == "{}" || value == "null" && before[path] == "" {
					continue
				}
				predicted[path] = value
				got, want := c.Get("other_username").Str, string(trial.authors[path].user)
				if source == "live" {
					got, want = c.Get("other_manager").Str, trial.authors[path].manager
				}
				if before[path] != "" && !strings.HasSuffix(path, "].name") && got != want {
					l.t.Errorf("%s, %s: %s is said to be %q's, and is %q's", trial.namespace, source, path, got, want)
				}
			}
			if !maps.Equal(predicted, changes) {
				l.t.Errorf("%s, %s:\npredicted %v\n happened %v", trial.namespace, source, predicted, changes)
			}
		}
	}
	l.t.Log(results)
}

func TestCheckPredictsRealDeploys(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	l.kubectl(admin, "create -f ../fixtures/record/manifests/crds.yaml")
	l.kubectl(admin, "create -f -", kustomizationDefinition)
	l.kubectl(admin, "wait --for=condition=Established crd --all")
	l.kubectl(admin, "create namespace flux-system")
	l.kubectl(admin, "create -f -", plainKustomization)
	styles := []style{kubectlClient, kubectlServer, kubectlForce, helm3Client, helmClient, helmServer, helmForce, fluxLibrary}
	var trials []checkTrial
	for number := range *checkTrials {
		trials = append(trials, randomTrial(l, number, styles[number%len(styles)]))
	}
	verify(l, trials)
}

// Changes of tool, and the rules of validation that fieldtrail knows, are too rare for chance to meet.
func TestCheckPredictsMigrationsAndRefusals(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	l.kubectl(admin, "create -f ../fixtures/record/manifests/crds.yaml")
	l.kubectl(admin, "wait --for=condition=Established crd --all")
	const (
		widget      = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: edge}, spec: {size: 1, settings: {a: "1"}}}`
		pod         = `template: {metadata: {labels: {app: web, tier: a}}, spec: {restartPolicy: Always, containers: [{name: app, image: "app:1"}]}}`
		selected    = `metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, ` + pod + `}}`
		statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, ` + selected
		claim       = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		secret      = `{apiVersion: v1, kind: Secret, metadata: {name: db}}`
		binding     = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}}`
	)
	plainServer := style{"default-server", "kubectl", "--server-side", "--server-side"}
	probed := strings.Replace(checkedDeployment, "name: app,", "name: app, readinessProbe: {httpGet: {port: 80}},", 1)
	job := strings.NewReplacer("apps/v1, kind: StatefulSet", "batch/v1, kind: Job", "selector: {matchLabels: {app: web}}, ", "", "Always", "Never").Replace(statefulSet)
	created := style{name: "created", program: "kubectl"}
	var trials []checkTrial
	for i, c := range []struct {
		first, then           style
		manifest, path, value string
	}{
		{kubectlClient, plainServer, checkedConfigMap, "data/a", `"2"`},
		{kubectlClient, plainServer, checkedConfigMap, "data/a", "null"},
		{kubectlClient, kubectlServer, checkedConfigMap, "data/a", `"2"`},
		{kubectlClient, kubectlServer, checkedConfigMap, "data/a", "null"},
		{kubectlClient, fluxLibrary, checkedConfigMap, "data/a", "null"},
		{kubectlClient, helmServer, checkedConfigMap, "data/b", `"2"`},
		{helm3Client, helmServer, checkedConfigMap, "data/a", "null"},
		{kubectlClient, kubectlClient, checkedDeployment, checkedApp + "imagePulPolicy", `"Always"`},
		{kubectlServer, kubectlServer, checkedDeployment, checkedApp + "imagePulPolicy", `"Always"`},
		{kubectlServer, kubectlServer, widget, "spec/settings/a", "null"},
		{kubectlServer, kubectlServer, widget, "spec/settings", "null"},
		{kubectlServer, kubectlServer, widget, "spec/routes", `[{"host":"a","backend":null}]`},
		{kubectlClient, kubectlClient, widget, "spec/setings", `{"a":"1"}`},
		{fluxLibrary, fluxLibrary, checkedDeployment, checkedApp + "imagePulPolicy", `"Always"`},
		{helmClient, helmClient, checkedDeployment, checkedApp + "imagePulPolicy", `"Always"`},
		{kubectlClient, kubectlClient, checkedDeployment, checkedApp + "env/A/value", "2"},
		{kubectlClient, kubectlClient, checkedDeployment, "spec/strategy", `{"type":"Recreate"}`},
		{kubectlServer, kubectlServer, checkedDeployment, "spec/strategy", `{"type":"Recreate"}`},
		{created, kubectlServer, probed, checkedApp + "readinessProbe", `{"tcpSocket":{"port":80}}`},
		{created, kubectlServer, checkedDeployment, checkedApp + "env/A", `{"name":"A","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}`},
		{created, kubectlServer, strings.Replace(checkedDeployment, "containers:", "volumes: [{name: v, hostPath: {path: /a}}], containers:", 1), "spec/template/spec/volumes/v", `{"name":"v","configMap":{"name":"c"}}`},
		{kubectlClient, kubectlClient, `{apiVersion: apps/v1, kind: Deployment, ` + selected, "spec/selector/matchLabels/tier", `"a"`},
		{kubectlClient, kubectlClient, `{apiVersion: apps/v1, kind: DaemonSet, ` + selected, "spec/selector/matchLabels/tier", `"a"`},
		{kubectlClient, kubectlClient, `{apiVersion: apps/v1, kind: ReplicaSet, ` + selected, "spec/selector/matchLabels/tier", `"a"`},
		{kubectlClient, kubectlClient, statefulSet, "spec/serviceName", `"other"`},
		{kubectlClient, kubectlClient, statefulSet, "spec/podManagementPolicy", `"Parallel"`},
		{kubectlClient, kubectlClient, statefulSet, "spec/volumeClaimTemplates", `[{"metadata":{"name":"d"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}]`},
		{kubectlClient, kubectlClient, job, checkedApp + "image", `"app:2"`},
		{kubectlClient, kubectlClient, claim, "spec/accessModes", `["ReadWriteMany"]`},
		{kubectlClient, kubectlClient, claim, "spec/volumeMode", `"Block"`},
		{kubectlClient, kubectlClient, secret, "type", `"example.com/other"`},
		{kubectlClient, kubectlClient, binding, "roleRef/name", `"b"`},
		{kubectlClient, kubectlClient, strings.Replace(checkedConfigMap, " data:", " immutable: true, data:", 1), "data/a", `"2"`},
	} {
		trial := checkTrial{l.deployer(fmt.Sprint("case-", i), c.first, c.manifest), map[string]meddler{}}
		if c.first == created {
			l.kubectl(controlplane.LegacyCI, "create -f -", trial.text())
		} else {
			trial.mustDeploy()
		}
		trial.style = c.then
		set(trial.manifest, c.path, gjson.Parse(c.value).Value())
		trials = append(trials, trial)
	}
	verify(l, trials)
}

func TestDayOneNeedsOnlyReadRights(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	for _, how := range []style{kubectlClient, kubectlServer, helm3Client, helmServer, fluxLibrary} {
		l.deployer(how.name, how, checkedDeployment).mustDeploy()
		l.kubectl(oncall, "set resources deploy/web --limits=memory=1Gi -n "+how.name)
	}
	l.kubectl(admin, "create clusterrole reader --verb=get,list --resource=*.*")
	l.kubectl(admin, "create clusterrolebinding reader --clusterrole=reader --user=reader")
	d := l.desk()

	listed := d.try("findings", "--live", "-A", "--as=reader", "--fail-on=medium", "-o", "json")
	forecasts := map[string]string{}
	for _, finding := range gjson.Get(listed.stdout, `#(kind=="drift")#`).Array() {
		forecasts[finding.Get("namespace").Str] = finding.Get("manager").Str + " " + finding.Get("forecast").Str
	}
	want := map[string]string{"kubectl": "kubectl-set revert", "helm3": "kubectl-set revert", "helm-server": "kubectl-set refused", "flux": "kubectl-set revert"}
	if !maps.Equal(forecasts, want) || listed.code != 3 {
		t.Errorf("exit %d, with the forecasts %v; want 3 and %v\n%s", listed.code, forecasts, want, listed.stderr)
	}
	// A server-side applier's manifest is nowhere in the cluster.
	expectText(t, d.try("findings", "--live", "-A", "--as=reader").stderr, "deploy/web in kubectl-server", "fieldtrail check")
	expectText(t, d.run("why", "--live", "deploy/web", "memory", "-n", "kubectl", "--as=reader"), "kubectl-set", "will put 256Mi back", " UTC")
	expectText(t, d.run("blame", "--live", "deploy/web", "-n", "kubectl", "--as=reader"), "kubectl-set", "last write")
}

func TestCheckThroughServeAndOnNewKinds(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	release := l.deployer("shop", helmClient, checkedDeployment)
	release.mustDeploy()
	l.kubectl(oncall, "set resources deploy/web --limits=memory=1Gi -n shop")

	d := l.desk()
	d.run("ingest", l.AuditLog())
	local := d.run("check", "-o", "json", "-f", release.file())
	expectText(t, local, `"other_username": "`+string(oncall), `"release": "shop"`)
	if remote := d.serve().colleague(readToken).run("check", "-o", "json", "-f", release.file()); remote != local {
		t.Errorf("through serve:\n%s\nfrom the file:\n%s", remote, local)
	}

	widget := d.write("widget.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: edge}, spec: {size: 1}}")
	hook := d.write("hook.yaml", strings.Replace(checkedDeployment, "name: web", "name: web, annotations: {helm.sh/hook: pre-upgrade}", 1))
	expectText(t, d.run("check", "--live", "-f", widget, "-f", must(filepath.Abs("../fixtures/record/manifests/crds.yaml"))), "3 objects: 3 created")
	expectText(t, d.run("check", "--live", "-f", hook, "-n", "shop", "--release=other", "-o", "json"), "is a hook")
	if alone := d.try("check", "--live", "-f", widget, "--fail-on=high"); alone.code != 4 {
		t.Errorf("a kind that the cluster lacks gave exit %d: %s", alone.code, alone.stdout)
	}
}
