package detect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// conditions follows the conditions by which a Deployment, a Job, an autoscaler or a node says that it is in trouble.
type conditions struct {
	Open []model.Symptom `json:"Open,omitempty"`
	// WasReady is set on a node that has been ready, or an autoscaler that has worked. Until then it is still starting.
	WasReady bool `json:"WasReady,omitempty"`
}

var conditioned = []string{"deployments", "jobs", "horizontalpodautoscalers", "nodes"}

// nodeTroubles are the endings of the conditions that kubelets and problem detectors set when something is wrong.
var nodeTroubles = []string{"Pressure", "Unavailable", "Deadlock", "Problem", "Unhealthy"}

func (c *conditions) follow(s inspection, at time.Time) {
	id := s.Object()
	if !slices.Contains(conditioned, id.Resource) || strings.Contains(id.Group, ".") || s.Deleter() != nil {
		return
	}
	var signs []sign
	for _, shown := range gjson.Parse(string(object.Field(s.Document().Body, "status", "conditions"))).Array() {
		if effect := c.troubleIn(s, shown); effect != "" {
			signs = append(signs, sign{effect: effect, reason: shown.Get("reason").Str, message: shown.Get("message").Str})
		}
	}
	c.Open = slices.DeleteFunc(c.Open, func(open model.Symptom) bool {
		if slices.ContainsFunc(signs, func(shown sign) bool { return shown.effect == open.Effect }) {
			return false
		}
		open.EndedAt, open.Passed = at, true
		s.emitFact(model.Fact{Symptom: &open})
		return true
	})
	for _, shown := range signs {
		if !slices.ContainsFunc(c.Open, func(open model.Symptom) bool { return open.Effect == shown.effect }) {
			c.Open = append(c.Open, model.Symptom{
				Effect: shown.effect, StartedAt: at, Evidence: s.Certainty(), Reason: strings.Clone(shown.reason),
				Message: clipMessage(shown.message),
			})
		}
	}
}

// troubleIn names the effect that one condition shows, if any.
func (c *conditions) troubleIn(s inspection, shown gjson.Result) model.Effect {
	kind, holds := shown.Get("type").Str, shown.Get("status").Str == "True"
	switch resource := s.Object().Resource; {
	case resource == "deployments" && shown.Get("reason").Str == "ProgressDeadlineExceeded":
		return model.EffectStalled
	case resource == "jobs" && holds && (kind == "Failed" || kind == "FailureTarget"):
		return model.EffectJobFailed
	case kind == "ScalingActive":
		c.WasReady = c.WasReady || holds
		// It is disabled while somebody keeps its workload at zero.
		if !holds && c.WasReady && shown.Get("reason").Str != "ScalingDisabled" {
			return model.EffectCannotScale
		}
	case resource != "nodes":
	case kind == "Ready":
		c.WasReady = c.WasReady || holds
		// A node that was cordoned first is being taken down on purpose.
		if !holds && c.WasReady && object.Field(s.Document().Body, "spec", "unschedulable") != "true" {
			return model.EffectNodeNotReady
		}
	case holds && c.WasReady && slices.ContainsFunc(nodeTroubles, func(ending string) bool { return strings.HasSuffix(kind, ending) }):
		return symptom.ForReason(kind)
	}
	return ""
}

func (c *conditions) end(s inspection, deletion *timeline.Write) {
	asked := cmp.Or(s.Deleter(), deletion)
	for _, open := range c.Open {
		if asked != nil {
			open.EndedAt, open.Passed = asked.At, true
		}
		s.emitFact(model.Fact{Symptom: &open})
	}
	*c = conditions{}
}
