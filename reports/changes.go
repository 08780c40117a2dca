package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// History writes the changes of one object at or beneath a path, or all of them if path is empty.
func (t Terminal) History(object model.Object, path string, changes []query.Change) {
	if !t.fitted() {
		t.changeTable(changes, false)
		return
	}
	if !t.Batch.Continues {
		t.phrases("", prose.Strong(t.objectName(object)), prose.Strong(path))
	}
	t.changeLog(changes, path, false)
}

// Timeline writes changes across objects.
func (t Terminal) Timeline(changes []query.Change) {
	if !t.fitted() {
		t.changeTable(changes, true)
		return
	}
	t.changeLog(changes, "", true)
}

// changeTable gives each change a line that stands on its own.
func (t Terminal) changeTable(changes []query.Change, withObjects bool) {
	table := grid{Columns: []gridColumn{
		{Title: "TIME"}, {Title: "OBJECT", Optional: true}, {Title: "FIELD", Optional: true}, {Title: "CHANGE"},
		{Title: "USER"}, {Title: "MANAGER"}, {Title: "METHOD"}, {Title: "AUDIT ID"},
		{Title: "EVIDENCE", Optional: true}, {Title: "NOTES", Optional: true},
	}}
	for _, c := range changes {
		object := ""
		if withObjects {
			object = t.objectName(c.Object)
		}
		table.add(spell.Local(c.At).Format(milliLayout), object, string(c.Path), t.changeText(c),
			t.userOrCandidates(c.Actor().User(), c.Candidates), string(c.Manager), methodText(c), string(c.AuditID), grade(c.Evidence),
			joined("; ", originText(c), overrideText(c), ownersText(c), notBeforeText(c),
				labelled("routine: ", c.QuietedBy), rolloutOf(c), labelled("in ", deployName(c.Deploy))))
	}
	t.table(table)
}

// changeLog writes a heading for each step, and under it what the step changed. Paths are given from base on.
// Across objects, the steps of a deploy are one entry, which stands where the first of them does.
func (t Terminal) changeLog(changes []query.Change, base string, withObjects bool) {
	day, namespace := "", ""
	isElsewhere := func(c query.Change) bool { return c.Namespace != changes[0].Namespace }
	if withObjects && len(changes) > 0 && !slices.ContainsFunc(changes, isElsewhere) {
		namespace = changes[0].Namespace
	}
	nameOf := func(object model.Object) string {
		object.Namespace = strings.TrimPrefix(object.Namespace, namespace)
		return t.objectName(object)
	}
	for changes = slices.Clone(changes); len(changes) > 0; {
		first := changes[0]
		if today := spell.Local(first.At).Format(time.DateOnly); today != day {
			if day != "" || !withObjects {
				fmt.Fprintln(t)
			}
			day = today
			t.Paragraph("", prose.StyleStrong, day+" ("+spell.Zone(first.At)+")"+labelled(", namespace ", namespace))
		}
		var entry []query.Change
		if withObjects && first.Deploy != nil {
			entry, changes = takeDeploy(changes)
			t.deploy(entry, nameOf)
			continue
		}
		entry, heading := firstStep(changes), t.byline(first)
		if changes = changes[len(entry):]; withObjects {
			heading = slices.Insert(heading, 0, prose.Strong(nameOf(first.Object)))
		}
		t.step(spell.Local(first.At).Format(clockLayout)+columnGap, entry, base, heading...)
	}
}

// byline says who made a step, how, and in which deploy.
func (t Terminal) byline(c query.Change) []prose.Phrase {
	method := methodText(c)
	if string(c.Manager) == "kubectl-"+method || method == string(c.Op) || deployName(c.Deploy) != "" {
		method = "" // it would only be said twice
	}
	return []prose.Phrase{prose.Code(t.stepActor(c)), prose.Plain(method), prose.Plain(deployName(c.Deploy))}
}

func (t Terminal) step(lead string, step []query.Change, base string, heading ...prose.Phrase) {
	first := step[0]
	if isWhole(step) {
		heading = append(heading, prose.Strong(t.changeText(first)), prose.Caution(grade(first.Evidence)))
		step = nil
	}
	t.phrases(lead, append(heading, prose.Faint(t.auditID(first.AuditID)), prose.Caution(notBeforeText(first)))...)
	if step != nil {
		t.stepChanges(strings.Repeat(" ", len(lead))+columnGap, step, base)
	}
}

