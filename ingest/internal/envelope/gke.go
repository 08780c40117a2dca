package envelope

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// gke is the LogEntry of Cloud Audit Logs, from which an Event is rebuilt: as
// Cloud Logging gives it, as a row of BigQuery, or in a message of Pub/Sub.
var gke = envelope{
	format: "gke", read: (*Walker).gkeRecord, cluster: gkeCluster,
	lists: []keyPath{{"entries"}, {"receivedMessages"}}, yamlKeys: []string{"insertId", "protoPayload"},
	timeLayouts: []string{"2006-01-02 15:04:05 UTC"}, // BigQuery's
}

func gkeCluster(entry *rawjson.Object) string {
	labels := entry.Get("resource", "labels")
	if name := labels.Get("cluster_name").String(); name != "" {
		return path.Join(labels.Get("project_id").String(), labels.Get("location").String(), name)
	}
	return ""
}

func (w *Walker) gkeRecord(record *rawjson.Object) bool {
	message := record.Get("message")
	if message.Get("messageId") != nil && message.Get("data").IsString() {
		defer w.embed()()
		// gcloud writes the alphabet for URLs, and the API the standard one.
		entry, err := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(message.Get("data").String()))
		if err != nil {
			w.reject(reject.CutOff)
		} else {
			w.walkDecoded(entry)
		}
		return true
	}
	payload, ok := payloadOf(record)
	if !ok && (record.Get("insertId") == nil || record.Get("logName") == nil) {
		return false
	}
	method := payload.Get("methodName").String()
	service := payload.Get("serviceName")
	if !service.Is("k8s.io") && (service != nil || !strings.HasPrefix(method, "io.k8s.")) {
		w.Sink.Foreign()
		return true
	}
	request, response := gkeBody(payload, "request"), gkeBody(payload, "response")
	if split := record.Get("split"); split.Get("totalSplits").Int() > 1 {
		w.Sink.Part(Part{
			Entry: w.cluster + " " + split.Get("uid").String(), Index: split.Get("index").Int(), Total: split.Get("totalSplits").Int(),
			line: w.line, cluster: w.cluster, record: slices.Clone(record.Raw), request: request, response: response,
		})
		return true
	}
	w.readEntry(record, payload, request, response)
	w.emit()
	return true
}

func payloadOf(entry *rawjson.Object) (payload *rawjson.Object, ok bool) {
	payload = &rawjson.Object{}
	return payload, payload.Scan(entry.Get("protoPayload")) == nil || payload.Scan(entry.Get("protopayload_auditlog")) == nil
}

func (w *Walker) readEntry(entry, payload *rawjson.Object, request, response rawjson.Value) {
	method := payload.Get("methodName").String()
	operation, labels := entry.Get("operation"), entry.Get("labels")
	w.event = Event{
		AuditID:     firstString(operation.Get("id"), entry.Get("insertId")),
		Stage:       rawjson.Quote("ResponseComplete"),
		Verb:        rawjson.Quote(method[strings.LastIndexByte(method, '.')+1:]),
		RequestURI:  rawjson.Quote(gkePath(payload.Get("resourceName").String())),
		UserAgent:   payload.Get("requestMetadata", "callerSuppliedUserAgent"),
		Annotations: labels,
		Request:     request,
		Response:    response,
		Timestamp:   entry.Get("timestamp"),
		QueryLost:   true,
		DryRun:      labels.Get("command.gke.io/dryRun") != nil || labels.Get("command_gke_io_dryrun").IsString(),
	}
	e := &w.event
	holds := func(flag rawjson.Value) bool { return flag.IsTrue() || flag.Is("true") } // bq quotes every value
	if holds(operation.Get("first")) && !holds(operation.Get("last")) {
		e.Stage = rawjson.Quote("ResponseStarted")
	}
	authentication := payload.Get("authenticationInfo")
	e.User = userNamed(firstString(authentication.Get("principalEmail"), authentication.Get("principalSubject")))
	e.ImpersonatedUser = userNamed(authentication.Get("authoritySelector"))
	if ip := payload.Get("requestMetadata", "callerIp"); ip != nil {
		e.SourceIPs = append(append([]byte("["), ip...), ']')
	}
	e.ResponseStatus = gkeStatus(payload.Get("status"), e.Response)
}

func userNamed(name rawjson.Value) rawjson.Value {
	if !name.IsString() {
		return nil
	}
	return append(rawjson.AppendMember([]byte("{"), "username", name), '}')
}

// gkePath turns a resourceName, such as core/v1/namespaces/x/pods/y, into the request's path.
func gkePath(resourceName string) string {
	if rest, ok := strings.CutPrefix(resourceName, "core/"); ok {
		return "/api/" + rest
	}
	return "/apis/" + resourceName
}

// gkeBody undoes what passing through a protobuf Struct did to a body.
func gkeBody(payload *rawjson.Object, key string) rawjson.Value {
	body := payload.Get(key)
	if body == nil {
		body = dynamic(payload.Get(key + "Json")) // BigQuery's column
	}
	if !body.IsObject() {
		return nil
	}
	body = body.Compact().Map(func(key []byte, value rawjson.Value) rawjson.Value {
		if string(key) == "@type" {
			return nil
		}
		return wholeNumbers(nil, value)
	})
	if len(body) == len("{}") { // a JSON patch does not fit in a Struct
		return nil
	}
	return body
}

// wholeNumbers turns 3.0 back into 3: a Struct has only floating-point numbers.
func wholeNumbers(_ []byte, value rawjson.Value) rawjson.Value {
	if value.IsString() {
		return value
	}
	if bytes.Contains(value, []byte(".0,")) || bytes.Contains(value, []byte(".0}")) || bytes.Contains(value, []byte(".0]")) {
		return value.Map(wholeNumbers)
	}
	return bytes.TrimSuffix(value, []byte(".0"))
}

// httpStatuses gives the HTTP status for each gRPC code.
var httpStatuses = map[int]int{
	0: http.StatusOK, 3: http.StatusBadRequest, 4: http.StatusGatewayTimeout, 5: http.StatusNotFound,
	6: http.StatusConflict, 7: http.StatusForbidden, 8: http.StatusTooManyRequests, 9: http.StatusBadRequest,
	10: http.StatusConflict, 11: http.StatusBadRequest, 12: http.StatusNotImplemented,
	14: http.StatusServiceUnavailable, 16: http.StatusUnauthorized,
}

// gkeStatus prefers the server's own Status, which has the exact code.
func gkeStatus(status, response rawjson.Value) rawjson.Value {
	code, known := httpStatuses[status.Get("code").Int()]
	if !known {
		code = http.StatusInternalServerError
	}
	if code != http.StatusOK && response.Get("kind").Is("Status") && response.Get("code").Int() != 0 {
		return response
	}
	rebuilt := rawjson.AppendMember([]byte("{"), "code", rawjson.Value(strconv.Itoa(code)))
	if message := status.Get("message"); message != nil {
		rebuilt = rawjson.AppendMember(rebuilt, "message", message)
	}
	return append(rebuilt, '}')
}
