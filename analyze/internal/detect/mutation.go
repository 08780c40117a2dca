package detect

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// addedLimits holds back the memory limits that admission gave a new pod, until it shows whether they did harm.
type addedLimits []model.Finding

// detect reports what admission made of a request.
func (a *addedLimits) detect(s inspection, e timeline.Result) {
	for _, row := range mutations(s, e) {
		if s.Object().Resource == "pods" && row.Old == model.Absent && row.Path.EndsWith(memoryLimit) {
			*a = append(*a, row)
		} else {
			s.emit(row)
		}
	}
}

var memoryLimit = model.FieldPath("resources", "limits", "memory")

func (a *addedLimits) follow(s inspection, _ time.Time) {
	*a = slices.DeleteFunc(*a, func(row model.Finding) bool {
		container, _ := s.Kind().Lookup(s.Document().Body, row.Path.Parent().Parent().Parent())
		limit, _ := s.Kind().Lookup(s.Document().Body, row.Path)
		if limit != row.New || !wasOOMKilled(s.Document().Body, object.Text(container, "name")) {
			return false
		}
		row.Severity, row.Cause = model.Medium, model.CauseStarved
		s.emit(row)
		return true
	})
}

func (a *addedLimits) end(s inspection, _ *timeline.Write) {
	for _, row := range *a {
		s.emit(row)
	}
	*a = nil
}

func wasOOMKilled(pod model.Value, container string) bool {
	if !strings.Contains(string(pod), "OOMKilled") {
		return false
	}
	statuses := gjson.Get(string(pod), "[status.containerStatuses,status.initContainerStatuses].@flatten").Array()
	return slices.ContainsFunc(statuses, func(status gjson.Result) bool {
		killed := status.Get("state.terminated.reason").Str == "OOMKilled" || status.Get("lastState.terminated.reason").Str == "OOMKilled"
		return killed && status.Get("name").Str == container
	})
}

func mutations(s inspection, e timeline.Result) (rows []model.Finding) {
	if e.Request == nil {
		return nil
	}
	add := func(d object.Delta, severity model.Severity, webhook string) *model.Finding {
		row := s.newFinding(model.KindMutation, severity, e.By, d.Path, d.Old, d.New)
		row.Webhook, row.Companion, row.Atomic = webhook, d.ListKey, d.Atomic()
		rows = append(rows, row)
		return &rows[len(rows)-1]
	}
	for _, u := range e.Unmet {
		switch onlyAdds := u.New != model.Absent && u.Type.Extends(u.Old, u.New); {
		case u.Ignored, u.Webhook == nil && (onlyAdds || meansUnset(u.Delta) || s.Partial()):
		case u.Webhook == nil:
			add(u.Delta, model.Medium, "")
		case onlyAdds:
			add(u.Delta, model.Info, u.Webhook.Name).Cause = model.CauseAddition
		default:
			quiet(add(u.Delta, model.Medium, u.Webhook.Name), routineAdmission(s, e, u))
		}
	}
	for _, c := range e.Leaves {
		isReported := func(u timeline.Unmet) bool { return u.Path == c.Path }
		switch {
		case c.Origin != model.OriginWebhook || slices.ContainsFunc(e.Unmet, isReported):
		case byPolicy(e, c):
			row := add(c.Delta, model.Medium, "")
			row.Other, _ = victimOf(s.Field(c.Path), e.By)
			row.Cause, row.Evidence = model.CausePolicy, model.Inferred
		case restamps(s, e, c):
			c.Old = model.Absent
			add(c.Delta, model.Medium, c.Webhook).Cause = model.CauseRestamp
		default:
			c.Old = model.Absent // nothing was asked for
			add(c.Delta, model.Info, c.Webhook)
		}
	}
	for _, webhook := range e.Request.Webhooks {
		if !slices.ContainsFunc(rows, func(row model.Finding) bool { return row.Webhook == webhook.Name || row.Webhook == "" }) {
			add(object.Delta{}, model.Info, webhook.Name)
		}
	}
	return rows
}

// restamps reports whether a webhook has changed its own value in a pod template, and so replaced the pods in a deploy that would not have.
func restamps(s inspection, e timeline.Result, c timeline.Change) bool {
	if e.Asked == nil || c.Op != model.OpChange || !c.Path.Within(templatePath) || s.Field(c.Path).Origin != model.OriginWebhook {
		return false
	}
	return !slices.ContainsFunc(e.Leaves, func(other timeline.Change) bool {
		return other.Path.Within(templatePath) && other.Origin != model.OriginWebhook
	})
}

// stoppedRestamping reports whether a deploy has since passed through the webhook, and left the pod template alone.
func (j judge) stoppedRestamping(path model.Path, t *thread) bool {
	mine, last := intentOf(j.inspection, t.Actor), j.Field(path).By
	return t.Webhook != "" && path.Within(templatePath) && mine != nil && last != nil && mine.Heard().After(last.At)
}

// byPolicy reports whether admission made a change in a write that passed through no webhook.
func byPolicy(e timeline.Result, c timeline.Change) bool {
	return c.Origin == model.OriginWebhook && c.Webhook == "" && len(e.Request.Webhooks) == 0
}

// routineAdmission names the rule under which a webhook is expected to replace what a pod was sent with, or is empty.
func routineAdmission(s inspection, e timeline.Result, u timeline.Unmet) string {
	if s.Object().Resource != "pods" {
		return ""
	}
	keys := u.Path.Keys()
	containers := func(pod model.Value) int {
		return len(gjson.Get(string(pod), "[spec.containers,spec.initContainers].@flatten").Array())
	}
	// A mesh routes probes and scraping through the proxy that it adds.
	rerouted := strings.HasPrefix(u.Path.Key(), "prometheus.io/") ||
		slices.ContainsFunc(keys, func(key string) bool { return strings.HasSuffix(key, "Probe") || key == "lifecycle" })
	switch {
	case slices.Contains(keys, "resources") && u.Webhook.Name == "vpa.k8s.io":
		return "autoscaling"
	case rerouted && containers(e.After) > containers(e.Request.Sent):
		return "injection"
	}
	return ""
}

// meansUnset recognises the blanks that templates and Go clients send, which the server fills as if they were left out.
func meansUnset(d object.Delta) bool {
	return d.Old == `""` || d.Old == "0" && d.Default
}
