package finding

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// Phrase is text that knows what each of its parts is.
type Phrase []Part

// Part is a run of a phrase. Text is its plain spelling; any but RoleWords and RoleCode may come from a cluster.
type Part struct {
	Role Role
	Text string
	// Actor is whom a part of RoleActor names.
	Actor model.Actor
}

// Role says what a part stands for.
type Role int

// The roles.
const (
	RoleWords Role = iota
	RoleCode       // a command, a flag or a setting
	RoleActor
	RoleWebhook
	RoleValue
	RoleObject // the row's object
	RoleField  // the row's field of its object
	RoleList   // that field, introduced as a list
)

// Spell joins the parts as a style spells them.
func (p Phrase) Spell(style func(Part) string) string {
	var text strings.Builder
	for _, part := range p {
		text.WriteString(style(part))
	}
	return text.String()
}

// String is the plain spelling, which the database stores.
func (p Phrase) String() string { return p.Spell(func(part Part) string { return part.Text }) }

// How many characters of a value, and of a list's entries, a sentence has room for.
const valueLength, entriesLength = 60, 120

// say fills a template. Backticks enclose code, {} takes the next of words, and any other name in braces is a slot.
func (r Row) say(template string, words ...string) Phrase {
	phrase := make(Phrase, 0, 2*strings.Count(template, "{")+strings.Count(template, "`")+1)
	for template != "" {
		var part Part
		switch start := strings.IndexAny(template, "{`"); {
		case start < 0:
			part.Text, template = template, ""
		case start > 0:
			part.Text, template = template[:start], template[start:]
		case template[0] == '`':
			part.Text, template, _ = strings.Cut(template[1:], "`")
			part.Role, part.Text = RoleCode, "`"+part.Text+"`"
		case template[1] == '}':
			part.Text, template, words = words[0], template[2:], words[1:]
		default:
			part.Text, template, _ = strings.Cut(template[1:], "}")
			part = r.slot(part.Text)
		}
		phrase = append(phrase, part)
	}
	return phrase
}

// Code returns a part of RoleCode without the backticks of its plain spelling.
func (p Part) Code() string { return strings.Trim(p.Text, "`") }

func (r Row) slot(name string) Part {
	switch name {
	case "actor":
		return Part{Role: RoleActor, Text: r.String(), Actor: r.Actor}
	case "other":
		return Part{Role: RoleActor, Text: r.Other.String(), Actor: r.Other}
	case "advice":
		return Part{Text: r.Finding.Advice}
	case "webhook":
		return Part{Role: RoleWebhook, Text: r.Webhook}
	case "old":
		old, _ := spell.Contrast(r.Old, r.New, valueLength)
		return Part{Role: RoleValue, Text: old}
	case "new":
		_, next := spell.Contrast(r.Old, r.New, valueLength)
		return Part{Role: RoleValue, Text: next}
	case "lost":
		return Part{Role: RoleValue, Text: r.LostEntries.Brief(entriesLength)}
	case "added":
		return Part{Role: RoleValue, Text: r.AddedEntries.Brief(entriesLength)}
	case "object":
		if r.Object.Namespace == "" {
			return Part{Role: RoleObject, Text: r.Object.String()}
		}
		return Part{Role: RoleObject, Text: r.Object.String() + " in " + r.Object.Namespace}
	case "field":
		if r.Path == "" {
			return r.slot("object")
		}
		return Part{Role: RoleField, Text: r.Path.String() + " of " + r.slot("object").Text}
	case "list":
		return Part{Role: RoleList, Text: "list " + r.slot("field").Text}
	}
	panic("finding: a template names the unknown slot " + name)
}
