package say

import (
	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

// Way is a way to end a finding, in words.
type Way struct {
	// Lead comes before the title. It is nil if there are no steps, and the title is all that can be said.
	Lead, Title prose.Phrase
	Steps       []Step
	Notes       []Note
}

// Step is one thing to do.
type Step struct {
	// Lead warns of a step that was never run against its tool.
	Lead, Why prose.Phrase
	// Paste is what to paste or do. Its lines are never wrapped, and if IsVerbatim not indented either.
	Paste      string
	IsVerbatim bool
}

// Note is a remark that follows the steps.
type Note struct{ Lead, Text prose.Phrase }

// Ways words the fixes of a finding, of which the first is recommended.
func Ways(fixes []fix.Fix) []Way {
	ways := make([]Way, len(fixes))
	for i, f := range fixes {
		way := Way{Lead: prose.Faint("Or: "), Title: prose.Strong(f.Title)}
		switch {
		case len(f.Steps) == 0:
			way = Way{Title: prose.Plain(f.Title)}
		case i == 0:
			way.Lead = prose.Good("Recommended: ")
		}
		for _, step := range f.Steps {
			way.Steps = append(way.Steps, stepOf(step))
		}
		for _, note := range f.Notes {
			way.Notes = append(way.Notes, Note{prose.Caution("Note: "), prose.Plain(note)})
		}
		if f.Proof != "" {
			way.Notes = append(way.Notes, Note{Text: prose.Faint(f.Proof)})
		}
		ways[i] = way
	}
	return ways
}

func stepOf(step fix.Step) Step {
	// The shell would not see an indented end of the input.
	worded := Step{Why: prose.Plain(step.Why), Paste: step.Text(), IsVerbatim: step.Stdin != ""}
	if step.Untested {
		worded.Lead = prose.Caution("(not tested) ")
	}
	return worded
}
