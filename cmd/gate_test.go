package cmd

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
)

const calmManifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: calm}, data: {a: 'on'}}\n"

// calmLog covers the last day, in which one writer made one ConfigMap. Only the reads in keep are there.
func calmLog(start time.Time, keep func(age time.Duration) bool) *madeUpLog {
	var log madeUpLog
	log.set(start, operator, "calm", "on", "a")
	for age := oneDay; age >= 0; age -= 10 * time.Minute {
		if keep(age) {
			log.event(start.Add(oneDay-age), operator, "get", "x", "")
		}
	}
	return &log
}

func always(time.Duration) bool { return true }

// cutLast cuts the last event short, as a log service does with a long line.
func (l *madeUpLog) cutLast() {
	lastLine := bytes.LastIndexByte(l.events.Bytes()[:l.events.Len()-1], '\n')
	l.events.Truncate(lastLine + 320)
	l.events.WriteString("\n")
}

var gates = []string{"findings", "overrides", "report postmortem", "report contested", "check -f m.yaml -n shop"}

func TestNoGatePassesOnWhatItDidNotSee(t *testing.T) {
	t.Parallel()
	yesterday := time.Now().UTC().Add(-oneDay)
	withMore := func(more func(log *madeUpLog, at time.Time)) *madeUpLog {
		log := calmLog(yesterday, always)
		more(log, yesterday.Add(oneDay-5*time.Minute))
		return log
	}
	for name, test := range map[string]struct {
		log *madeUpLog
		// says is a part of what is missing, and is empty if the gates pass.
		says string
	}{
		"a whole log":        {log: calmLog(yesterday, always)},
		"a log that stopped": {log: calmLog(yesterday.Add(-90*oneDay), always), says: "Ingest the rest"},
		"a log with a hole": {
			log:  calmLog(yesterday, func(age time.Duration) bool { return age < time.Hour || age > 3*time.Hour }),
			says: "Ingest that stretch",
		},
		"a write that is cut short": {says: "audit.log cannot be read (1 record", log: withMore(func(log *madeUpLog, at time.Time) {
			log.set(at, reconciler, "calm", "off", "a")
			log.cutLast()
		})},
		"a read that is cut short": {log: withMore(func(log *madeUpLog, at time.Time) {
			log.event(at, operator, "get", "x", "")
			log.cutLast()
			log.event(at, operator, "get", "x", "")
		})},
		"a write without a body": {says: "snapshot", log: withMore(func(log *madeUpLog, at time.Time) {
			log.event(at, reconciler, "update", "calm", "")
		})},
		"a write that never ends": {says: "never shows the end of 1 write", log: withMore(func(log *madeUpLog, at time.Time) {
			var begun madeUpLog
			begun.revision = log.revision
			begun.event(at, reconciler, "update", "calm", "")
			log.events.WriteString(strings.NewReplacer("ResponseComplete", "RequestReceived", `"responseStatus":{"code":200},`, "").
				Replace(begun.events.String()))
		})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := test.log.ingest(t)
			w.write("m.yaml", []byte(calmManifest))
			for _, command := range gates {
				args := append(strings.Fields(command), "--fail-on", "high")
				if test.says == "" {
					w.run(exitDone, args...)
					continue
				}
				_, remarks := w.run(exitNoData, args...)
				mustContain(t, remarks, test.says)
				mustNotContain(t, remarks, "No findings", "No overrides")
			}
		})
	}
}

func TestAGatePassesOnceItHasWhatItAskedFor(t *testing.T) {
	t.Parallel()
	start := time.Now().UTC().Add(-90 * oneDay)
	whole, cut := calmLog(start, always), calmLog(start, always)
	for _, log := range []*madeUpLog{whole, cut} {
		log.set(start.Add(oneDay), operator, "calm", "off", "a")
	}
	cut.cutLast()
	w := cut.ingest(t)
	past := []string{"findings", "--fail-on", "high", "--until", start.Add(oneDay).Format(time.RFC3339)}
	w.run(exitNoData, past...)
	w.write("audit.log", whole.events.Bytes())
	w.run(exitDone, "ingest", "audit.log")
	w.run(exitDone, past...)
}

func TestAGateOnNothingDoesNotPass(t *testing.T) {
	t.Parallel()
	w := calmLog(time.Now().UTC().Add(-oneDay), always).ingest(t)
	w.write("rules.yaml", []byte("teams: [{name: typo, namespaces: [shpo]}]"))
	w.write("m.yaml", []byte(calmManifest))
	w.write("more.yaml", []byte(calmManifest+"---\n"+strings.Replace(calmManifest, "calm", "other", 1)))
	for command, says := range map[string]string{
		"findings -n shpo":                                "did you mean",
		"findings cm/clam":                                "did you mean",
		"findings -l app=nobody":                          "no object here fits",
		"report contested --rules rules.yaml --team typo": "nothing that this team owns",
		"check -f m.yaml -n shpo":                         `No namespace "shpo"`,
		"check -f m.yaml":                                 "Give -n",
		"check -f more.yaml -n shop":                      "The evidence lacks configmaps/other",
	} {
		_, remarks := w.run(exitNoData, append(strings.Fields(command), "--fail-on", "medium")...)
		mustContain(t, remarks, says)
	}
	report, _ := w.run(exitDone, "report", "contested", "--rules", "rules.yaml", "--team", "typo")
	mustContain(t, report, "not an all-clear")
	mustNotContain(t, report, "No fights")
}

func TestWhatIsTrulyNewPasses(t *testing.T) {
	t.Parallel()
	now := time.Now().UTC()
	w := calmLog(now.Add(-oneDay), always).ingest(t)
	listing := func(resource string) string {
		return fmt.Sprintf(`{"sighting":"listing","at":%q,"resource":%q}`+"\n", now.Add(-time.Hour).Format(time.RFC3339), resource)
	}
	w.write("namespaces.jsonl", []byte(listing("namespaces")))
	w.write("configmaps.jsonl", []byte(listing("configmaps")))
	w.write("m.yaml", []byte(strings.Replace(calmManifest, "calm", "new", 1)))
	w.write("namespace.yaml", []byte("{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}"))
	check := func(code int, args string) { w.run(code, strings.Fields("check --fail-on low -f m.yaml "+args)...) }

	check(exitNoData, "-f namespace.yaml -n fresh")
	w.run(exitDone, "ingest", "namespaces.jsonl")
	check(exitDone, "-f namespace.yaml -n fresh")

	check(exitNoData, "-n shop")
	w.run(exitDone, "ingest", "configmaps.jsonl")
	check(exitDone, "-n shop")
	check(exitNoData, "-n shpo")

	// What has no namespace is not new merely because the namespace is.
	w.write("role.yaml", []byte("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}"))
	check(exitNoData, "-f namespace.yaml -f role.yaml -n fresh")
}
