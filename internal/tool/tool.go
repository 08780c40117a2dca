// Package tool knows the deploy tools. Each is one file, and one entry of the table below. No other code tests a
// tool's name: it finds the entry, and reads there what the tool does.
package tool

import (
	"iter"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// table lists the tools. The first that recognises a client decides, so helm-controller comes before helm.
var table = []*Tool{&kubectl, &kustomization, &helmRelease, &helm, &argoCD, &terraform, &pulumi}

// Tool is all that fieldtrail knows of one way to deploy.
type Tool struct {
	// Name is what rows and flags call it, and Title what sentences do. Flux's two entries share both.
	Name  model.Tool
	Title string
	// Unit is what it calls a set of objects that it deploys together. It is empty if the cluster keeps no such set.
	Unit string
	// Clients are how the names of its managers and user agents begin.
	Clients []string

	Marks    Marks
	Runs     Runs
	Deploys  Deploys
	Settings Settings
	Fixes    Fixes
}

// none stands for any other client, so that no lookup returns nil.
var none Tool

// All yields the tools in the order of the table.
func All() iter.Seq[*Tool] { return slices.Values(table) }

// Known is false for a client that is no deploy tool.
func (t *Tool) Known() bool { return t != &none }

// Of finds the tool behind a write. The manager goes first, since tools embed each other's clients.
func Of(manager, userAgent string) *Tool {
	for _, client := range [...]string{manager, userAgent} {
		for _, t := range table {
			if t.recognises(client) {
				return t
			}
		}
	}
	return &none
}

// OfActor finds an actor's tool, as far as its manager tells.
func OfActor(a model.Actor) *Tool { return Of(a.Manager, "") }

// OfStyle finds the tool that deploys in a style. Of two that do, it takes the one whose manager the style has.
func OfStyle(style model.DeployStyle) *Tool {
	found := &none
	for _, t := range table {
		switch {
		case t.styleName() != style.Tool:
		case t.recognises(style.Manager):
			return t
		case t.Name == style.Tool:
			found = t
		}
	}
	return found
}

// OfRun finds the tool that made a run. Of two with one name, it takes the one whose writes have that action, or else the last.
func OfRun(name model.Tool, action model.DeployAction) *Tool {
	found := &none
	for _, t := range table {
		if t.Name != name {
			continue
		}
		if t.Runs.Action == action {
			return t
		}
		found = t
	}
	return found
}

// Named finds a tool by the name in a row. Of two with one name, it takes the one that has the manager, or else the first.
func Named(name model.Tool, manager string) *Tool {
	found := &none
	for _, t := range slices.Backward(table) {
		if t.Name != name {
			continue
		}
		if t.recognises(manager) {
			return t
		}
		found = t
	}
	return found
}

func (t *Tool) recognises(client string) bool {
	for _, prefix := range t.Clients {
		if len(client) < len(prefix) || !strings.EqualFold(client[:len(prefix)], prefix) {
			continue
		}
		if len(client) == len(prefix) || strings.IndexByte("-_./ ", client[len(prefix)]) >= 0 {
			return true
		}
	}
	return false
}

// ClassOf is the one classifier of actors: every output that tells people from machines asks it.
func ClassOf(a model.Actor) model.ActorClass {
	t := OfActor(a)
	switch {
	case a.IsControlPlane():
		return model.ClassController
	case a.IsMachine() && (t.Known() || a.UsesInteractiveTool() || !strings.HasPrefix(a.Username, "system:")):
		return model.ClassPipeline
	case a.IsMachine():
		return model.ClassController
	case t.Deploys.Unattended:
		return model.ClassPipeline
	case a.LooksLikePerson():
		return model.ClassPerson
	}
	return ""
}
