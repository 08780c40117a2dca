package envelope

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

// aks is Azure Monitor's records, the tables of its query API, and rows of AKSAudit and AzureDiagnostics.
var aks = envelope{
	format: "aks", read: (*Walker).aksRow, readColumns: []string{"auditid", "additionalfields"}, header: "columns",
	cluster: aksCluster, extent: (*Walker).logAnalyticsExtent,
	lists: []keyPath{{"records"}, {"tables"}}, messages: []keyPath{{"log_s"}},
	timeLayouts: []string{"1/2/2006, 3:04:05 PM", "1/2/2006 3:04:05 PM"}, // the portal's
}

func (w *Walker) aksRow(row *rawjson.Object) bool {
	if row.GetFold("AuditId") == nil {
		// AzureDiagnostics has room for 500 columns, and keeps the rest in AdditionalFields.
		return w.message(dynamic(row.Get("properties")).Get("log")) || w.message(dynamic(row.GetFold("AdditionalFields")).Get("log"))
	}
	// The portal puts the zone in the names of its columns.
	moment := func(column string) rawjson.Value {
		return firstString(row.GetFold(column), row.GetFold(column+"[UTC]"))
	}
	w.event = Event{
		AuditID:          row.GetFold("AuditId"),
		Stage:            row.GetFold("Stage"),
		Level:            row.GetFold("Level"),
		Verb:             row.GetFold("Verb"),
		RequestURI:       row.GetFold("RequestUri"),
		UserAgent:        row.GetFold("UserAgent"),
		User:             dynamic(row.GetFold("User")),
		ImpersonatedUser: dynamic(row.GetFold("ImpersonatedUser")),
		SourceIPs:        dynamic(row.GetFold("SourceIps")),
		ObjectRef:        dynamic(row.GetFold("ObjectRef")),
		ResponseStatus:   dynamic(row.GetFold("ResponseStatus")),
		Annotations:      dynamic(row.GetFold("Annotations")),
		Request:          restoreTimes(dynamic(row.GetFold("RequestObject"))),
		Response:         restoreTimes(dynamic(row.GetFold("ResponseObject"))),
		Received:         firstString(moment("RequestReceivedTime"), moment("requestReceivedTimestamp")),
		Staged:           firstString(moment("StageReceivedTime"), moment("stageTimestamp")),
		Timestamp:        moment("TimeGenerated"),
		Loose:            true,
	}
	w.emit()
	return true
}

// dynamic reads a column of type dynamic, which exports often turn into a string.
func dynamic(cell rawjson.Value) rawjson.Value {
	if !cell.IsString() {
		return cell
	}
	text := bytes.TrimSpace(cell.Text())
	if len(text) == 0 || string(text) == "null" || string(text) == "None" { // the Azure CLI prints null as None
		return nil
	}
	if value, ok := rawjson.Parse(text); ok {
		return value
	}
	return cell
}

// kustoTime matches a whole string, which Kusto has given seven decimals.
var kustoTime = regexp.MustCompile(`^[^\\]"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}0Z"$`)

// restoreTimes spells a body's times as Kubernetes does: in seconds, or else in microseconds.
func restoreTimes(body rawjson.Value) (restored rawjson.Value) {
	const ending, length = `0Z"`, len(`:"2006-01-02T15:04:05.0000000Z"`)
	if !bytes.Contains(body, []byte(ending)) {
		return body
	}
	for stretch := range bytes.SplitAfterSeq(body, []byte(ending)) {
		if kustoTime.Match(stretch[max(len(stretch)-length, 0):]) {
			restored = append(append(restored, bytes.TrimSuffix(stretch[:len(stretch)-len(ending)], []byte(".000000"))...), `Z"`...)
		} else {
			restored = append(restored, stretch...)
		}
	}
	return restored
}

// aksCluster reads /subscriptions/S/resourceGroups/G/providers/P/managedClusters/NAME, which comes in any case.
func aksCluster(record *rawjson.Object) string {
	id := firstString(record.GetFold("_ResourceId"), record.GetFold("resourceId")).String()
	steps := strings.Split(strings.ToLower(id), "/")
	if len(steps) == 9 && steps[7] == "managedclusters" {
		return path.Join(steps[2], steps[4], steps[8])
	}
	return ""
}

func (w *Walker) logAnalyticsExtent(answer *rawjson.Object) {
	if answer.Get("error", "code").Is("PartialError") {
		w.Sink.Extent("Log Analytics cut its answer short")
	} else if answer.Get("tables").IsArray() && !w.piece.Part {
		w.Sink.Extent("")
	}
}
