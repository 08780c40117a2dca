package ingest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// gkeEntry writes a patch in the cluster prod, with further members of the entry and of its payload.
func gkeEntry(members, bodies string) string {
	return `{"insertId":"i","operation":{"id":"a"},"timestamp":"2026-03-04T14:30:00.000001Z",` + members +
		`"resource":{"labels":{"project_id":"p","location":"l","cluster_name":"prod"}},` +
		`"protoPayload":{` + bodies + `"serviceName":"k8s.io","methodName":"io.k8s.apps.v1.deployments.patch",` +
		`"resourceName":"apps/v1/namespaces/shop/deployments/web","authenticationInfo":{"principalEmail":"???>>>~~~"}}}`
}

const gkeResponse = `{"metadata":{"name":"web"},"spec":{"args":["foo","bar","baz"],"ports":[{"port":1},{"port":2,"name":"b"}],"paused":true}}`

func gkeParts() []string {
	return []string{
		gkeEntry(`"split":{"uid":"s","totalSplits":3},`, `"response":{"metadata":{"name":"web"},"spec":{"args":["foo","ba"]}},`),
		gkeEntry(`"split":{"uid":"s","index":1,"totalSplits":3},`, `"response":{"spec":{"args":["","r","baz"],"ports":[{"port":1},{"port":2}]}},`),
		gkeEntry(`"split":{"uid":"s","index":2,"totalSplits":3},`, `"response":{"spec":{"ports":[{},{"name":"b"}],"paused":true}},`),
	}
}

func TestEveryFormOfAGKEEntryGivesTheSameObservation(t *testing.T) {
	entry, parts := gkeEntry("", `"response":`+gkeResponse+`,`), gkeParts()
	want := placeless(readText(t, entry).Observations)
	expect(t, "response", string(want[0].Response), gkeResponse)
	inBigQuery := strings.NewReplacer("protoPayload", "protopayload_auditlog", "T14:30:00.000001Z", " 14:30:00.000001 UTC")
	for name, files := range map[string][]string{
		"BigQuery":           {"1", inBigQuery.Replace(gkeEntry(`"split":null,"labels":{"command_gke_io_dryrun":null},`, `"requestJson":null,"responseJson":`+quote(gkeResponse)+`,`))},
		"gcloud pubsub":      {"1", `[{"ackId":"a","message":{"messageId":"1","data":"` + base64.URLEncoding.EncodeToString([]byte(entry)) + `"}}]`},
		"Pub/Sub's API":      {"1", `{"receivedMessages":[{"message":{"messageId":"1","data":"` + base64.StdEncoding.EncodeToString([]byte(entry)) + `"}}]}`},
		"parts":              {"1", lines(parts...)},
		"parts in two files": {"1", lines(parts[2], parts[2]), "2", lines(parts[0], parts[1])},
	} {
		got := mustRead(t, Options{}, writeFiles(t, files...))
		expect(t, name, placeless(got.Observations), want)
		expect(t, name+": notes", got.Notes, nil)
	}
}

func TestAnEntryThatLacksAPartHasNoBodies(t *testing.T) {
	got := readText(t, lines(gkeParts()[:2]...))
	expect(t, "outline", outline(got), "a@1")
	expect(t, "bodies", got.Observations[0].Bodies, model.Bodies{})
	expect(t, "truncated", got.Observations[0].Truncated, true)
	expectMention(t, fmt.Sprint(got.Notes), "lacks parts")
}

// onAKS writes a patch in a cluster, given as GROUP/NAME, which is also its audit id.
func onAKS(cluster string) string {
	group, name, _ := strings.Cut(cluster, "/")
	return `{"resourceId":"/SUBSCRIPTIONS/S/RESOURCEGROUPS/` + group + `/PROVIDERS/P/MANAGEDCLUSTERS/` + strings.ToUpper(name) +
		`","properties":{"log":` + quote(patchEvent(cluster)) + `}}`
}

