package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Identify is the action of an entry under actors, which says who a user is and judges no finding.
const Identify Action = "identify"

// actor is an entry under actors.
type actor struct {
	User  string           `json:"user"`
	Name  string           `json:"name"`
	Class model.ActorClass `json:"class"`
}

func (a actor) rule() (Rule, error) {
	classes := []model.ActorClass{model.ClassPerson, model.ClassPipeline, model.ClassController}
	switch {
	case a.User == "":
		return Rule{}, errors.New("it has no user; give a username or a principal, in which * stands for any text")
	case a.Name == "" && a.Class == "":
		return Rule{}, errors.New("it says nothing of the user; add a name or a class")
	case a.Class != "" && !slices.Contains(classes, a.Class):
		return Rule{}, fmt.Errorf("class is %q; want one of %v", a.Class, classes)
	}
	return Rule{Action: Identify, Actor: a.User, Name: a.Name, Class: a.Class}, nil
}

// Match reports whether a pattern, in which * stands for any text, matches the whole of a text.
func Match(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	last := len(pieces) - 1
	if last == 0 {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, pieces[0])
	for i := 1; found && i < last; i++ {
		_, text, found = strings.Cut(text, pieces[i])
	}
	return found && strings.HasSuffix(text, pieces[last])
}

// Named gives an actor the name of the first rule that has one for it.
func Named(all []Rule, a model.Actor) model.Actor {
	if i := slices.IndexFunc(all, func(rule Rule) bool { return rule.Name != "" && rule.identifies(a) }); i >= 0 {
		a.Principal = all[i].Name
	}
	return a
}

// Class is an actor's class, as the first rule that has one for it says.
func Class(all []Rule, a model.Actor) model.ActorClass {
	if i := slices.IndexFunc(all, func(rule Rule) bool {
		return rule.Class != "" && (rule.identifies(a) || rule.Name != "" && rule.Name == a.Principal)
	}); i >= 0 {
		return all[i].Class
	}
	return tool.ClassOf(a)
}

func (r Rule) identifies(a model.Actor) bool {
	return a.Username != "" && (Match(r.Actor, a.Username) || Match(r.Actor, a.Who()))
}
