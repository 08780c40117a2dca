package fix

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// proof words what the steps of a fix did when they were played. They are meant to change the fields beneath about.
func proof(played model.Prediction, about []model.Path) string {
	if played.Verdict == model.VerdictUnknown {
		return "Not played offline: " + played.Reason + "."
	}
	if played.Verdict == model.VerdictRefused {
		return "Played offline: the deploy is still refused, since " + played.Reason + "."
	}
	var others []string
	outcome := "no value changes"
	for _, change := range played.Changes {
		if slices.ContainsFunc(about, change.Path.Within) {
			outcome = "no other value changes"
		} else if !change.Routine {
			old, next := spell.Contrast(change.Old, change.New, finding.ValueLength)
			others = append(others, spell.Path(change.Path)+" from "+old+" to "+next)
		}
	}
	if len(others) > 0 {
		outcome = "it also changes " + abridged(others)
	}
	return "Played offline: the deploy is accepted, and " + outcome + "."
}

func abridged(items []string) string {
	const most = 5
	if len(items) > most+1 {
		items = append(items[:most:most], "and "+spell.Count(len(items)-most, "other field"))
	}
	return strings.Join(items, ", ")
}

func pathsOf(fields []model.Field) []string {
	var paths []string
	for _, field := range fields {
		if !field.Path.IsItemKey() {
			paths = append(paths, spell.Path(field.Path))
		}
	}
	return paths
}
