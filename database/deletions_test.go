package database

import (
	"fmt"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

func TestWhatHappenedToWholeObjectsIsFound(t *testing.T) {
	t.Setenv(store.KeyVariable, string(readOptions.SecretKey))
	whole := func(log []model.Observation) []model.Observation { return log }
	for name, logged := range map[string]func([]model.Observation) []model.Observation{"full": whole, "requests": withoutResponses} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, Options{})
			check(t, ingest.Read(t.Context(), []string{recordings + "whole-objects/audit.jsonl.gz"}, readOptions, func(batch model.Batch) error {
				batch.Observations = logged(batch.Observations)
				return d.Add(t.Context(), batch)
			}))
			d.ingested(nil)
			d.expect(`
				SELECT kind, name, mechanism, cause, split_part(username, ':', -1), '→', split_part(other_username, ':', -1)
				FROM findings WHERE severity <> 'info' AND state = 'open' AND kind <> 'drift' AND namespace <> '' AND NOT companion
					AND mechanism IS DISTINCT FROM 'patch' ORDER BY ALL`,
				"deleted ledger namespace deployer → legacy-deployer",
				"deleted orders owner-reference missing-owner widget-operator → deployer",
				"deleted payments owner-reference missing-owner widget-operator → deployer",
				"deleted quota namespace deployer → deployer",
				"deleted runbook namespace deployer → oncall@example.com",
				"deleted spare delete oncall@example.com → deployer",
				"deleted widget-operator namespace oncall@example.com → deployer",
				"loop site-tls two-owners widget-operator →",
				"override publish conversion conversion oncall@example.com → deployer",
				"regenerated database deployer →",
				"stuck balancer controller-deleted widget-operator → oncall@example.com")
			d.expect(`
				SELECT DISTINCT d.name, d.revision FROM findings f JOIN writes USING (audit_id) JOIN deploys d USING (deploy_id)
				WHERE kind = 'deleted' AND f.namespace = 'namespace-leaves-chart'`, "shop 2")
			d.expect(`SELECT kind, list_sort(list(name)) FROM findings WHERE origin_id IS NOT NULL GROUP BY kind, origin_id ORDER BY ALL`,
				"deleted [ledger, quota, runbook]", "deleted [orders, payments]", "deleted [spare]", "deleted [widget-operator]",
				"stuck [balancer, operator-goes-first]")

			ledger := model.Object{Group: "apps", Resource: "deployments", Namespace: "namespace-leaves-chart", Name: "ledger"}
			state, err := NewSource(d.store).StateAt(t.Context(), ledger, time.Time{})
			check(t, err)
			if state.Deleted == nil || state.Deleted.Username != "system:serviceaccount:ci:deployer" {
				t.Errorf("the ledger's end is charged to %+v", state.Deleted)
			}
		})
	}
}

var (
	collector   = client{"system:serviceaccount:kube-system:generic-garbage-collector", "kube-controller-manager/v1.34.3", ""}
	janitor     = client{"system:serviceaccount:kube-system:namespace-controller", "kube-controller-manager/v1.34.3", ""}
	operator    = client{"system:serviceaccount:ops:operator", "operator/v1", ""}
	pipeline    = client{"system:serviceaccount:ci:deployer", "kubectl/v1.34.3", "fieldManager=kubectl"}
	danaCreates = client{"dana@example.com", "kubectl/v1.34.3", "fieldManager=kubectl-create"}
	danaDeletes = client{"dana@example.com", "kubectl/v1.34.3", ""}
	eliDeletes  = client{"eli@example.com", "kubectl/v1.34.3", ""}
)