func TestClustersOfOneExportAreKeptApart(t *testing.T) {
	insights := func(name string) string {
		return `[{"field":"@message","value":` + quote(patchEvent(name)) + `},{"field":"@log","value":"1:/aws/eks/` + name + `/cluster"}]`
	}
	subscription := `{"owner":"1","logGroup":"/aws/eks/b/cluster","logEvents":[{"message":` + quote(patchEvent("b2")) + `}]}`
	prod, staging := onAKS("g/prod"), onAKS("g/staging")
	for name, test := range map[string]struct {
		given string
		known map[string]string
		input []string
		want  map[string]string // the cluster of each audit id
		note  string
	}{
		"one stays unnamed":         {input: []string{prod}, want: map[string]string{"g/prod": ""}},
		"one takes the given name":  {given: "live", input: []string{prod}, want: map[string]string{"g/prod": "live"}},
		"several":                   {input: []string{prod, staging}, want: map[string]string{"g/prod": "prod", "g/staging": "staging"}, note: "2 clusters"},
		"several under a given one": {given: "live", input: []string{prod, staging}, want: map[string]string{"g/prod": "prod", "g/staging": "staging"}, note: "prod, staging"},
		"namesakes":                 {input: []string{prod, onAKS("h/prod")}, want: map[string]string{"g/prod": "prod", "h/prod": "s/h/prod"}, note: "s/h/prod"},
		"the unnamed one goes on": {
			known: map[string]string{"s/g/prod": ""}, input: []string{staging, prod},
			want: map[string]string{"g/prod": "", "g/staging": "staging"}, note: "unnamed",
		},
		"another alone": {known: map[string]string{"s/g/prod": ""}, input: []string{staging}, want: map[string]string{"g/staging": "staging"}, note: "kept apart"},
		"CloudWatch": {
			input: []string{`{"results":[` + insights("a") + "," + insights("b") + `]}`, subscription},
			want:  map[string]string{"a": "a", "b": "b", "b2": "b"}, note: "a, b;",
		},
		"GKE": {input: []string{gkeEntry("", ""), staging}, want: map[string]string{"a": "prod", "g/staging": "staging"}, note: "2 clusters"},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRead(t, Options{Cluster: test.given, KnownClusters: func() map[string]string { return test.known }, Stdin: strings.NewReader(lines(test.input...))}, "-")
			clusters, active := map[string]string{}, map[string]bool{}
			for _, span := range got.Activity {
				active[span.Cluster] = true
			}
			for _, o := range got.Observations {
				clusters[o.AuditID] = o.Object.Cluster
				expect(t, "activity in "+o.Object.Cluster, active[o.Object.Cluster], true)
			}
			expect(t, "clusters", clusters, test.want)
			expect(t, "has a note", got.Notes != nil, test.note != "")
			expectMention(t, fmt.Sprint(got.Notes), test.note)
		})
	}
}

func TestEventsThatWaitedForTheirClusterComeBackWhole(t *testing.T) {
	large := event("a", "patch", webPath+"?force=false", succeeded, `"requestObject":{"a":"`+strings.Repeat("x", 1<<20)+`"}`)
	want := placeless(readText(t, large).Observations)[0]
	want.Object.Cluster = "prod"
	first := strings.Repeat(lines(strings.Replace(onAKS("g/prod"), quote(patchEvent("g/prod")), quote(large), 1)), spoolMemory>>20+3)
	inProd := func(o Object) bool { return o.Cluster == "prod" }
	got := placeless(mustRead(t, Options{Keep: inProd, Stdin: strings.NewReader(first + onAKS("g/staging"))}, "-").Observations)
	expect(t, "count", len(got), spoolMemory>>20+3)
	for _, o := range got {
		if o.Force == nil || *o.Force || o.Object != want.Object || o.Bodies != want.Bodies {
			t.Fatalf("got %v with force %v", o.Object, o.Force)
		}
	}
}

