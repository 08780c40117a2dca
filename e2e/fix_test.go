//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

// bout is one fight under one style of deploy.
type bout struct {
	*deployer
	fight
}

var itemInPath = regexp.MustCompile(`\[name="([^"]*)"\]`)

// follow does one step of a fix to the letter.
func (d *deployer) follow(step gjson.Result) error {
	words := func(list gjson.Result) (all []string) {
		for _, word := range list.Array() {
			all = append(all, word.Str)
		}
		return all
	}
	switch {
	case step.Get("untested").Bool():
		return errors.New("it is marked as not tested")
	case step.Get("run").Exists():
		_, err := d.Run(d.t.Context(), controlplane.Command{User: oncall, Args: words(step.Get("run")), Stdin: step.Get("stdin").Str})
		return err
	case step.Get("edit").Exists():
		path := itemInPath.ReplaceAllString(step.Get("edit.path").Str, ".$1")
		set(d.manifest, strings.ReplaceAll(path[1:], ".", "/"), step.Get("edit.value").Value())
		return nil
	case step.Get("deploy").Exists():
		once := *d
		once.style.flags += " " + strings.Join(words(step.Get("deploy")), " ")
		return once.deploy()
	}
	return errors.New("it is no known kind of step")
}

// end follows a fix of the bout's finding, and sees that no step changes what the fix is not about.
func (b bout) end(d desk, id string) error {
	fixes := d.run("fix", id[:8], "-o", "json")
	if strings.Contains(fixes, "hmac:") || strings.Contains(fixes, secretValue) {
		return fmt.Errorf("a Secret's value is printed:\n%s", fixes)
	}
	fix, before := gjson.Parse(fixes).Array()[b.way], b.values()
	if proof := fix.Get("proof").Str; len(fix.Get("steps").Array()) == 0 || proof != "" && !strings.HasSuffix(proof, " value changes.") {
		return fmt.Errorf("there are no steps that are expected to work:\n%s", fixes)
	}
	for _, step := range fix.Get("steps").Array() {
		if err := b.follow(step); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
		for path, value := range changedLeaves(before, b.values()) {
			pauses := strings.Contains(path, "fluxcd.io/reconcile")
			if !pauses && (b.changes == "" || !strings.Contains(path, b.changes)) {
				return fmt.Errorf("%s makes %s %s", step, path, value)
			}
		}
	}
	return b.holds(b.deployer)
}

// A fix passes if its steps run, they harm nothing, later deploys hold, and no finding is left open.
func TestFixEndsRealFights(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	var bouts []bout
	for _, f := range fights {
		for _, how := range f.styles {
			b := bout{l.deployer(f.name+"-"+how.name, how, f.manifest), f}
			f.start(b.deployer)
			bouts = append(bouts, b)
		}
	}
	d := l.desk()
	d.run("ingest", l.AuditLog())
	const unfixed = `SELECT namespace, kind, finding_id, state, summary FROM findings WHERE state <> 'fixed' AND NOT companion ORDER BY ts DESC, path`
	open := d.query(unfixed)
	for _, b := range bouts {
		id := open.Get(fmt.Sprintf(`#(namespace==%q)#|#(kind==%q).finding_id`, b.namespace, b.kind)).Str
		if id == "" {
			t.Errorf("%s: there is no open %s", b.namespace, b.kind)
		} else if err := b.end(d, id); err != nil {
			t.Errorf("%s: %v", b.namespace, err)
		}
	}
	d.run("ingest", l.AuditLog())
	for _, left := range d.query(unfixed).Array() {
		t.Errorf("still %s: %s %s", left.Get("state"), left.Get("kind"), left.Get("summary"))
	}
	t.Logf("%d fights", len(bouts))
}

func TestFixMovesTheLimitsOfARealAutoscaler(t *testing.T) {
	l := startLab(t, controlplane.Options{Controllers: []string{"horizontalpodautoscaling"}})
	app, d := l.deployer("scaled", kubectlClient, checkedDeployment), l.desk()
	settlesAt := func(replicas string) {
		d.within(time.Minute, "the autoscaler to scale to "+replicas, func() bool { return app.values()[".spec.replicas"] == replicas })
	}
	l.kubectl(ci, "create -f -", app.text())
	l.kubectl(ci, "autoscale deploy/web --min=4 --max=5 -n scaled")
	settlesAt("4")
	app.byHand("scale deploy/web --replicas=8")
	settlesAt("5")

	var id string
	d.within(time.Minute, "the log to show it", func() bool {
		d.run("ingest", l.AuditLog())
		id = d.query(`SELECT finding_id FROM overrides WHERE other_username = '` + string(oncall) + `' AND state = 'open'`).Get("0.finding_id").Str
		return id != ""
	})
	expectText(t, d.run("timeline", "deploy/web"), "hpa/web")
	fixes := d.run("fix", id, "-o", "json")
	if err := app.follow(gjson.Get(fixes, "0.steps.0")); err != nil {
		t.Fatalf("%v:\n%s", err, fixes)
	}
	settlesAt("8")
}

func TestAPatchOfAFixFailsOnceTheObjectHasMovedOn(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	app := l.deployer("stale", kubectlServer, checkedConfigMap)
	keptByCreator(app)
	d := l.desk()
	d.run("ingest", l.AuditLog())
	id := d.query(`SELECT finding_id FROM findings WHERE kind = 'orphan'`).Get("0.finding_id").Str
	app.byHand(`patch cm/settings -p {"data":{"a":"wanted"}}`)
	if err := app.follow(gjson.Get(d.run("fix", id, "-o", "json"), "0.steps.0")); err == nil || app.values()[".data.a"] != `"wanted"` {
		t.Errorf("the patch gave %v, and left %v", err, app.values())
	}
}
