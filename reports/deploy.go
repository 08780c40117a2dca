package reports

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// deployName is empty for a run that has no name, of which the write's manager says as much.
func deployName(deploy *query.Deploy) string {
	if deploy == nil || deploy.Name == "" && deploy.ChangeCause == "" {
		return ""
	}
	return deploy.String()
}

// takeDeploy parts the changes of the first one's deploy from the rest. It keeps each object's changes in order.
func takeDeploy(changes []query.Change) (deployed, rest []query.Change) {
	// A deploy's writes lie close together, and looking no further keeps a long timeline linear.
	const reach = 500
	id, passed, last := changes[0].Deploy.ID, map[model.Object]bool{}, 0
	var between []query.Change
	for i := 0; i < min(len(changes), last+reach); i++ {
		if c := changes[i]; c.Deploy != nil && c.Deploy.ID == id && !passed[c.Object] {
			deployed, rest, between, last = append(deployed, c), append(rest, between...), between[:0], i
		} else {
			between, passed[c.Object] = append(between, c), true
		}
	}
	start := last + 1 - len(rest)
	copy(changes[start:], rest)
	return deployed, changes[start:]
}

// deploy writes one entry for all that a deploy changed.
func (t Terminal) deploy(changes []query.Change, nameOf func(model.Object) string) {
	first := changes[0]
	lead := spell.Local(first.At).Format(clockLayout) + columnGap
	t.phrases(lead, prose.Strong(first.Deploy.String()), prose.Code(t.stepActor(first)))
	indent := strings.Repeat(" ", len(lead)) + columnGap
	for len(changes) > 0 {
		step := firstStep(changes)
		changes = changes[len(step):]
		t.step(indent, step, "", prose.Strong(nameOf(step[0].Object)))
	}
}

// firstStep returns the leading changes that one step made.
func firstStep(changes []query.Change) []query.Change {
	first := changes[0]
	if end := slices.IndexFunc(changes, func(c query.Change) bool {
		return c.Object != first.Object || c.Seq != first.Seq || c.StepKind != first.StepKind
	}); end >= 0 {
		return changes[:end]
	}
	return changes
}

// isWhole reports whether all that a step did is to create or delete its object.
func isWhole(step []query.Change) bool {
	return len(step) == 1 && (step[0].Op == query.OpCreate || step[0].Op == query.OpDelete)
}
