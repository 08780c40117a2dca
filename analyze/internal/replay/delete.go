package replay

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// MarkDeleted returns an object as a delete leaves it, when a finalizer or a grace period keeps it.
// A delete passes the field manager by, so no owner changes.
func MarkDeleted(id model.Object, body, deleteOptions model.Value, at time.Time) model.Value {
	var grace int64
	if id.IsPod() {
		grace = GraceSeconds(body, deleteOptions)
	}
	if finalizer := PropagationFinalizer(deleteOptions); finalizer != "" {
		body = withFinalizer(body, finalizer)
	}
	marked := object.Field(body, "metadata", "deletionTimestamp") != model.Absent
	if marked && grace >= object.Number(body, "metadata", "deletionGracePeriodSeconds") {
		return body
	}
	body = object.WithField(body, []string{"metadata", "deletionTimestamp"}, timestamp(at.Add(time.Duration(grace)*time.Second)))
	if id.IsNamespace() {
		return object.WithField(body, []string{"status", "phase"}, `"Terminating"`)
	}
	return object.WithField(body, []string{"metadata", "deletionGracePeriodSeconds"}, model.Value(strconv.FormatInt(grace, 10)))
}

// PropagationFinalizer is the finalizer that a delete adds, so that the garbage collector sees to the dependents first. It may be empty.
func PropagationFinalizer(deleteOptions model.Value) string {
	switch object.Text(deleteOptions, "propagationPolicy") {
	case "Foreground":
		return "foregroundDeletion"
	case "Orphan":
		return "orphan"
	}
	return ""
}

func withFinalizer(body model.Value, finalizer string) model.Value {
	var finalizers []string
	for _, held := range gjson.Get(string(body), "metadata.finalizers").Array() {
		if held.Str == finalizer {
			return body
		}
		finalizers = append(finalizers, held.Raw)
	}
	list := "[" + strings.Join(append(finalizers, string(object.Quote(finalizer))), ",") + "]"
	return object.WithField(body, []string{"metadata", "finalizers"}, model.Value(list))
}
