package tool

import (
	"regexp"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Fixes is what advice and the steps of a fix need to know of a tool.
type Fixes struct {
	// Source names what a user edits. It takes the application's name.
	Source string
	// HowToYield ends the advice to leave a field to another writer.
	HowToYield string
	// Pause is the annotation under which the tool leaves an object alone. Without one, a tool that deploys
	// at any moment cannot hand a field over: it would take the field back between two steps.
	Pause Stamp
	// NoPruning spells the annotation under which it keeps an object that has left its manifests.
	NoPruning string
	// IgnoreRule returns the setting under which the tool leaves a field alone, or none if it has none for that field.
	IgnoreRule func(Field) Setting
	// Drop, if set, returns the setting that takes a field out of the manifests, for those who cannot edit them.
	// It takes the place of an ignore rule that the next deploy would not heed.
	Drop func(Field) Setting
	// Force, if set, gives the commands that make the tool deploy a live object's manifest again, which it otherwise does only
	// after a change. Each request needs a new token.
	Force func(live model.Value, token string) (request, wait []string)
	// PrefersRule is set where that setting is safer than a hand-over.
	PrefersRule bool

	// TakesFlags is set if a user runs the tool, with flags like kubectl's.
	TakesFlags bool
	// ServerSide says how it is moved to server-side apply. It is zero if it cannot be.
	ServerSide Switch
	// Tested is set if the steps of its fixes have been followed with the real tool.
	Tested bool
	// TestedOnFights is set if only those have been that end a fight, with another writer or with admission.
	TestedOnFights bool
}

// Switch turns server-side apply on.
type Switch struct {
	// Advice names it in a sentence.
	Advice string
	// Option is the annotation that does it, for a tool without flags.
	Option Stamp
	// Note says what else follows from it.
	Note string
}

// Field is a field that a tool is to leave alone.
type Field struct {
	Object model.Object
	Kind   string
	Path   model.Path
	// Pointer is the path as a JSON pointer, which names a list's items by their present places.
	Pointer string
	Value   model.Value
	// IsMapKey tells the keys of maps, on the way to the field, from the members that a schema names.
	IsMapKey func(model.Path) bool
	// Deployer is who is to leave it alone.
	Deployer model.Deployer
}

func (f Field) inList() bool { return f.Path.HasItemBelow("") }

// ownObject names the tool's object for the field's application, as far as it is known.
func (f Field) ownObject(kind string) string {
	return strings.TrimSpace("the " + kind + " " + f.Deployer.Application.Name)
}

// Setting is text to add to a tool's configuration.
type Setting struct {
	// Where names the place for it.
	Where, Text string
	Notes       []string
	// Tested is set if a setting of this form has been given to the real tool.
	Tested bool
}

func quoted(text string) string { return string(model.Quote(text)) }

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// inJQ spells a path as a jq expression, which picks a list's item by its keys.
func inJQ(path model.Path) string {
	if path == "" {
		return ""
	}
	parent := inJQ(path.Parent())
	if strings.HasSuffix(parent, ")") {
		parent += " | "
	}
	key := path.Key()
	startsFilter := parent == "" || strings.HasSuffix(parent, " ")
	switch {
	case identifier.MatchString(key):
		return parent + "." + key
	case key != "" && startsFilter:
		return parent + ".[" + quoted(key) + "]"
	case key != "":
		return parent + "[" + quoted(key) + "]"
	}
	var conditions []string
	for _, key := range path.ItemKeys() {
		conditions = append(conditions, "."+key.Name+" == "+string(key.Value))
	}
	return parent + "[] | select(" + strings.Join(conditions, " and ") + ")"
}

// asProperty spells a path without list items as JavaScript would.
func asProperty(path model.Path) string { return strings.TrimPrefix(inJQ(path), ".") }