func TestOnlyAnUnwantedDeletionIsAFinding(t *testing.T) {
	const settings, parent = "/configmaps/shop/settings", "/configmaps/shop/parent"
	plain := configMapOf("settings", "", "'a':'1'")
	owned := configMapOf("settings", `,'ownerReferences':[{'apiVersion':'v1','kind':'ConfigMap','name':'parent','uid':'1'}]`, "")
	for name, story := range map[string]struct {
		play func(*deployLog)
		want []string
	}{
		"a person deletes what a pipeline deploys": {func(l *deployLog) {
			l.write(pipeline, "first apply", settings, plain)
			l.write(eliDeletes, "delete", settings, "")
		}, []string{"settings delete open eli@example.com"}},
		"the next deploy brings it back": {func(l *deployLog) {
			l.write(pipeline, "first apply", settings, plain)
			l.write(eliDeletes, "delete", settings, "")
			l.write(pipeline, "first apply", settings, plain)
		}, []string{"settings delete fixed eli@example.com"}},
		"a person deletes a collection": {func(l *deployLog) {
			l.write(pipeline, "first apply", settings, plain)
			l.write(eliDeletes, "deletecollection", "/configmaps/shop/", "")
		}, []string{"settings delete open eli@example.com"}},
		"the log lacks the deletion of the namespace": {func(l *deployLog) {
			l.write(pipeline, "first apply", settings, plain)
			l.write(janitor, "deletecollection", "/configmaps/shop/", "")
		}, []string{"settings namespace open"}},
		"a pipeline deletes the namespace of what an unknown user deploys": {play: func(l *deployLog) {
			l.write(pipeline, "create", "/namespaces//shop", "{'apiVersion':'v1','kind':'Namespace','metadata':{'name':'shop'}}")
			l.write(client{"", helm.agent, helm.query}, "create", settings, configMapOf("settings", inRelease("cart"), ""))
			l.write(client{pipeline.username, pipeline.agent, ""}, "delete", "/namespaces//shop", "")
			l.write(janitor, "deletecollection", "/configmaps/shop/", "")
		}},
		"a pipeline prunes": {play: func(l *deployLog) {
			l.write(pipeline, "first apply", settings, plain)
			l.write(client{pipeline.username, pipeline.agent, ""}, "delete", settings, "")
		}},
		"another user uninstalls a release": {play: func(l *deployLog) {
			l.write(helm, "create", settings, configMapOf("settings", inRelease("cart"), ""))
			l.write(client{"eli@example.com", helm.agent, ""}, "delete", settings, "")
		}},
		"what a controller made goes with its owner": {play: func(l *deployLog) {
			l.write(danaCreates, "create", parent, configMapOf("parent", "", ""))
			l.write(operator, "create", settings, owned)
			l.write(danaDeletes, "delete", parent, "")
			l.write(collector, "delete", settings, "")
		}},
		"a person replaces an object by force": {play: func(l *deployLog) {
			l.write(pipeline, "first apply", settings, plain)
			l.write(danaDeletes, "delete", settings, "")
			l.write(danaCreates, "create", settings, plain)
		}},
		"a person clears away what a colleague left": {play: func(l *deployLog) {
			l.write(danaCreates, "create", settings, plain)
			l.write(eliDeletes, "delete", settings, "")
		}},
		"the colleague makes it again": {func(l *deployLog) {
			l.write(danaCreates, "create", settings, plain)
			l.write(eliDeletes, "delete", settings, "")
			l.write(danaCreates, "create", settings, plain)
		}, []string{"settings delete fixed eli@example.com"}},
		"a finished Job is cleared away": {play: func(l *deployLog) {
			job := `{'apiVersion':'batch/v1','kind':'Job','metadata':{'name':'migrate'}%s}`
			l.write(pipeline, "first apply", "batch/jobs/shop/migrate", fmt.Sprintf(job, ""))
			l.write(controllers, "update", "batch/jobs/shop/migrate/status",
				fmt.Sprintf(job, `,'status':{'conditions':[{'type':'Complete','status':'True'}]}`))
			l.write(eliDeletes, "delete", "batch/jobs/shop/migrate", "")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDeployLog(t)
			story.play(l)
			l.ingested().expect(`SELECT name, mechanism, state, username FROM findings WHERE kind = 'deleted' AND severity <> 'info'`, story.want...)
		})
	}
}

