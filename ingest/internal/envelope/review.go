package envelope

import (
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

// admissionReview is the request that a webhook was sent, with the time that kube-audit-rest adds.
var admissionReview = envelope{format: "admissionreview", read: (*Walker).review}

var verbsOfOperations = map[string]string{"CREATE": "create", "UPDATE": "update", "DELETE": "delete", "CONNECT": "connect"}

func (w *Walker) review(record *rawjson.Object) bool {
	var request rawjson.Object
	if !record.Get("kind").Is("AdmissionReview") || request.Scan(record.Get("request")) != nil {
		return false
	}
	w.event = Event{
		AuditID: request.Get("uid"), Stage: rawjson.Quote("RequestReceived"), User: request.Get("userInfo"),
		Verb:    rawjson.Quote(verbsOfOperations[request.Get("operation").String()]),
		Request: request.Get("object"), Previous: request.Get("oldObject"), FieldManager: request.Get("options", "fieldManager"),
		Received: firstString(record.Get("requestReceivedTimestamp"), record.Get("timestamp"), record.Get("@timestamp")),
		Review:   true, Loose: true, QueryLost: true, DryRun: request.Get("dryRun").IsTrue(),
	}
	e := &w.event
	// Admission calls every patch an update. Only managedFields shows that one was an apply.
	for entry := range e.Request.Get("metadata", "managedFields").Elements() {
		if e.FieldManager != nil && entry.Get("manager").Is(e.FieldManager.String()) && entry.Get("operation").Is("Apply") {
			e.Verb = rawjson.Quote("patch")
		}
	}
	e.ObjectRef = rawjson.Value("{")
	for key, value := range map[string]rawjson.Value{
		"apiGroup": request.Get("resource", "group"), "apiVersion": request.Get("resource", "version"),
		"resource": request.Get("resource", "resource"), "subresource": request.Get("subResource"),
		"namespace": request.Get("namespace"),
		"name":      firstString(e.Request.Get("metadata", "name"), e.Previous.Get("metadata", "name"), request.Get("name")),
	} {
		if value != nil {
			e.ObjectRef = rawjson.AppendMember(e.ObjectRef, key, value)
		}
	}
	e.ObjectRef = append(e.ObjectRef, '}')
	w.emit()
	return true
}
