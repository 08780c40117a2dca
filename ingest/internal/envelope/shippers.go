package envelope

import (
	"bytes"
	"slices"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

var (
	// loki is logcli's JSON lines and the answer to query_range.
	loki = envelope{
		format: "loki", read: (*Walker).lokiStream, readLists: []string{"values"},
		lists: []keyPath{{"data", "result"}}, messages: []keyPath{{"line"}},
	}
	// elasticsearch is search results, hits and bare documents.
	elasticsearch = envelope{
		format: "elasticsearch", read: (*Walker).elasticDocument, extent: (*Walker).elasticExtent,
		lists: []keyPath{{"hits", "hits"}}, messages: []keyPath{{"_source"}, {"event", "original"}},
	}
	// splunk is search exports, in each of their output modes.
	splunk = envelope{
		format: "splunk", read: (*Walker).splunkResults, readLists: []string{"results"}, header: "fields",
		messages: []keyPath{{"result", "_raw"}, {"_raw"}},
	}
	// splunkCollector is what is sent to Splunk's event collector. Its key means something else in other envelopes.
	splunkCollector = envelope{format: "splunk", read: func(w *Walker, record *rawjson.Object) bool {
		return w.message(record.Get("event"))
	}}
	// datadog is the answer of its API for logs, and its archives.
	datadog = envelope{format: "datadog", read: (*Walker).datadogLog, lists: []keyPath{{"data"}}}
	// fluentBit is the record that Fluent Bit, Fluentd and Docker share.
	fluentBit = envelope{format: "fluentbit", messages: []keyPath{{"log_processed"}, {"log"}}}
)

func (w *Walker) lokiStream(record *rawjson.Object) bool {
	values := record.Get("values")
	if values.IsArray() {
		w.each(values, func(entry rawjson.Value) {
			cells := slices.Collect(entry.Elements())
			if len(cells) < 2 || !w.message(cells[1]) {
				w.reject(reject.Unrecognised)
			}
		})
	}
	return values.IsArray()
}

// splunkResults passes over a preview, which the final results repeat.
func (w *Walker) splunkResults(record *rawjson.Object) bool {
	preview, results := record.Get("preview"), record.Get("results")
	if preview.IsTrue() || record.Get("lastrow").IsTrue() && record.Get("result") == nil {
		return true
	}
	if preview == nil && w.Format != "splunk" || !results.IsArray() {
		return false // Logs Insights has results too
	}
	defer w.embed()()
	w.each(results, w.value)
	return true
}

// datadogLog opens the attributes of a log, which hold a message or, once more as attributes, the parsed event.
func (w *Walker) datadogLog(record *rawjson.Object) bool {
	attributes := record.Get("attributes")
	hasEvent := attributes.From("auditID") != nil || attributes.From("attributes").From("auditID") != nil
	return (hasEvent || record.Get("type").Is("log")) && w.message(attributes)
}

func (w *Walker) elasticExtent(answer *rawjson.Object) {
	if answer.Get("timed_out").IsTrue() || answer.Get("_shards", "failed").Int() > 0 {
		w.Sink.Extent("Elasticsearch timed out or lost a shard")
	}
}

// elasticDocument prefers the original line, because Elastic's integration edits the parsed event.
func (w *Walker) elasticDocument(record *rawjson.Object) bool {
	if record.Get("event", "original") != nil {
		return false
	}
	message := record.Get("message")
	if message.IsString() && bytes.Contains(message, []byte("auditID")) {
		return w.message(message)
	}
	var event rawjson.Object
	if event.Scan(record.Get("kubernetes", "audit")) != nil {
		return false
	}
	w.readEvent(&event)
	// The integration deletes metadata from both bodies. What is left of them
	// would read as objects that had lost their labels and annotations.
	e := &w.event
	stripped := func(body rawjson.Value) bool { return body.IsObject() && body.Get("metadata") == nil }
	isWholeObject := bytes.EqualFold(e.Verb, []byte(`"create"`)) || bytes.EqualFold(e.Verb, []byte(`"update"`))
	if stripped(e.Response) || e.Response == nil && stripped(e.Request) && (isWholeObject || record.Get("data_stream") != nil) {
		e.Request, e.Response, e.BodiesLost = nil, nil, true
		w.Sink.Warn("has bodies from which Elastic removed metadata, so they were left out; " +
			`turn on "Preserve original event" in the integration`)
	}
	w.emit()
	return true
}
