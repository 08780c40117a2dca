package finding

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// How many characters of a value, and of a list's entries, a sentence has room for.
const (
	ValueLength   = 60
	EntriesLength = 120
)

// say fills a template. Backticks enclose code, {} takes the next of words, and any other name in braces is a slot.
func (r Row) say(template string, words ...string) prose.Phrase {
	phrase := make(prose.Phrase, 0, 2*strings.Count(template, "{")+strings.Count(template, "`")+1)
	for template != "" {
		var span prose.Span
		switch start := strings.IndexAny(template, "{`"); {
		case start < 0:
			span.Text, template = template, ""
		case start > 0:
			span.Text, template = template[:start], template[start:]
		case template[0] == '`':
			span.Text, template, _ = strings.Cut(template[1:], "`")
			span.Role, span.Text = prose.RoleCommand, "`"+span.Text+"`"
		case template[1] == '}':
			span.Text, template, words = words[0], template[2:], words[1:]
		default:
			span.Text, template, _ = strings.Cut(template[1:], "}")
			span = r.slot(span.Text)
		}
		span.Text = spell.Sanitize(span.Text)
		phrase = append(phrase, span)
	}
	return phrase
}

// nameBeside names an actor by its application, where only that tells it from the other.
func nameBeside(actor, other model.Actor) string {
	if actor.Manager == other.Manager && actor.Deployer.Differs(other.Deployer) {
		return "the " + string(actor.Deployer)
	}
	return actor.String()
}

func (r Row) slot(name string) prose.Span {
	switch name {
	case "actor":
		return prose.Span{Role: prose.RoleActor, Text: nameBeside(r.Actor, r.Other), Actor: r.Actor}
	case "other":
		return prose.Span{Role: prose.RoleActor, Text: nameBeside(r.Other, r.Actor), Actor: r.Other}
	case "advice":
		return prose.Span{Text: r.Finding.Advice}
	case "webhook":
		return prose.Span{Role: prose.RoleWebhook, Text: r.Webhook}
	case "old":
		old, _ := spell.Contrast(r.Old, r.New, ValueLength)
		return prose.Span{Role: prose.RoleValue, Text: old}
	case "new":
		_, next := spell.Contrast(r.Old, r.New, ValueLength)
		return prose.Span{Role: prose.RoleValue, Text: next}
	case "detail":
		return prose.Span{Role: prose.RoleValue, Text: r.Detail}
	case "lost":
		return prose.Span{Role: prose.RoleValue, Text: r.LostEntries.Brief(EntriesLength)}
	case "added":
		return prose.Span{Role: prose.RoleValue, Text: r.AddedEntries.Brief(EntriesLength)}
	case "object":
		if r.Object.Namespace == "" {
			return prose.Span{Role: prose.RoleObject, Text: r.Object.String()}
		}
		return prose.Span{Role: prose.RoleObject, Text: r.Object.String() + " in " + r.Object.Namespace}
	case "field":
		if r.Path == "" {
			return r.slot("object")
		}
		return prose.Span{Role: prose.RoleField, Text: r.Path.String() + " of " + r.slot("object").Text}
	case "list":
		return prose.Span{Role: prose.RoleList, Text: "list " + r.slot("field").Text}
	}
	panic("finding: a template names the unknown slot " + name)
}
