package database

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// outageStory is what really happened in one namespace of a recording. Its lists hold audit IDs.
type outageStory struct {
	Name, Namespace             string
	Visible, Provable, Ordinary bool
	Cause, Trigger, Recovery    []string
	// Hotfix is set where the repair departs from the manifest, so that the next deploy would undo it.
	Hotfix bool
	// NeedsBodies is set where only a ConfigMap's body joins the cause to the damage.
	NeedsBodies bool
	// Deleted gives, by pod, the writes that took it away directly.
	Deleted map[string][]string
}

type effectRow struct {
	Name, Effect string
	Proof        model.Proof
	Cause        string `json:"audit_id"`
	Trigger      string `json:"trigger_id"`
	Recovery     string `json:"recovered_by"`
}

// auditPolicies take from an observation what a policy would not have logged.
var auditPolicies = map[string]func(*model.Observation){
	"full": func(*model.Observation) {},
	"recommended": func(o *model.Observation) {
		if o.Object.IsSecret() {
			o.Bodies, o.ResourceVersion, o.Release = model.Bodies{}, 0, nil
		}
		if o.Subresource == "status" && strings.HasPrefix(o.Username, "system:node:") {
			o.Response, o.ResourceVersion = model.Absent, 0
		}
	},
	"managed": func(o *model.Observation) {
		isCustom := strings.Contains(o.Object.Group, ".") && !strings.HasSuffix(o.Object.Group, ".k8s.io")
		if o.Object.IsSecret() || o.Object.Resource == "configmaps" || o.Object.Resource == "endpointslices" || isCustom {
			o.Bodies, o.ResourceVersion, o.Release = model.Bodies{}, 0, nil
		}
		if o.Subresource == "status" && strings.HasPrefix(o.Username, "system:node:") {
			o.Response, o.ResourceVersion = model.Absent, 0
		}
	},
}

func underPolicy(log []model.Observation, policy string) (observations []model.Observation) {
	for _, o := range log {
		auditPolicies[policy](&o)
		if policy == "full" || o.Kind != model.Manifest {
			observations = append(observations, o)
		}
	}
	return observations
}

func outageStories(t *testing.T, recording string) []outageStory {
	text, err := os.ReadFile(recordings + recording + "/expected.json")
	check(t, err)
	var expected struct{ Scenarios []outageStory }
	check(t, json.Unmarshal(text, &expected))
	if len(expected.Scenarios) == 0 {
		t.Fatalf("%s has no stories", recording)
	}
	return expected.Scenarios
}

func TestRecordedOutagesNameTheRightWriteOrNone(t *testing.T) {
	t.Parallel()
	sets := []string{
		"outages", "more-outages", "subtle-outages", "remote-outages", "plain-outages", "indirect-outages", "everyday-outages",
		"stateful-outages", "quiet-days",
	}
	for _, recording := range sets {
		log := recorded(t, recording+"/audit.jsonl.gz")
		for policy := range auditPolicies {
			t.Run(recording+"/"+policy, func(t *testing.T) {
				d := newDatabase(t, Options{}).ingested(underPolicy(log, policy))
				for _, story := range outageStories(t, recording) {
					story.Provable = story.Provable && (!story.NeedsBodies || policy != "managed")
					d.checkOutage(story)
				}
				// A write that came when pods were already failing is a rescue, and no trigger.
				d.expect(`SELECT DISTINCT e.namespace FROM effects e JOIN writes t ON t.audit_id = e.trigger_id
					JOIN effects failed ON failed.audit_id = e.audit_id AND failed.workload = e.workload
					WHERE failed.effect IN ('crash-loop', 'oom-killed', 'cannot-start') AND failed.started_at + INTERVAL 2 SECOND < t.ts`)
			})
		}
	}
}

func TestWhatKubernetesDoesForAnOwnerIsChargedToItsRoot(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, Options{}).ingested(recorded(t, "everyday-outages/audit.jsonl.gz"))
	d.expect(`SELECT DISTINCT proof, w.verb, w.name FROM effects e LEFT JOIN writes w USING (audit_id) WHERE e.namespace = 'b-restore'`,
		"collected create db-conn")
	d.expect(`SELECT resource, cause, contains(detail, 'held by example.com/flush-logs') FROM internal.joined_findings
		WHERE kind = 'stuck' AND namespace = 'b-foreground' ORDER BY resource`,
		"deployments dependents true", "pods", "replicasets dependents true")
	d.expect(`SELECT count(*) FROM rollouts WHERE namespace = 'b-foreground'`, "0")
}

