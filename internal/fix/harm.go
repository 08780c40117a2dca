package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// isHarmful reports whether a value of one of the object's fields has been shown to do harm.
func (s Situation) isHarmful(path string, value model.Value) bool {
	return slices.Contains(s.Harmful, Edit{Path: path, Value: value})
}

// keepsHarm reports whether the finding is a change that did harm, still stands, and came from no manifest.
// The usual advice would be to keep it.
func (s Situation) keepsHarm() bool {
	isChange := s.Kind == model.KindOverride || s.Kind == model.KindDrift
	if !isChange || !s.isHarmful(s.Path.String(), s.New) || s.valueAt(s.Path) != s.New {
		return false
	}
	_, rival, hasDeployer := s.sides()
	return !hasDeployer || rival == s.Actor
}

// putBack restores what stood before a harmful change: by the next deploy if that would do it, and else by a patch.
func putBack(s Situation) []Fix {
	notes := []string{"This change did harm, so no way that keeps it is offered. `fieldtrail report postmortem` tells how."}
	if tool.ClassOf(s.Actor) == model.ClassController {
		writer := s.Actor
		notes = append(notes, writer.String()+" is a controller, and may do the same again at once. "+
			"First change the settings that make it do so, or exempt this object from it.")
	}
	drift := slices.IndexFunc(s.Open, func(r finding.Row) bool { return r.Kind == model.KindDrift && r.Path == s.Path })
	if d, rival, hasDeployer := s.sides(); hasDeployer && drift >= 0 {
		drifted := s
		drifted.Row = s.Open[drift]
		if byDeploy := undo(drifted, d, rival); len(byDeploy.Steps) > 0 {
			byDeploy.Notes = append(byDeploy.Notes, notes...)
			return []Fix{byDeploy}
		}
	}
	if withheld(s.Old) {
		return nil // a Secret's earlier value is not stored
	}
	document, operations := s.Live.Document, Patch{}
	for _, r := range s.sameWrite() {
		next := removal(s.Live, r.Path)
		if r.Old != model.Absent {
			next = Patch{versionGuard(s.Live), addition(document, r.Path, r.Old)}
			document = patched(document, next[1])
		}
		if s.isHarmful(r.Path.String(), r.New) {
			operations = append(operations, next...)
		}
	}
	step := operations.step(s.Object, "Put back what "+spell.Path(s.Path)+" was before.")
	return []Fix{{Title: "Undo the change by " + s.String(), Steps: []Step{step}, Notes: notes}}
}

// asksForHarm reports whether a way would write a harmful value into a manifest.
func (s Situation) asksForHarm(way Fix) bool {
	return slices.ContainsFunc(way.Steps, func(step Step) bool { return step.Edit != nil && s.isHarmful(step.Edit.Path, step.Edit.Value) })
}

// bringsHarmBack reports whether a way, as it was played, stores a harmful value again.
func (s Situation) bringsHarmBack(played model.Prediction) bool {
	return slices.ContainsFunc(played.Changes, func(c model.PredictedChange) bool { return s.isHarmful(c.Path.String(), c.New) })
}
