// Package say words what several reports show: writers, fields, values, findings and coverage.
package say

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// The most characters shown of a text from the cluster. JSON has the rest.
const (
	LongestName     = 120
	LongestValue    = 60
	LongestSentence = 700
)

// Clip cuts a text after so many characters.
func Clip[T ~string](text T, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return string(text[:i]) + "…"
		}
	}
	return string(text)
}

// Name is the user, or the manager if that is all that is known.
func Name(actor model.Actor) prose.Phrase {
	if !actor.Known() {
		return prose.Plain("an unknown writer")
	}
	return prose.Name(Clip(cmp.Or(spell.User(actor.User()), actor.Manager), LongestName), Clip(actor.String(), 2*LongestName))
}

// Who is the user and the manager.
func Who(actor model.Actor) prose.Phrase {
	switch {
	case actor.Manager == "":
		return Name(actor)
	case actor.Username == "":
		return prose.Say("{} (user unknown)", Name(actor))
	}
	return prose.Say("{} ({})", Name(actor), Clip(actor.Manager, LongestName))
}

// ShortPath is a field as people say it, such as containers[app].image.
func ShortPath(path model.Path) string { return Clip(spell.Path(path), LongestName) }

// Contrast shows how two values differ.
func Contrast(before, after model.Value) prose.Phrase {
	from, to := spell.Contrast(before, after, LongestValue)
	if before == model.Absent || after == model.Absent {
		return prose.Say("{} → {}", Value(before), Value(after))
	}
	return prose.Say("{} → {}", prose.Code(from), prose.Code(to))
}

// Value is the start of a value.
func Value(v model.Value) prose.Phrase {
	if v == model.Absent {
		return prose.Plain("absent")
	}
	return prose.Code(v.Brief(LongestValue))
}

// ValueAmong is the part of a value that tells it from the others that are shown with it.
func ValueAmong(v model.Value, others ...model.Value) prose.Phrase {
	if v == model.Absent {
		return Value(v)
	}
	return prose.Code(spell.Among(v, others, LongestValue))
}

// AnyOf lists values, of which the last would do as well as the first. Each shows where it differs from the others.
func AnyOf(values []model.Value, others ...model.Value) (phrase prose.Phrase) {
	for _, v := range values {
		phrase = prose.Join(" or ", phrase, ValueAmong(v, slices.Concat(values, others)...))
	}
	return phrase
}

// SameDay reports whether two moments share their date.
func SameDay(a, b time.Time) bool {
	return spell.Local(a).Format(time.DateOnly) == spell.Local(b).Format(time.DateOnly)
}

// Tag is a label that leads a line.
func Tag(label string) prose.Phrase { return prose.Strong(label + ":") }

// Command spells a call of fieldtrail for a shell.
func Command(args ...string) string { return "fieldtrail " + spell.ShellLine(args...) }

// NonEmpty drops the phrases that say nothing.
func NonEmpty(phrases ...prose.Phrase) []prose.Phrase {
	return slices.DeleteFunc(phrases, func(phrase prose.Phrase) bool { return len(phrase) == 0 })
}
