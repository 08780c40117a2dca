package detect

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var taintsPath = object.SpecPath.Field("taints")

func isTaints(s inspection, path model.Path) bool {
	return path == taintsPath && s.Object().Resource == "nodes"
}

// taints remembers who last added or removed each taint of a node. They share one atomic list,
// whose author is only the last of many who each tend their own.
type taints map[string]*timeline.Write

func (t *taints) detect(s inspection, e timeline.Result) {
	i := slices.IndexFunc(e.Leaves, func(c timeline.Change) bool { return isTaints(s, c.Path) })
	if i < 0 || e.Leaves[i].Op == model.OpSet || e.Leaves[i].Op == model.OpBaseline {
		return
	}
	if *t == nil {
		*t = taints{}
	}
	c, field := e.Leaves[i], s.Field(taintsPath)
	before := taintsIn(c.Old)
	c.QuietedBy = "node-lifecycle"
	for _, taint := range movedTaints(c.Old, c.New) {
		switch theirs := (*t)[taint]; {
		case theirs == nil && slices.Contains(before, taint):
			// It is older than the log, and the list's owner is all that is known.
			if other, _ := victimOf(field, e.By); field.By == nil && !isBuiltIn(other) {
				c.QuietedBy = ""
			}
		case theirs != nil && theirs.Differs(e.By.Actor) && !theirs.SameUser(e.By.Actor) && !isBuiltIn(theirs.Actor):
			c.QuietedBy = ""
			field = timeline.Field{By: theirs, Spans: field.Spans, Previous: record.EarlierValue{Value: c.New, Known: !theirs.Creates}}
		}
	}
	for _, taint := range movedTaints(c.Old, c.New) {
		(*t)[taint] = e.By
	}
	if !e.By.Creates {
		compareWithAuthor(s, e, c, field)
	}
}

func (t *taints) end(inspection, *timeline.Write) { *t = nil }

// taintsIn spells the taints of a list as kubectl does, but for those that follow a node's condition.
func taintsIn(list model.Value) (spelt []string) {
	for _, taint := range gjson.Parse(string(list)).Array() {
		key := taint.Get("key").Str
		if !strings.HasPrefix(key, "node.kubernetes.io/") && !strings.HasPrefix(key, "node.cloudprovider.kubernetes.io/") {
			spelt = append(spelt, key+"="+taint.Get("value").Str+":"+taint.Get("effect").Str)
		}
	}
	return spelt
}

// movedTaints returns those that only one of two lists has.
func movedTaints(old, next model.Value) []string {
	before, after := taintsIn(old), taintsIn(next)
	return slices.DeleteFunc(slices.Concat(before, after), func(taint string) bool {
		return slices.Contains(before, taint) && slices.Contains(after, taint)
	})
}
