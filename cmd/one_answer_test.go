package cmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func recordedWorkspace(t *testing.T, recording string) workspace {
	t.Helper()
	log, err := filepath.Abs("../fixtures/recordings/" + recording + "/audit.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	w := workspace{t: t, dir: t.TempDir()}
	w.run(exitDone, "ingest", log)
	return w
}

func TestEveryPrintedIDWorksEverywhere(t *testing.T) {
	t.Parallel()
	var log madeUpLog
	log.reads(monday, oneDay)
	for _, name := range []string{"flags", "limits"} {
		log.rounds(monday.Add(time.Hour), 3, name, "a", "b")
	}
	w := log.ingest(t)
	fight := decodeReport[struct{ Fights []struct{ ID string } }](w, exitDone, "report", "contested").Fights[0].ID
	worst := decodeReport[[]struct {
		Finding string `json:"finding_id"`
		Write   string `json:"audit_id"`
	}](w, exitDone, "findings", "cm/flags")[0]
	s := w.explore()
	for id, objects := range map[string]int{fight: 2, worst.Finding[:8]: 1, worst.Write: 1} {
		listed, _ := w.run(exitDone, "findings", id)
		mustContain(t, listed, "configmaps/flags", ".data.a")
		steps, _ := w.run(exitDone, "fix", id)
		mustContain(t, steps, "of configmaps/")
		mustContain(t, s.read("finding?id="+id), "undid what", "Fix")
		mustContain(t, s.read("write?id="+id), "updated configmaps/")
		mustContain(t, s.read("search?q="+id), "configmaps/")

		rules := id + ".yaml"
		w.run(exitDone, "ack", id, "--rules", rules, "--reason", "at first")
		w.run(exitDone, "ack", id, "--rules", rules, "--reason", "on second thoughts")
		known := 0
		for _, f := range decodeReport[[]struct{ Acknowledged string }](w, exitDone, "findings", "--rules", rules) {
			if f.Acknowledged == "on second thoughts" {
				known++
			}
		}
		if known != 2*objects {
			t.Errorf("ack %s covers %d findings, want both fields of %d objects", id, known, objects)
		}
	}
}

func TestAckCoversAWorkloadsPods(t *testing.T) {
	t.Parallel()
	w := recordedWorkspace(t, "life")
	list, _ := w.run(exitDone, "findings", "-n", "fraud", "--kind", "mutation")
	w.run(exitDone, "ack", strings.Fields(strings.Split(list, "\n")[1])[0], "--rules", "rules.yaml", "--reason", "known")
	findings := decodeReport[[]struct{ Acknowledged string }](w, exitDone, "findings", "-n", "fraud", "--kind", "mutation", "--rules", "rules.yaml")
	if len(findings) < 2 || slices.Contains(findings, struct{ Acknowledged string }{}) {
		t.Errorf("of the findings on the pods, these are acknowledged: %q", findings)
	}
	rules, err := os.ReadFile(filepath.Join(w.dir, "rules.yaml"))
	if err != nil || !strings.Contains(string(rules), "podsOf: deploy/") {
		t.Errorf("the rules would miss the next pod: %v\n%s", err, rules)
	}
}

func TestAFightWithinOneManagerHasAdviceAndAPage(t *testing.T) {
	t.Parallel()
	var log madeUpLog
	for i := range 5 {
		data := []string{`{"keep":"1","a":"1"}`, `{"keep":"1"}`}[i%2]
		log.event(monday.Add(time.Duration(i)*time.Minute), reconciler, "patch", "flags",
			`"requestObject":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"flags","namespace":"shop"},"data":`+data+`},`)
	}
	applies := strings.ReplaceAll(log.events.String(), `configmaps/x"`, `configmaps/flags?fieldManager=reconciler&force=false"`)
	log.events.Reset()
	log.events.WriteString(strings.Replace(applies, `"code":200`, `"code":201`, 1))
	w := log.ingest(t)
	fight := decodeReport[struct{ Fights []struct{ ID, Advice string } }](w, exitDone, "report", "contested").Fights[0]
	mustContain(t, fight.Advice, "field manager of its own")
	advice, _ := w.run(exitDone, "fix", fight.ID)
	mustContain(t, advice, "two manifests share", fight.Advice)
	mustContain(t, w.explore().read("finding?id="+fight.ID), "take turns at data.a", fight.Advice)

	overrides, _ := w.run(exitDone, "overrides")
	if strings.Contains(overrides, "flags") {
		t.Errorf("an actor overrode itself:\n%s", overrides)
	}
	for _, kind := range []string{"comeback", "override"} {
		w.write("rules.yaml", []byte("rules: [{action: quiet, reason: known, kind: "+kind+"}]"))
		for _, list := range []string{"findings", "contested"} {
			if rows := decodeReport[[]struct{ Path string }](w, exitDone, list, "--rules", "rules.yaml"); len(rows) > 0 {
				t.Errorf("a rule for the kind %s leaves the %s %v", kind, list, rows)
			}
		}
	}
}