func (t Terminal) stepChanges(indent string, step []query.Change, base string) {
	// The fields that a whole object starts with would bury what happened to it afterwards.
	if first := step[0]; base == "" && (first.Op == query.OpCreate || first.Op == model.OpBaseline) {
		text := map[model.Op]string{query.OpCreate: "created", model.OpBaseline: "first seen"}[first.Op]
		t.phrases(indent, prose.Strong(text), prose.Caution(grade(first.Evidence)))
		step = slices.DeleteFunc(slices.Clone(step), func(c query.Change) bool {
			return c.Override == "" && c.Op != model.OpChange && c.Op != model.OpRemove
		})
	}
	rollout := ""
	for _, c := range step {
		path := t.path(c.Parsed, c.Path)
		if base != "" {
			path = strings.TrimPrefix(string(c.Path), base)
		}
		t.hangingPhrases(indent, columnGap, prose.Plain(path), prose.Strong(t.changeText(c)), prose.Caution(grade(c.Evidence)),
			prose.Styled(severityStyle(string(c.Override)), overrideText(c)), prose.Plain(originText(c)),
			prose.Faint(ownersText(c)), prose.Faint(labelled("routine: ", c.QuietedBy)))
		t.difference(indent+columnGap, c.Old, c.New)
		if text := rolloutOf(c); text != "" {
			rollout = text
		}
	}
	t.phrases(indent, prose.Faint(rollout))
}

func (t Terminal) stepActor(c query.Change) string {
	if !c.Actor().Known() && len(c.Candidates) == 0 && c.StepKind == model.StepSnapshot {
		return ""
	}
	return t.actorName(c.Actor(), c.Candidates)
}

func (t Terminal) changeText(c query.Change) string {
	switch c.Op {
	case query.OpCreate:
		return "created"
	case query.OpDelete:
		return joined(" ", "deleted", say.WentWith(c.WentWith))
	case query.OpUnknown:
		return "wrote; the log does not show what"
	case query.OpUndone:
		asked, stored := spell.Contrast(c.Asked, c.New, cmp.Or(t.Width*2/5, len(c.Asked+c.New)))
		return "asked for " + asked + ", kept at " + stored
	case query.OpOwners:
		return "same value"
	case model.OpBaseline:
		if c.New == model.Absent {
			return "first seen"
		}
		return "first seen as " + t.value(c.New)
	case model.OpSet:
		return "(unknown) → " + t.value(c.New)
	case model.OpReorder:
		return "reordered: " + t.contrast(c.Old, c.New)
	case model.OpAdd, model.OpChange, model.OpRemove:
	}
	return t.contrast(c.Old, c.New)
}

func methodText(c query.Change) string {
	if c.WentWith != nil && c.Op != query.OpDelete {
		return "being deleted " + say.WentWith(c.WentWith)
	}
	if c.WentWith != nil {
		return string(query.OpDelete)
	}
	switch c.StepKind {
	case model.StepSnapshot:
		return "as stored"
	case model.StepGap:
		return "not in the log"
	case model.StepUnresolved:
		return "one of several writes"
	case model.StepCorrection:
		return "correction of a replay"
	case model.StepSweep:
		return "deletecollection"
	case model.StepWrite, model.StepRemoval:
	}
	return writeText(c.Method, c.Forced, c.Subresource)
}

func writeText(method query.Text, forced *bool, subresource string) string {
	if subresource == "scale" {
		return "scale"
	}
	if forced != nil && *forced {
		method = "forced " + method
	}
	return joined(" ", string(method), labelled("of ", subresource))
}

func notBeforeText(c query.Change) string {
	if c.NotBefore == nil || c.At.Sub(*c.NotBefore) < time.Second {
		return ""
	}
	return "some time after " + spell.Moment(*c.NotBefore)
}

func originText(c query.Change) string {
	switch model.Origin(c.Origin) {
	case model.OriginRequest:
	case model.OriginWebhook:
		return cmp.Or(labelled("by webhook ", c.Webhook), "by admission")
	case model.OriginServer:
		return "by the server"
	case model.OriginConversion:
		return "lost between API versions"
	}
	return ""
}

func overrideText(c query.Change) string {
	return map[model.Severity]string{model.High: "revert", model.Medium: "override", model.Low: "override"}[model.Severity(c.Override)]
}

// ownersText tells how the owners changed. That the writer owns what it set, and not what it removed, goes without saying.
func ownersText(c query.Change) string {
	var gained, lost []string
	for _, holder := range c.Gained {
		gained = append(gained, holderName(holder))
	}
	for _, holder := range c.Lost {
		if c.Op != model.OpRemove || holder.Manager != string(c.Manager) {
			lost = append(lost, holderName(holder))
		}
	}
	byWriter := len(c.Gained) == 1 && c.Gained[0].Manager == string(c.Manager) && c.Op != query.OpOwners
	if byWriter {
		return labelled("taken from ", strings.Join(lost, ", "))
	}
	owned := "now owned by "
	if c.Op == model.OpBaseline {
		owned = "owned by "
	}
	return joined("; ", labelled(owned, strings.Join(gained, ", ")), labelled("no longer owned by ", strings.Join(lost, ", ")))
}

// rolloutOf mentions a step's rollout beside the changes that caused it.
func rolloutOf(c query.Change) string {
	if !c.Parsed.Within(model.FieldPath("spec", "template")) {
		return ""
	}
	return spell.Rollout(model.RolloutOutcome(c.Rollout))
}
