package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func csvCell(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	wide, _ := unicode.UTF16(order, mark).NewEncoder().String(text) // the text is valid UTF-8
	return wide
}

func tarred(name, content string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	if err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
		panic(err)
	}
	fmt.Fprint(w, content)
	w.Close()
	return out.String()
}

func zipped(name, content string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	member, _ := w.Create(name) // a buffer takes every write
	fmt.Fprint(member, content)
	w.Close()
	return out.String()
}

func xzPacked(text string) string {
	var out bytes.Buffer
	w, _ := xz.NewWriter(&out) // a buffer takes every write
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

// anyValue spells JSON as OTLP does.
func anyValue(value gjson.Result) string {
	var values []string
	value.ForEach(func(key, child gjson.Result) bool {
		if value.IsObject() {
			values = append(values, `{"key":`+key.Raw+`,"value":`+anyValue(child)+`}`)
		} else if value.IsArray() {
			values = append(values, anyValue(child))
		}
		return true
	})
	switch {
	case value.IsObject():
		return `{"kvlistValue":{"values":[` + strings.Join(values, ",") + `]}}`
	case value.IsArray():
		return `{"arrayValue":{"values":[` + strings.Join(values, ",") + `]}}`
	case value.Type == gjson.Number:
		return `{"intValue":"` + value.Raw + `"}`
	default:
		return `{"stringValue":` + value.Raw + `}`
	}
}

// exports gives the events patchEvent("a") and patchEvent("b") in every envelope that loses nothing.
func exports() map[string]string {
	a, b := patchEvent("a"), patchEvent("b")
	// raw and quoted write a record for each event, which they put in the place of $.
	raw := func(record, separator string) string {
		return strings.Replace(record, "$", a, 1) + separator + strings.Replace(record, "$", b, 1)
	}
	quoted := func(record, separator string) string {
		return strings.Replace(record, "$", quote(a), 1) + separator + strings.Replace(record, "$", quote(b), 1)
	}
	aksRow := func(id string, cell func(string) string) string {
		return strings.Join([]string{
			cell(id), cell("ResponseComplete"), cell("RequestResponse"), cell("patch"), cell(webPath + "?fieldManager=helm"),
			cell(`{"username":"oncall@example.com"}`), cell(`["10.0.0.1"]`), cell("kubectl/v1"), cell(`{"code":200}`),
			cell(`{"spec": {"replicas": 3}}`), cell(webBody), cell("3/4/2026, 2:30:00.000001 PM"), cell("2026-03-04T14:30:01.0000010Z"),
		}, ",")
	}
	aksColumns := strings.Fields("AuditId Stage Level Verb RequestUri User SourceIps UserAgent ResponseStatus " +
		"RequestObject ResponseObject RequestReceivedTime StageReceivedTime")
	subscription := `{"messageType":"DATA_MESSAGE","logEvents":[` + quoted(`{"id":"1","message":$}`, ",") + `]}`
	space := strings.Index(a, " ") + 1
	log := lines(a, b)
	zstdWriter, _ := zstd.NewWriter(nil) // only options can be wrong
	return map[string]string{
		"concatenated":      a + b,
		"pretty-printed":    indented(a) + indented(b),
		"array":             "[" + a + "," + b + "]",
		"array by line":     "[\n" + a + ",\n" + b + "\n]\n",
		"EventList":         indented(`{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + strings.ReplaceAll(a+","+b, `"kind":"Event","apiVersion":"audit.k8s.io/v1",`, "") + `]}`),
		"YAML":              raw("---\n$", "\n"),
		"filter-log-events": indented(`{"events":[` + quoted(`{"timestamp":1,"message":$}`, ",") + `,{"message":"I0304 other stream"}]}`),
		"aws as text":       raw("EVENTS\t1\tkube-apiserver-audit\t$\t1700000000", "\n"),
		"S3 export":         raw("2026-03-04T14:30:01.000Z $", "\n"),
		"Firehose":          gzipped(`{"messageType":"CONTROL_MESSAGE","logEvents":[{"message":"CWL CONTROL MESSAGE"}]}`) + gzipped(subscription),
		"Lambda":            `{"awslogs":{"data":"` + base64.StdEncoding.EncodeToString([]byte(gzipped(subscription))) + `"}}`,
		"Insights API":      `{"results":[` + quoted(`[{"field":"@ptr","value":"x"},{"field":"@message","value":$}]`, ",") + `]}`,
		"Insights console":  indented("[" + raw(`{"@timestamp":"x","@message":$}`, ",") + "]"),
		"Insights CSV":      lines("@timestamp,@message", "x,"+csvCell(a), "x,"+csvCell(indented(b))),
		"semicolons":        lines("\ufeffsep=;", "Time;@MESSAGE\r", "x;"+csvCell(a)+"\r", ";\r", "x;"+csvCell(b)),
		"CR line ends":      "Time,Message\rx," + csvCell(a) + "\rx," + csvCell(b),
		"tabs":              lines("time\t_raw", raw("x\t$", "\n")),
		"AKS records":       quoted(`{"category":"kube-audit","properties":{"log":$}}`, "\n"),
		"Event Hub":         `{"records":[` + quoted(`{"properties":{"log":$}}`, ",") + `]}`,
		"AzureDiagnostics":  "[" + quoted(`{"Category":"kube-audit","log_s":$}`, ",") + "]",
		"AKSAudit CSV":      lines(strings.Join(aksColumns, ",")+" [UTC]", aksRow("a", csvCell), aksRow("b", csvCell)),
		"spaced columns":    lines(strings.ReplaceAll(strings.Join(aksColumns, ","), "Request", "Request "), aksRow("a", csvCell), aksRow("b", csvCell)),
		"upper-case verbs":  strings.ReplaceAll(log, `"verb":"patch"`, `"verb":"PATCH"`),
		"AKSAudit API": `{"tables":[{"columns":[{"name":"` + strings.Join(aksColumns, `"},{"name":"`) + `"}],"rows":[[` +
			aksRow("a", quote) + "],[" + aksRow("b", quote) + "]]}]}",
		"OpenShift":        raw("master-0 $", "\n"),
		"ViaQ":             strings.ReplaceAll(log, `"level":`, `"level":"default","k8s_audit_level":`),
		"OTLP":             `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + quoted(`{"body":{"stringValue":$}}`, ",") + `]}]}]}`,
		"logcli":           quoted(`{"labels":{},"line":$}`, "\n"),
		"logcli text":      raw(`2026-03-04T14:30:01Z {job="audit"} $`, "\n"),
		"query_range":      `{"status":"success","data":{"result":[{"values":[` + quoted(`["1",$]`, ",") + `]}]}}`,
		"Elasticsearch":    `{"hits":{"hits":[` + raw(`{"_source":{"kubernetes":{"audit":$}}}`, ",") + `]}}`,
		"Elastic original": quoted(`{"_source":{"kubernetes":{"audit":{"auditID":"x"}},"event":{"original":$}}}`, "\n"),
		"Splunk":           lines(`{"preview":true,"result":{"_raw":`+quote(a)+`}}`, quoted(`{"preview":false,"result":{"_raw":$}}`, "\n")),
		"Splunk rows":      `{"fields":["host","_raw"],"rows":[` + quoted(`["h",$]`, ",") + `]}`,
		"Fluent Bit":       quoted(`{"log":$,"stream":"stdout"}`, "\n"),
		"Docker": lines(`{"log":`+quote(a[:space])+`,"stream":"stdout"}`, `{"log":"I0304 started\n","stream":"stderr"}`,
			`{"log":`+quote(a[space:]+"\n")+`,"stream":"stdout"}`, `{"log":`+quote(b+"\n")+`,"stream":"stdout"}`),
		"CRI": lines("2026-03-04T14:30:01Z stdout P "+a[:space], "2026-03-04T14:30:01Z stderr F "+webBody,
			"2026-03-04T14:30:01Z stdout F "+a[space:], "2026-03-04T14:30:01Z stdout F "+b),
		"BOMs and CRLF":      raw("\ufeff$\r\n", "\r\n"),
		"UTF-16":             utf16(log, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 without BOM": utf16(log, unicode.BigEndian, unicode.IgnoreBOM),
		"leading zeros":      strings.Repeat("\x00", 5000) + log,
		"zstd":               string(zstdWriter.EncodeAll([]byte(log), nil)),
		"must-gather":        gzipped(tarred("audit_logs/kube-apiserver/node-audit.log.gz", gzipped(log))),
		"xz":                 xzPacked(tarred("audit.log", log)),
		"OTLP maps":          lines(`{"body":`+anyValue(gjson.Parse(a))+`}`, `{"body":`+anyValue(gjson.Parse(b))+`}`),
		"AdditionalFields":   lines(`{"log_s":"","AdditionalFields":`+quote(`{"log":`+quote(a)+`}`)+`}`, `{"AdditionalFields":{"log":`+quote(b)+`}}`),
		"Kusto's times":      lines(strings.Join(aksColumns, ","), strings.ReplaceAll(aksRow("a", csvCell), ":00Z", ":00.0000000Z"), aksRow("b", csvCell)),
		"Datadog":            `{"data":[{"type":"log","attributes":{"message":"","attributes":` + a + `}},{"type":"log","attributes":{"message":` + quote(b) + `}}]}`,
		"Splunk's collector": `{"time":1,"event":` + a + `}{"event":` + quote(b) + `}`,
		"zip":                zipped("audit.log", log),
	}
}

func TestEveryEnvelopeGivesTheSameObservations(t *testing.T) {
	want := placeless(readText(t, lines(patchEvent("a"), patchEvent("b"))).Observations)
	for name, export := range exports() {
		t.Run(name, func(t *testing.T) {
			for _, got := range []Batch{readText(t, export), mustRead(t, Options{}, writeFiles(t, "export", export))} {
				expect(t, "observations", placeless(got.Observations), want)
				expect(t, "rejects", got.Rejects, nil)
			}
		})
	}
}

const gkeEntries = `---
insertId: a
labels:
  command.gke.io/dryRun: All
protoPayload:
  authenticationInfo:
    principalEmail: oncall@example.com
  methodName: io.k8s.apps.v1.deployments.scale.patch
  request:
    '@type': k8s.io/Patch
    spec:
      replicas: 3.0
  requestMetadata:
    callerIp: 10.0.0.1
    callerSuppliedUserAgent: kubectl/v1
  resourceName: apps/v1/namespaces/shop/deployments/web/scale
  serviceName: k8s.io
  status:
    code: 10
    message: 'Apply failed with 1 conflict: conflict with "hpa": .spec.replicas'
timestamp: '2026-03-04T14:30:00.000001Z'
---
insertId: b
protoPayload:
  methodName: google.container.v1.ClusterManager.UpdateCluster
  serviceName: container.googleapis.com
`

func TestGKE(t *testing.T) {
	got := readText(t, gkeEntries)
	expect(t, "observations", got.Observations, []Observation{{
		Object: web, Kind: model.Request, Source: model.Source{File: "(stdin)", Line: 2},
		Received: received, Completed: received, AuditID: "a", Verb: model.VerbPatch, Version: "v1", Subresource: "scale",
		Message:  `Apply failed with 1 conflict: conflict with "hpa": .spec.replicas`,
		Username: "oncall@example.com", UserAgent: "kubectl/v1", SourceIP: "10.0.0.1", QueryLost: true, DryRun: true,
		Code: 409, Conflicts: []model.Conflict{{Path: ".spec.replicas", Manager: "hpa"}},
		Bodies: model.Bodies{Request: `{"spec":{"replicas":3}}`},
	}})
	expect(t, "notes", got.Notes, []string{"Ignored 1 record from other logs than the audit log."})
}

func TestBodiesThatElasticStrippedAreLeftOut(t *testing.T) {
	stripped := event("a", "update", webPath, succeeded, `"requestObject":{"spec":{}}`, `"responseObject":{"spec":{}}`)
	got := readText(t, `{"_source":{"kubernetes":{"audit":`+stripped+`}}}`)
	expect(t, "bodies", got.Observations[0].Bodies, model.Bodies{})
	expect(t, "truncated", got.Observations[0].Truncated, true)
	expectMention(t, fmt.Sprint(got.Notes), "Preserve original event")
}

func TestFormatOverridesDetection(t *testing.T) {
	both := `{"line":` + quote(patchEvent("loki")) + `,"log":` + quote(patchEvent("fluentbit")) + `}`
	for _, format := range []string{"loki", "fluentbit"} {
		expect(t, format, outline(mustRead(t, Options{Format: format, Stdin: strings.NewReader(both)}, "-")), format+"@1")
	}
	_, err := tryRead(t, Options{Format: "gke", Stdin: strings.NewReader(both)}, "-")
	expectMention(t, fmt.Sprint(err), "does not look like the format gke")
	_, err = tryRead(t, Options{Format: "xml"}, "-")
	expectMention(t, fmt.Sprint(err), `unknown format "xml"`, "splunk")
}

func TestLargeDocumentsAreReadInParts(t *testing.T) {
	padding := strings.Repeat("x", 1<<20)
	var events, messages, items []string
	for i := range 5 {
		events = append(events, event(fmt.Sprint(i), "patch", webPath, succeeded, `"requestObject":{"a":"`+padding+`"}`))
		messages = append(messages, `["1",`+quote(events[i])+`]`)
		items = append(items, fmt.Sprintf(`{"metadata":{"name":"%d","uid":"u"},"data":{"a":"%s"}}`, i, padding))
	}
	huge := event("0", "patch", webPath, succeeded, `"requestObject":{"a":"`+strings.Repeat(padding, 5)+`"}`)
	for name, test := range map[string]struct{ text, want string }{
		"array":     {"[\n" + strings.Join(events, ",\n") + "\n]", "0@2 1@3 2@4 3@5 4@6"},
		"abutting":  {strings.Join(events, ""), "0@1 1@1 2@1 3@1 4@1"},
		"nested":    {`{"data":{"result":[{"stream":{},"values":[` + strings.Join(messages, ",") + `]}],"stats":{}}}`, "0@1 1@1 2@1 3@1 4@1"},
		"one event": {lines(huge, "node "+huge, patchEvent("1")), "0@1 0@2 1@3"},
		"typed list": {
			`{"kind":"ConfigMapList","apiVersion":"v1","items":[` + strings.Join(items, ",") + `]}`,
			"configmaps/0@1 configmaps/1@1 configmaps/2@1 configmaps/3@1 configmaps/4@1",
		},
	} {
		expect(t, name, outline(mustRead(t, Options{Stdin: strings.NewReader(test.text), TakenAt: received}, "-")), test.want)
	}
}