func TestAReleaseThatDeletesWhatHasMovedToAnotherIsFound(t *testing.T) {
	const flags = "/configmaps/shop/flags"
	for deleter, want := range map[string][]string{"monolith": {"flags moved monolith"}, "flags": nil} {
		l := newDeployLog(t)
		l.record(helm, "create", "monolith", 1, "", "")
		l.write(helm, "create", flags, configMapOf("flags", inRelease("monolith"), ""))
		l.wait(time.Hour)
		l.record(helm, "create", "flags", 1, "", "")
		l.write(helm, "update", flags, configMapOf("flags", inRelease("flags"), ""))
		l.record(helm, "update", "flags", 1, "", "")
		l.wait(time.Minute)
		l.record(helm, "create", deleter, 2, "", "")
		l.write(client{helm.username, helm.agent, ""}, "delete", flags, "")
		d := l.ingested()
		d.expect(`SELECT name, cause, detail FROM findings WHERE kind = 'deleted'`, want...)
		d.expect(`SELECT d.name, d.revision FROM writes JOIN deploys d USING (deploy_id) WHERE verb = 'delete'`, deleter+" 2")
	}
}

func TestAnObjectThatAProgramKeepsDeletingIsNotFixedByItsReturn(t *testing.T) {
	const settings = "/configmaps/shop/settings"
	for name, c := range map[string]struct {
		deleter client
		rounds  int
		then    func(*deployLog)
		want    []string
	}{
		"once":                    {operator, 1, nil, []string{"fixed"}},
		"again and again":         {operator, 3, nil, []string{"fixed", "repeated fixed", "repeated open"}},
		"by a person":             {eliDeletes, 2, nil, []string{"fixed", "fixed"}},
		"and then one quiet hour": {operator, 2, func(l *deployLog) { l.wait(time.Hour) }, []string{"fixed", "repeated open"}},
		"and then three":          {operator, 2, func(l *deployLog) { l.wait(3 * time.Hour) }, []string{"fixed", "repeated unknown"}},
		"until its deployer drops it": {operator, 2, func(l *deployLog) {
			l.write(client{pipeline.username, pipeline.agent, ""}, "delete", settings, "")
		}, []string{"fixed", "repeated fixed"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newDeployLog(t)
			l.write(pipeline, "first apply", settings, configMapOf("settings", "", ""))
			for range c.rounds {
				l.wait(time.Hour)
				l.write(c.deleter, "delete", settings, "")
				l.write(pipeline, "first apply", settings, configMapOf("settings", "", ""))
			}
			if c.then != nil {
				c.then(l)
			}
			l.write(danaCreates, "create", "/configmaps/shop/other", configMapOf("other", "", ""))
			l.ingested().expect(`SELECT cause, state FROM findings WHERE kind = 'deleted' ORDER BY ts`, c.want...)
		})
	}
}

func TestRemakingAnObjectOverAndOverIsALoop(t *testing.T) {
	for pause, want := range map[time.Duration][]string{time.Second: {"loop remaking 24 open"}, 10 * time.Second: nil} {
		l := newDeployLog(t)
		l.write(operator, "create", "/configmaps/shop/settings", configMapOf("settings", "", ""))
		for range 12 {
			l.wait(pause)
			l.write(operator, "delete", "/configmaps/shop/settings", "")
			l.write(operator, "create", "/configmaps/shop/settings", configMapOf("settings", "", ""))
		}
		l.ingested().expect(`SELECT kind, cause, write_count, state FROM findings WHERE severity <> 'info'`, want...)
	}
}

func TestADeleteInTheForegroundLastsUntilTheCollectorEndsIt(t *testing.T) {
	const parent = "/configmaps/shop/parent"
	for collection, ends := range map[string]string{"never": "0", "logged": "1", "without a body": "1"} {
		l := newDeployLog(t)
		l.write(danaCreates, "create", parent, configMapOf("parent", "", ""))
		l.write(danaDeletes, "delete", parent, `{'kind':'DeleteOptions','propagationPolicy':'Foreground'}`)
		switch collection {
		case "logged":
			l.write(collector, "patch", parent, `{'metadata':{'finalizers':null}}`)
		case "without a body":
			l.write(collector, "patch", parent, "")
		}
		l.ingested().expect(`SELECT count(*) FROM steps WHERE deleted`, ends)
	}
}
