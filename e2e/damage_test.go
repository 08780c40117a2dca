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
	servedService = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`
	servingPod    = `{apiVersion: v1, kind: Pod, metadata: {name: web-0, labels: {app: web}},
		spec: {nodeName: node-0, containers: [{name: app, image: web}]}}`
	readyStatus = `{"status":{"phase":"Running","podIP":"10.0.0.1","podIPs":[{"ip":"10.0.0.1"}],"conditions":[{"type":"Ready","status":"True"}]}}`
)

// The fix of a change that did harm takes it back, whether or not a manifest has the earlier value.
func TestFixTakesAHarmfulChangeBack(t *testing.T) {
	l := startLab(t, controlplane.Options{Controllers: []string{"endpoint", "serviceaccount"}})
	d := l.desk()
	for namespace, how := range map[string]style{"client": kubectlClient, "server": kubectlServer, "helm": helmServer, "created": {}} {
		app := l.deployer(namespace, kubectlClient, servedService)
		if how.program == "" {
			l.kubectl(ci, "create -f -", app.text())
		} else {
			app.style = how
			app.mustDeploy()
		}
		serves := func() bool { return l.kubectl(admin, "get endpoints -o jsonpath={..ip} -n "+namespace) != "" }
		d.within(time.Minute, "the default account", func() bool { return l.kubectl(admin, "get sa -o name -n "+namespace) != "" })
		l.kubectl(ci, "create -f - -n "+namespace, servingPod)
		l.kubectl(admin, "patch pod/web-0 --subresource=status -n "+namespace+" -p "+readyStatus)
		d.within(time.Minute, "the Service to serve", serves)
		app.byHand(`patch svc/web -p {"spec":{"selector":{"app":"wbe"}}}`)

		var id string
		d.within(time.Minute, "the log to show the harm", func() bool {
			d.run("ingest", l.AuditLog())
			id = d.query(`SELECT finding_id FROM overrides WHERE did_harm AND namespace = '` + namespace + `'`).Get("0.finding_id").Str
			return id != ""
		})
		expectText(t, d.run("why", "svc/web", "-n", namespace), "had no endpoints", string(oncall))
		fixes := d.run("fix", id, "-o", "json")
		if strings.Contains(gjson.Get(fixes, "#.steps.#.edit").Raw, "wbe") || !gjson.Get(fixes, "0.steps.0").Exists() {
			t.Fatalf("%s: the fix keeps the typo, or has no steps:\n%s", namespace, fixes)
		}
		for _, step := range gjson.Get(fixes, "0.steps").Array() {
			if err := app.follow(step); err != nil {
				t.Fatalf("%s: %s: %v", namespace, step, err)
			}
		}
		d.within(time.Minute, "the Service to serve again", serves)
	}
	d.within(time.Minute, "each outage to have its repair", func() bool {
		d.run("ingest", l.AuditLog())
		return d.query(`SELECT count(recovered_by) AS mended FROM effects`).Get("0.mended").Int() == 4
	})
	for _, left := range d.query(`SELECT namespace, summary FROM findings WHERE state <> 'fixed' AND severity <> 'info'`).Array() {
		t.Errorf("still open: %s", left)
	}
}