func TestAnExportThatSaysItIsPartialIsAShortfall(t *testing.T) {
	for _, padding := range []string{"", strings.Repeat(" ", 5<<20)} { // whole, and divided
		row := `[{"field":"@message","value":` + quote(patchEvent("a")) + `}]`
		insights := func(rest string) string { return `{"results":[` + row + "," + padding + row + `],` + rest + `}` }
		azure := func(rest string) string {
			return `{"tables":[{"columns":[{"name":"log_s"}],"rows":[` + padding + `[` + quote(patchEvent("a")) + `]]}]` + rest + `}`
		}
		for i, test := range []struct{ export, cause string }{
			{insights(`"statistics":{"recordsMatched":2.0},"status":"Complete"`), ""},
			{insights(`"statistics":{"recordsMatched":3.0},"status":"Complete"`), "Logs Insights returned 2 of the 3 records that matched"},
			{insights(`"status":"Running"`), "the Logs Insights query was still running"},
			{azure(""), ""},
			{azure(`,"error":{"code":"PartialError"}`), "Log Analytics cut its answer short"},
		} {
			dir := writeFiles(t, "export", test.export)
			got := mustRead(t, Options{Cluster: "prod"}, dir)
			var want []model.Shortfall
			if test.cause != "" {
				want = append(want, model.Shortfall{
					Kind: model.ShortfallPartialExport, Cluster: "prod", Source: got.Opened[0], From: completed, To: completed, Detail: test.cause,
				})
			}
			expect(t, fmt.Sprint("shortfalls of export ", i), got.Shortfalls, want)
			expect(t, "notes", len(got.Notes), len(want))
			expect(t, "rejects", got.Rejects, nil)
			if padding == "" {
				isOther := func(s model.Shortfall) bool { return s.Kind != model.ShortfallPartialExport }
				expect(t, "mended", len(slices.DeleteFunc(got.Mended, isOther)), 1-len(want))
			}
		}
	}
}

func TestAMustGatherIsDatedByItsTimestampFile(t *testing.T) {
	const timestamp = "2026-03-04 15:30:00.000001 +0100 CET m=+0.21\n2026-03-04 15:35:00.5 +0100 CET m=+300.7\n"
	changedMeanwhile := strings.Replace(webBody, "11:00:00Z", "14:32:00Z", 1)
	got := mustRead(t, Options{}, writeFiles(t, "gather/namespaces/a.json", webBody, "gather/namespaces/b.json", changedMeanwhile,
		"gather/timestamp", timestamp, "other/c.json", webBody))
	var dates []string
	for _, o := range got.Observations {
		dates = append(dates, o.Received.Format(time.TimeOnly))
	}
	expect(t, "dates", dates, []string{"14:30:00", "14:32:01", "11:00:01"})
	expectMention(t, got.Notes[0], "a.json", "when its must-gather began")
	expect(t, "notes", len(got.Notes), 3)
}

func TestAnAdmissionReviewShowsWhatWasAskedAndWhatWasStored(t *testing.T) {
	asked := strings.Replace(secretBody, `"uid":"u"`, `"uid":"u","managedFields":[{"manager":"ci","operation":"Apply"}]`, 1)
	got := readText(t, `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"r","name":"db","namespace":"shop",`+
		`"resource":{"group":"","version":"v1","resource":"secrets"},"operation":"UPDATE","userInfo":{"username":"alice"},"dryRun":false,`+
		`"options":{"fieldManager":"ci"},"object":`+asked+`,"oldObject":`+secretBody+`},"requestReceivedTimestamp":"2026-03-04T14:30:00.000001999Z"}`)
	secret := model.Object{Resource: "secrets", Namespace: "shop", Name: "db"}
	hidden := func(body string) model.Value {
		return model.Value(strings.Replace(body, encodedPassword, hashed(password), 1))
	}
	expect(t, "observations", placeless(got.Observations), []Observation{{
		Object: secret, Kind: model.Snapshot, Reviewed: true, AuditID: "r", Received: received.Add(-time.Microsecond), Version: "v1", UID: "u",
		Bodies: model.Bodies{Response: hidden(secretBody)},
	}, {
		Object: secret, Kind: model.Request, Reviewed: true, AuditID: "r", Received: received, Version: "v1", Verb: model.VerbPatch,
		Username: "alice", QueryLost: true, FieldManager: "ci", Bodies: model.Bodies{Request: hidden(asked)},
	}})
}