func TestEffectsDoNotDependOnHowTheLogArrives(t *testing.T) {
	t.Parallel()
	log := recorded(t, "more-outages/audit.jsonl.gz")
	want := newDatabase(t, Options{}).ingested(log)

	// A cause outside the namespace must reach it, even if it comes last and alone.
	outside := slices.DeleteFunc(slices.Clone(log), func(o model.Observation) bool { return o.Object.Namespace != "" })
	inside := slices.DeleteFunc(log, func(o model.Observation) bool { return o.Object.Namespace == "" })
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(inside), func(i, j int) { inside[i], inside[j] = inside[j], inside[i] })
	got := newDatabase(t, Options{}).ingested(inside[:len(inside)/2]).ingested(inside[len(inside)/2:]).ingested(outside)
	for _, relation := range []string{"internal.damage", "findings", "deploys"} {
		storetest.EqualRows(t, relation, got.rows("FROM "+relation), want.rows("FROM "+relation))
	}
}

func TestEndpointSlicesAloneShowAnOutage(t *testing.T) {
	t.Parallel()
	log := recorded(t, "outages/audit.jsonl.gz")
	const outages = `SELECT namespace, name, audit_id, recovered_by FROM effects WHERE effect = 'no-endpoints' ORDER BY ALL`
	want := newDatabase(t, Options{}).ingested(log).rows(outages)
	withoutEndpoints := slices.DeleteFunc(log, func(o model.Observation) bool { return o.Object.Resource == "endpoints" })
	got := newDatabase(t, Options{}).ingested(withoutEndpoints).rows(outages)
	for _, row := range want {
		if !slices.Contains(got, row) {
			t.Errorf("the slices do not show %s among %s", row, got)
		}
	}
	if len(want) == 0 {
		t.Error("the recording has no outage")
	}
}

// firstLead is the write that switched on the admission which starved a pod, whose own creation counts as the cause.
func (d database) firstLead(namespace, pod string) string {
	leads := d.rows(`SELECT suspects ->> '$[0].audit_id' AS id FROM internal.joined_effects
		WHERE namespace = '` + namespace + `' AND name = '` + pod + `'`)
	return gjson.Get(leads[0], "id").Str
}

// beyondReach has the stories whose cause is in the log, but is another namespace's workload, which is not searched.
var beyondReach = []string{"preempted_by_backfill", "host_port_taken"}

// claimRefused is the story whose trigger scaled a StatefulSet. Nothing leads there from a claim that was never made.
const claimRefused = "storage_quota_cut"

func (d database) checkOutage(story outageStory) {
	d.t.Helper()
	if story.Name == claimRefused {
		story.Trigger = nil
	}
	story.Provable = story.Provable && !slices.Contains(beyondReach, story.Name)
	var effects []effectRow
	for _, text := range d.rows(`FROM effects WHERE namespace = '` + story.Namespace + `'`) {
		var row effectRow
		check(d.t, json.Unmarshal([]byte(text), &row))
		if row.Proof == model.ProofAdmission {
			row.Cause, story.Trigger = d.firstLead(story.Namespace, row.Name), nil
		}
		if !slices.Contains(story.Deleted[row.Name], row.Cause) && !story.Ordinary || row.Effect != string(model.EffectPodDeleted) {
			effects = append(effects, row)
		}
	}
	names := func(wanted []string, of func(effectRow) string) bool {
		return slices.ContainsFunc(effects, func(e effectRow) bool { return slices.Contains(wanted, of(e)) })
	}
	for claim, holds := range map[string]bool{
		"visible damage is seen": !story.Visible || len(effects) > 0,
		"ordinary life is calm":  !story.Ordinary || len(effects) == 0,
		"the cause is named":     !story.Provable || names(story.Cause, func(e effectRow) string { return e.Cause }),
		"no other write is blamed": !slices.ContainsFunc(effects, func(e effectRow) bool {
			return e.Cause != "" && !slices.Contains(story.Cause, e.Cause)
		}),
		"the trigger is named": !story.Provable || len(story.Trigger) == 0 || names(story.Trigger, func(e effectRow) string { return e.Trigger }),
		"the repair is named":  !story.Provable || len(story.Recovery) == 0 || names(story.Recovery, func(e effectRow) string { return e.Recovery }),
		"no other write is credited": !slices.ContainsFunc(effects, func(e effectRow) bool {
			return e.Recovery != "" && !slices.Contains(story.Recovery, e.Recovery)
		}),
	} {
		if !holds {
			d.t.Errorf("%s: it is not true that %s: %+v", story.Name, claim, effects)
		}
	}
	if !story.Visible {
		return // without a symptom, nothing tells a repair from any other revert
	}
	// A renewed token is one that the manifest's own would indeed replace.
	drifts := "resource = 'secrets'"
	if story.Hotfix {
		drifts = "true"
	}
	d.expect(`SELECT kind, name, path FROM findings WHERE state = 'open' AND severity <> 'info' AND NOT (kind = 'drift' AND ` + drifts + `)
		AND audit_id IN ('` + strings.Join(story.Recovery, "', '") + `') AND audit_id <> ''`)
}
