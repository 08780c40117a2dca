package cmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
)

// selection is what the flags and arguments of an asking command narrow its question to.
type selection struct {
	// namespace is the -n of a command about one object, and namespaces that of the others.
	namespace  string
	namespaces namespaceList
	period     period
	actor      string
	rulesFile  string
	states     []model.FindingState
	words      lookup.Words
	// rest are the arguments that follow the one object of a command.
	rest []string
}

// selectionFlags adds -n, -A and the flags of a period.
func (a *app) selectionFlags(command *cobra.Command, s *selection) {
	a.namespaceVar(command, &s.namespaces, "only this `namespace`, or these if it is repeated")
	a.periodFlags(command, &s.period)
}

// place narrows a filter to the selection's namespaces.
func (s *selection) place(filter *query.Filter) {
	switch namespaces := s.namespaces.repeated; len(namespaces) {
	case 0:
		filter.Namespace = s.namespace
	case 1:
		filter.Namespace = namespaces[0]
	default:
		filter.Namespaces = namespaces
	}
}

const objectsHelp = `OBJECT is TYPE, TYPE/NAME, a bare name, a release, or the start of any id that is printed. A workload
brings its ReplicaSets, pods, autoscaler, Services, ConfigMaps and Secrets. A pod or a Service brings its workload.`

// objectsFlags adds the flags and the arguments by which a command chooses several objects.
func (a *app) objectsFlags(command *cobra.Command, s *selection) {
	command.Flags().VarP(single{&s.words.Selector}, "selector", "l", "only objects that fit this label `selector`, such as app=web")
	command.Flags().Var(single{&s.words.Release}, "release",
		"only the objects of the Helm release, Argo CD Application or Flux Kustomization of this `name`")
	command.Flags().BoolVar(&s.words.Exact, "exact", false,
		"leave out what a workload brings, and the causes of damage that lie outside the selection")
	command.Long = cmp.Or(command.Long, command.Short+".") + "\n\n" + objectsHelp
	command.ValidArgsFunction = a.completeTarget(s, false)
}

func stateFlag(command *cobra.Command, s *selection) {
	command.Flags().Var(choices[model.FindingState]{&s.states, model.FindingStates()}, "state",
		"only what is in these `states`: "+strings.Join(words(model.FindingStates()), ", "))
	completeFlag(command, "state", cobra.FixedCompletions(words(model.FindingStates()), cobra.ShellCompDirectiveNoFileComp))
}

func actorFlag(command *cobra.Command, s *selection) {
	command.Flags().Var(single{&s.actor}, "actor", "only this user, or where a username or manager contains this `text`")
}

// target is an object or a type as the arguments name it, and the arguments that follow.
type target struct {
	typeName, name string
	rest           []string
	// args are all of them, since only the database can tell TYPE NAME from NAME FIELD. At most extra may follow the object.
	args  []string
	extra int
}

// parseTarget reads TYPE/NAME, TYPE NAME, TYPE or nothing, followed by at most extra arguments.
func parseTarget(args []string, extra int) (target, error) {
	t := target{args: args, extra: extra}
	switch {
	case len(args) == 0:
	case strings.Contains(args[0], "/"):
		t.typeName, t.name, _ = strings.Cut(args[0], "/")
		t.rest = args[1:]
		if t.typeName == "" || t.name == "" {
			return t, usagef("cannot read %q; name an object as TYPE/NAME, such as deploy/web", args[0])
		}
	case len(args) == 1:
		t.typeName = args[0]
	default:
		t.typeName, t.name, t.rest = args[0], args[1], args[2:]
	}
	if len(t.rest) > extra {
		return t, usagef("%q is one argument too many", t.rest[extra])
	}
	return t, nil
}

// resolve turns a selection into a filter, which find narrows to what the arguments name.
func (a *app) resolve(
	ctx context.Context, source query.Source, s *selection, find func(query.Filter) (query.Filter, []string, error),
) (query.Filter, error) {
	filter, err := a.filter(ctx, source, &s.period)
	if err != nil {
		return filter, err
	}
	s.place(&filter)
	filter.Actor, filter.States = s.actor, s.states
	if filter.Rules, err = a.loadRules(s.rulesFile); err != nil {
		return filter, err
	}
	if err := a.sayUnmatchedRules(ctx, source, filter.Rules); err != nil {
		return filter, err
	}
	unanalyzed, err := a.sayShortfalls(ctx, source, filter)
	if err != nil {
		return filter, err
	}
	filter, notes, err := find(filter)
	// The name may be in what is not yet analyzed. And to a gate, what the evidence lacks is not seen.
	if err != nil && unanalyzed || a.failOn != "" && lookup.IsNotFound(err) {
		return filter, exitError{exitNoData, err}
	}
	if err != nil {
		return filter, err
	}
	for _, note := range notes {
		a.sayNote(note)
	}
	if filter.Object.Name != "" || filter.Cluster != "" {
		return filter, nil
	}
	clusters, err := query.Clusters(ctx, source)
	a.out.Clusters = len(clusters) > 1
	return filter, err
}

// resolveAcross turns a selection and its OBJECT arguments into a filter.
func (a *app) resolveAcross(ctx context.Context, source query.Source, s *selection, args []string) (query.Filter, error) {
	s.words.Args = args
	return a.resolve(ctx, source, s, func(filter query.Filter) (query.Filter, []string, error) {
		return lookup.Select(ctx, source, filter, s.words)
	})
}

func (a *app) sayNote(note string) {
	if note != "" {
		a.sayf("%s", note)
	}
}

// askAcross runs a question about the objects that a selection and its arguments name.
func (a *app) askAcross(ctx context.Context, s *selection, args []string, question func(query.Source, query.Filter) error) error {
	for _, arg := range args {
		if _, err := parseTarget([]string{arg}, 0); err != nil {
			return err
		}
	}
	return a.ask(ctx, func(source query.Source) error {
		filter, err := a.resolveAcross(ctx, source, s, args)
		if err != nil {
			return err
		}
		return question(source, filter)
	})
}

// askAbout runs a question about the one object that a target names. It leaves what follows that object in s.rest.
func (a *app) askAbout(ctx context.Context, s *selection, t target, question func(query.Source, query.Filter) error) error {
	if t.typeName == "" {
		return usagef("name an object, such as deploy/web")
	}
	if t.args == nil {
		t.args, t.extra = append([]string{t.typeName + "/" + t.name}, t.rest...), len(t.rest)
	}
	return a.ask(ctx, func(source query.Source) error {
		filter, err := a.resolve(ctx, source, s, func(filter query.Filter) (_ query.Filter, _ []string, err error) {
			var note string
			filter, s.rest, note, err = lookup.Object(ctx, source, filter, t.args)
			return filter, []string{note}, err
		})
		switch {
		case err != nil:
			return err
		case len(s.rest) > t.extra:
			return usagef("%q is one argument too many", s.rest[t.extra])
		case filter.Object.Name != "":
			return question(source, filter)
		}
		names, err := lookup.Complete(ctx, source, filter, t.typeName, "", "")
		return cmp.Or(err, usagef("name one object, as %s/NAME, such as:\n  %s", t.typeName, strings.Join(names[:min(len(names), 12)], "\n  ")))
	})
}
