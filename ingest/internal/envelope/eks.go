package envelope

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// eks is CloudWatch's filter-log-events, subscriptions and Logs Insights.
var eks = envelope{
	format: "eks", read: (*Walker).cloudWatch, readLists: []string{"results"}, cluster: eksCluster, extent: (*Walker).insightsExtent,
	lists: []keyPath{{"events"}, {"logEvents"}}, messages: []keyPath{{"@message"}, {"message"}},
	yamlKeys: []string{"events"},
}

func (w *Walker) cloudWatch(record *rawjson.Object) bool {
	switch results, payload := record.Get("results"), record.Get("awslogs", "data"); {
	case results.IsArray():
		defer w.embed()()
		w.each(results, func(row rawjson.Value) { w.value(insightsRow(row)) })
	case payload.IsString():
		w.lambdaPayload(payload.Text())
	case record.Get("field").IsString() && record.Get("value") != nil: // a row that was taken out of its answer
		if record.Get("field").Is("@message") {
			w.message(record.Get("value"))
		}
	default:
		return false
	}
	return true
}

// insightsRow turns a list of fields and values into an object, so that a message has its log group beside it.
func insightsRow(row rawjson.Value) rawjson.Value {
	if row.First().Get("field") == nil {
		return row
	}
	object := []byte("{")
	for cell := range row.Elements() {
		if value := cell.Get("value"); value != nil {
			object = rawjson.AppendMember(object, cell.Get("field").Text(), value)
		}
	}
	return append(object, '}')
}

// eksCluster reads a subscription's logGroup, or the ACCOUNT:GROUP of Logs Insights.
func eksCluster(record *rawjson.Object) string {
	account, group, _ := strings.Cut(firstString(record.Get("logGroup"), record.GetFold("@log")).String(), "/aws/eks/")
	name, ok := strings.CutSuffix(group, "/cluster")
	if !ok {
		return ""
	}
	return path.Join(cmp.Or(strings.TrimSuffix(account, ":"), record.Get("owner").String()), name)
}

func (w *Walker) insightsExtent(answer *rawjson.Object) {
	if !answer.Get("results").IsArray() && !w.piece.Remainder {
		return
	}
	switch status := answer.Get("status").String(); status {
	case "Scheduled", "Running":
		w.Sink.Extent("the Logs Insights query was still running")
	case "Failed", "Cancelled", "Timeout":
		w.Sink.Extent("the Logs Insights query ended with the status " + status)
	case "Complete":
		returned := w.piece.Records + len(slices.Collect(answer.Get("results").Elements()))
		switch matched := answer.Get("statistics", "recordsMatched").Int(); {
		case w.piece.Part: // the remainder will tell
		case matched > returned:
			w.Sink.Extent(fmt.Sprintf("Logs Insights returned %d of the %d records that matched", returned, matched))
		case matched > 0:
			w.Sink.Extent("")
		}
	}
}

func (w *Walker) lambdaPayload(encoded []byte) {
	var batch []byte
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err == nil {
		batch, err = io.ReadAll(io.LimitReader(unzipped, reject.MaxRecord+1))
	}
	switch {
	case len(batch) > reject.MaxRecord:
		w.reject(reject.TooLarge)
	case err != nil:
		w.reject(reject.Compression)
	default:
		w.walkDecoded(batch)
	}
}
