package detect

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// outage follows whether a workload, or the addresses of a Service, still serve. What never served has no outage.
// One runs on past the object's deletion: only the stage that joins objects can tell whether that was planned.
type outage struct {
	Serving bool `json:"Serving,omitempty"`
	// Pods are a few of those that serve.
	Pods []string       `json:"Pods,omitempty"`
	Open *model.Symptom `json:"Open,omitempty"`
}

func isEndpoints(o model.Object) bool {
	return o.Group == "" && o.Resource == "endpoints" || o.Group == "discovery.k8s.io" && o.Resource == "endpointslices"
}

func (o *outage) follow(s inspection, at time.Time) {
	id, body := s.Object(), s.Document().Body
	if s.Partial() || !isEndpoints(id) && !isWorkload(id) {
		return
	}
	ready := readyPods(id, body)
	switch {
	case isWorkload(id) && leavesItsPods(body):
		o.close(s, at)
		o.Serving = false
	case len(ready) > 0 || isWorkload(id) && isAvailable(body):
		o.close(s, at)
		o.Serving, o.Pods = true, ready
	case isWorkload(id) && object.Text(body, "spec", "replicas") == "0":
		o.close(s, at)
		o.Serving = false
	default:
		o.begin(s, at)
	}
}

// leavesItsPods recognises a workload that is being deleted with `--cascade=orphan`.
func leavesItsPods(workload model.Value) bool {
	return strings.Contains(string(object.Field(workload, "metadata", "finalizers")), `"orphan"`)
}

func isAvailable(workload model.Value) bool {
	status := object.Field(workload, "status")
	return object.Number(status, "readyReplicas") > 0 || object.Number(status, "numberReady") > 0
}

// readyPods names a few of the pods behind the ready addresses of Endpoints or of an EndpointSlice.
func readyPods(id model.Object, body model.Value) (names []string) {
	const remembered = 16
	if !isEndpoints(id) {
		return nil
	}
	addresses := gjson.Get(string(object.Field(body, "subsets")), "#.addresses|@flatten")
	if id.Resource == "endpointslices" {
		// A slice keeps the pods that lack the Service's named port, but with no port to reach them on.
		if len(gjson.Parse(string(object.Field(body, "ports"))).Array()) == 0 {
			return nil
		}
		addresses = gjson.Parse(string(object.Field(body, "endpoints")))
	}
	for _, address := range addresses.Array() {
		if address.Get("conditions.ready").Raw != "false" && len(names) < remembered {
			names = append(names, strings.Clone(address.Get("targetRef.name").Str))
		}
	}
	return names
}

func (o *outage) begin(s inspection, at time.Time) {
	if !o.Serving {
		return
	}
	effect := model.EffectUnavailable
	if isEndpoints(s.Object()) {
		effect = model.EffectNoEndpoints
	}
	*o = outage{Open: &model.Symptom{Effect: effect, StartedAt: at, Evidence: s.Certainty(), LastPods: o.Pods}}
}

func (o *outage) close(s inspection, at time.Time) {
	if o.Open != nil {
		o.Open.EndedAt = at
		s.emitFact(model.Fact{Symptom: o.Open})
		o.Open = nil
	}
}

func (o *outage) end(s inspection, deletion *timeline.Write) {
	switch {
	case deletion == nil:
		o.close(s, time.Time{})
	case deletion.Known():
		o.begin(s, deletion.At)
	case s.Object().Resource == "endpoints":
		// The server deletes them with their Service, in no request. If they come back empty, that may be an outage.
	default:
		o.Serving = false // the log shows neither when it went nor why
	}
}
