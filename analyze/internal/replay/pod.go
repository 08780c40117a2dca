package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Bind returns a pod as a Binding leaves it. Like Evict, it passes the field manager by, so no owner changes.
func Bind(pod, binding model.Value, at time.Time) model.Value {
	pod = object.WithField(pod, []string{"spec", "nodeName"}, object.Field(binding, "target", "name"))
	for key, value := range gjson.Get(string(binding), "metadata.annotations").ForEach {
		pod = object.WithField(pod, []string{"metadata", "annotations", key.Str}, model.Value(value.Raw))
	}
	return withCondition(pod, "PodScheduled", "", at)
}

// Evict returns a pod as an Eviction leaves it: marked as disrupted, and deleted gracefully.
func Evict(pod, eviction model.Value, at time.Time) model.Value {
	pod = withCondition(pod, "DisruptionTarget", `,"reason":"EvictionByEvictionAPI","message":"Eviction API: evicting"`, at)
	return MarkDeleted(model.Object{Resource: "pods"}, pod, object.Field(eviction, "deleteOptions"), at)
}

// GraceSeconds is how long a pod outlasts a delete with these options.
func GraceSeconds(pod, deleteOptions model.Value) int64 {
	const byDefault = 30
	phase := object.Text(pod, "status", "phase")
	switch {
	case object.Text(pod, "spec", "nodeName") == "" || phase == "Succeeded" || phase == "Failed":
		return 0
	case object.Field(deleteOptions, "gracePeriodSeconds") != model.Absent:
		return object.Number(deleteOptions, "gracePeriodSeconds")
	case object.Field(pod, "spec", "terminationGracePeriodSeconds") != model.Absent:
		return object.Number(pod, "spec", "terminationGracePeriodSeconds")
	}
	return byDefault
}

// withCondition makes a condition true, in place of all that it said before. One that was true keeps its time.
func withCondition(pod model.Value, kind, members string, at time.Time) model.Value {
	since := timestamp(at)
	var conditions []string
	for _, condition := range gjson.Get(string(pod), "status.conditions").Array() {
		conditions = append(conditions, condition.Raw)
	}
	i := slices.IndexFunc(conditions, func(c string) bool { return object.Text(model.Value(c), "type") == kind })
	if i < 0 {
		i, conditions = len(conditions), append(conditions, "{}")
	}
	old := model.Value(conditions[i])
	if object.Text(old, "status") == "True" && object.Text(old, "lastTransitionTime") != "" {
		since = object.Field(old, "lastTransitionTime")
	}
	conditions[i] = fmt.Sprintf(`{"type":%q,"status":"True","lastProbeTime":null,"lastTransitionTime":%s%s}`, kind, since, members)
	return object.WithField(pod, []string{"status", "conditions"}, model.Value("["+strings.Join(conditions, ",")+"]"))
}

func timestamp(at time.Time) model.Value {
	return model.Value(strconv.Quote(at.UTC().Format(time.RFC3339)))
}
