// Package fix plans the steps that end a finding, and builds the JSON patches that they and `diff` print.
package fix

import (
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// Fix is one way to end a finding. Without steps, its title is all that can be said.
type Fix struct {
	Title string `json:"title"`
	Steps []Step `json:"steps"`
	// Notes say what else the steps remove or change, and where they stop working.
	Notes []string `json:"notes"`
	// Proof says what came of playing the steps offline, if they could be played.
	Proof string `json:"proof,omitempty"`

	// AsOf is the time of the last evidence about the object, which the steps fit.
	AsOf time.Time `json:"as_of,omitzero"`

	rehearsal *model.Rehearsal
	// about holds the fields whose values the steps are meant to change.
	about []model.Path
}

// Step is one thing to do: it has Run, Edit, Deploy or Configure.
type Step struct {
	Why   string   `json:"why"`
	Run   []string `json:"run,omitempty"`
	Stdin string   `json:"stdin,omitempty"`
	Edit  *Edit    `json:"edit,omitempty"`
	// Deploy holds extra flags for the usual deploy. It is empty, and not nil, for one without any.
	Deploy []string `json:"deploy,omitzero"`
	// Configure is a setting of the deploy tool.
	Configure string `json:"configure,omitempty"`
	// Untested marks a step that comes from a tool's documentation, and was never run against that tool.
	Untested bool `json:"untested,omitempty"`
}

// Edit sets a field of the manifest, or without a value removes it.
type Edit struct {
	Path  string      `json:"path"`
	Value model.Value `json:"value,omitempty"`
}

// Text is what to paste or do. It is empty for a deploy as usual. Only an input and a setting have several lines,
// and no text from the cluster starts one.
func (s Step) Text() string {
	switch {
	case s.Stdin != "":
		return spell.ShellLine(s.Run...) + " <<'EOF'\n" + s.Stdin + "\nEOF"
	case s.Run != nil:
		return spell.ShellLine(s.Run...)
	case s.Edit != nil:
		return spell.Sanitize(s.Edit.String())
	}
	return strings.TrimSuffix(printable(model.Value(s.Configure)), "\n") + spell.Sanitize(strings.Join(s.Deploy, " "))
}

func (e Edit) String() string {
	switch {
	case e.Value == model.Absent:
		return "remove " + e.Path
	case strings.HasPrefix(string(e.Value), `"{{`):
		return "set " + e.Path + " to " + text(e.Value)
	}
	return "set " + e.Path + " to " + printable(e.Value)
}

// printable escapes what a terminal would act on, and so keeps a value whole when it is pasted.
func printable(value model.Value) string { return string(spell.EscapeJSON([]byte(value))) }
