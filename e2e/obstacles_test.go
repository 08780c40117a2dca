//go:build e2e

package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

func TestCheckRefusesWhatNeverReachesValidation(t *testing.T) {
	l := startLab(t, controlplane.Options{Controllers: []string{"namespace"}})
	redefine := func(definition string) { l.kubectl(admin, "apply -f -", "---\n"+definition) }
	expectRefusal := func(app *deployer, reason string) {
		t.Helper()
		d := l.desk()
		d.within(time.Minute, "the server to refuse "+app.namespace, func() bool { return app.deploy() != nil })
		d.run("ingest", l.AuditLog())
		answer := gjson.Get(d.run("check", "-f", app.file(), "-o", "json"), "0")
		if answer.Get("result").Str != "refused" || !strings.Contains(answer.Get("reason").Str, reason) {
			t.Errorf("%s: check says %s", app.namespace, answer)
		}
	}

	ancient := l.deployer("ancient", kubectlClient, "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: web}}")
	expectRefusal(ancient, "since 1.25")

	for _, how := range []style{kubectlClient, kubectlServer, helm3Client} {
		exported := l.deployer("exported-"+how.name, how, checkedConfigMap)
		exported.mustDeploy()
		set(exported.manifest, "metadata/resourceVersion", gjson.GetBytes(exported.stored(), "metadata.resourceVersion").Str)
		exported.byHand("label configmap settings seen=yes")
		expectRefusal(exported, "resourceVersion")
	}

	homeless := l.deployer("homeless", kubectlClient, checkedConfigMap)
	homeless.mustDeploy()
	l.kubectl(oncall, "delete namespace homeless")
	expectRefusal(homeless, "namespace was deleted")

	l.defineFlows()
	flow := l.deployer("flows", kubectlServer, "{apiVersion: example.com/v1, kind: Flow, metadata: {name: publish}, spec: {task: upload}}")
	flow.mustDeploy()
	redefine(strings.Replace(flowDefinition, "served: true", "served: false", 1))
	expectRefusal(flow, "does not serve example.com/v1")
	flow.rewrite(checkedFlow)
	l.kubectl(oncall, "delete crd flows.example.com")
	expectRefusal(flow, "CRD was deleted")
}

func TestCheckTellsOfAnUpgradeThatNeverEnded(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	r, d := l.release("locked", configMapNamed("settings", "")), l.desk()
	r.rewrite(configMapNamed("settings", ""), checkedDeployment)
	running, kill := context.WithCancel(t.Context())
	killed := make(chan error)
	go func() {
		_, err := l.Run(running, controlplane.Command{User: ci, Args: []string{"helm", "upgrade", "shop", r.chart, "-n", "locked", "--wait"}})
		killed <- err
	}()
	d.within(time.Minute, "Helm to wait for pods", func() bool { return l.kubectl(admin, "get deploy -n locked -o name") != "" })
	kill()
	<-killed

	d.run("ingest", l.AuditLog())
	expectText(t, r.expectResults(d, map[string]string{"settings": "unknown", "web": "unknown"}).Raw, "still pending")
	if _, err := r.helm("upgrade"); err == nil {
		t.Fatal("Helm began another upgrade")
	}
	must(l.Run(t.Context(), controlplane.Command{User: oncall, Args: strings.Fields("helm rollback shop 1 -n locked")}))
	d.run("ingest", l.AuditLog())
	r.expectResults(d, map[string]string{"settings": "unchanged", "web": "created"})
	must(r.helm("upgrade"))
}
