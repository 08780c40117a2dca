package detect

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var templatePath = object.SpecPath.Field("template")

// rollout is a change of a pod template whose status has not settled. Seq is 0 while there is none.
type rollout struct {
	Seq int `json:"Seq"`
	// Observed is the generation that the status reported before the change.
	Observed int64 `json:"Observed"`
	// Generation is the one that the change made, if that is known.
	Generation int64 `json:"Generation"`
	// Begun is set once the status has taken note of the change.
	Begun bool `json:"Begun"`
	// Inherited is set while the status still says that the rollout before this one has stalled.
	Inherited bool `json:"Inherited,omitempty"`
}

func deadlineExceeded(s inspection) bool {
	return condition(s.Document().Body, "Progressing").Get("reason").Str == "ProgressDeadlineExceeded"
}

func (r *rollout) begin(s inspection, e timeline.Result) {
	if !isWorkload(s.Object()) || e.By.Creates || e.Blind || !changesWithin(e, templatePath) || r.Seq == e.By.Seq {
		return
	}
	if !replacesPods(e.After) {
		return
	}
	r.settle(s, model.RolloutSuperseded, e.By.At)
	*r = rollout{Seq: e.By.Seq, Observed: object.Number(s.Document().Body, "status", "observedGeneration"), Inherited: deadlineExceeded(s)}
	if e.By.Evidence == model.Observed {
		r.Generation = object.Number(e.After, "metadata", "generation")
	}
}

// replacesPods is false for a workload whose controller leaves every pod as it is when the template changes.
func replacesPods(workload model.Value) bool {
	spec := object.Field(workload, "spec")
	_, isGoing := deletionTimestamp(workload)
	partition := object.Number(spec, "updateStrategy", "rollingUpdate", "partition")
	isStaged := partition > 0 && partition >= object.Number(spec, "replicas")
	return !isGoing && !isStaged && object.Text(spec, "updateStrategy", "type") != "OnDelete"
}

// follow reads the status as kubectl rollout status does.
func (r *rollout) follow(s inspection, at time.Time) {
	if r.Seq == 0 {
		return
	}
	r.Inherited = r.Inherited && deadlineExceeded(s)
	status := gjson.Parse(string(object.Field(s.Document().Body, "status")))
	count := func(name string) int64 { return status.Get(name).Int() }
	if observed := count("observedGeneration"); observed <= r.Observed || observed < r.Generation {
		return
	}
	r.Begun = true
	var converged bool
	switch wanted := object.Number(s.Document().Body, "spec", "replicas"); s.Object().Resource {
	case "deployments":
		if deadlineExceeded(s) && !r.Inherited {
			r.settle(s, model.RolloutStalled, at)
			return
		}
		converged = count("updatedReplicas") >= wanted && count("replicas") <= count("updatedReplicas") &&
			count("availableReplicas") >= count("updatedReplicas")
	case "statefulsets":
		partition := object.Number(s.Document().Body, "spec", "updateStrategy", "rollingUpdate", "partition")
		converged = count("readyReplicas") >= wanted && count("updatedReplicas") >= wanted-partition
	default:
		converged = min(count("updatedNumberScheduled"), count("numberAvailable")) >= count("desiredNumberScheduled")
	}
	if converged {
		r.settle(s, model.RolloutConverged, at)
	}
}

func (r *rollout) end(s inspection, deletion *timeline.Write) {
	switch {
	case deletion != nil:
		r.settle(s, model.RolloutSuperseded, deletion.At)
	case r.Begun:
		r.settle(s, model.RolloutUnfinished, time.Time{})
	default:
		r.settle(s, model.RolloutUnknown, time.Time{})
	}
}

func (r *rollout) settle(s inspection, outcome model.RolloutOutcome, at time.Time) {
	if out, emittedAt := s.Out(); r.Seq != 0 {
		out.Rollouts = append(out.Rollouts, model.Rollout{Seq: r.Seq, Outcome: outcome, SettledAt: at, EmittedAt: emittedAt})
		*r = rollout{}
	}
}
