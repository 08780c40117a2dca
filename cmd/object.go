package cmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

// momentOptions are shared by the commands that look at one object at one moment.
type momentOptions struct {
	selection
	at     timeFlag
	format outputFormat
}

func (a *app) momentFlags(command *cobra.Command, o *momentOptions) {
	a.namespaceFlags(command, &o.namespace)
	o.at.ofLog = true
	a.timeVar(command, &o.at, "at", "the moment to look at; the default is the end of the evidence")
}

func (a *app) blameCommand() *cobra.Command {
	var (
		o    momentOptions
		live liveChoice
	)
	command := &cobra.Command{
		Use:   "blame TYPE/NAME",
		Short: "Print an object with the owners and the author of each field",
		Example: `  fieldtrail blame deploy/web -n shop
  fieldtrail blame deploy/web -n shop --at 2026-03-04T14:30:00Z
  fieldtrail blame --live deploy/web`,
		ValidArgsFunction: a.completeTarget(&o.selection, false),
		RunE: func(command *cobra.Command, args []string) error {
			t, err := parseTarget(args, 0)
			if err != nil {
				return err
			}
			forPeople := reports.Terminal.Blame
			if live.chosen {
				forPeople = reports.Terminal.Owners
			}
			return a.askLiveIfChosen(command, live, &o.selection, t, func(t target) error {
				return a.askAtMoment(command.Context(), &o, t, func(_ query.Source, _ query.Filter, state model.ObjectState) error {
					return printRows(a, o.format, query.Blame(state), func(t reports.Terminal) { forPeople(t, state) })
				})
			})
		},
	}
	a.momentFlags(command, &o)
	liveFlag(command, &live, "at", "all-namespaces")
	outputFlag(command, &o.format)
	return command
}

func (a *app) showCommand() *cobra.Command {
	const outputYAML outputFormat = "yaml"
	o := momentOptions{format: outputYAML}
	command := &cobra.Command{
		Use:               "show TYPE/NAME",
		Short:             "Print an object as it stood at a moment",
		Example:           "  fieldtrail show deploy/web -n shop\n  fieldtrail show deploy/web -n shop --at 2h -o json",
		ValidArgsFunction: a.completeTarget(&o.selection, false),
		RunE: func(command *cobra.Command, args []string) error {
			t, err := parseTarget(args, 0)
			if err != nil {
				return err
			}
			return a.askAtMoment(command.Context(), &o, t, func(_ query.Source, _ query.Filter, state model.ObjectState) error {
				if state.Evidence != model.Observed {
					a.sayf("Evidence: %s. The log does not hold the object as it was stored at this moment.", state.Evidence)
				}
				if state.Object.IsSecret() {
					a.sayf("A Secret's values are never stored; secret#N only tells them apart.")
				}
				if o.format == outputJSON {
					return reports.WriteJSON(a.stdout, state.Document)
				}
				return a.out.YAML(state.Document)
			})
		},
	}
	a.momentFlags(command, &o)
	choiceVar(command, &o.format, "output", "o", "output `format`", outputYAML, outputJSON)
	return command
}

func (a *app) whyCommand() *cobra.Command {
	var (
		o    momentOptions
		live liveChoice
	)
	command := &cobra.Command{
		Use:   "why TYPE/NAME [FIELD]",
		Short: "Explain a field's value and the next apply, or what broke a workload",
		Long: "Explain a field's value: who set it and how, what was asked for instead, and what the next apply\n" +
			"will do. It also answers for a field that is gone, or that will not go away.\n\n" +
			"Without a field, tell what broke a workload or a Service, which write caused it and which ended it.\n\n" + fieldHelp,
		Example: `  fieldtrail why deploy/api memory -n shop
  fieldtrail why deploy/web replicas -n shop --at "2026-03-04 14:30"
  fieldtrail why --live deploy/web replicas
  fieldtrail why svc/web -n shop`,
		ValidArgsFunction: a.completeTarget(&o.selection, true),
		RunE: func(command *cobra.Command, args []string) error {
			t, err := parseTarget(args, 1)
			if err != nil {
				return err
			}
			noField := usagef("name an object and a field, such as deploy/web replicas; `fieldtrail blame` shows an object's fields")
			// What broke is told from the audit log, which a live cluster does not give.
			if len(args) == 0 || len(args) == 1 && live.chosen {
				return noField
			}
			ctx := command.Context()
			explain := func(source query.Source, filter query.Filter, state model.ObjectState) error {
				if len(o.rest) == 0 && live.chosen {
					return noField
				}
				if len(o.rest) == 0 {
					return a.explainDamage(ctx, source, filter, &o)
				}
				path, err := a.findField(ctx, source, filter, o.rest[0])
				if err != nil {
					return err
				}
				explanations, err := query.Why(ctx, source, filter, state, path)
				if err != nil {
					return err
				}
				return printRows(a, o.format, explanations, func(t reports.Terminal) { t.Why(explanations) })
			}
			return a.askLiveIfChosen(command, live, &o.selection, t, func(t target) error { return a.askAtMoment(ctx, &o, t, explain) })
		},
	}
	a.momentFlags(command, &o)
	liveFlag(command, &live, "at", "all-namespaces")
	a.rulesFlag(command, &o.rulesFile)
	outputFlag(command, &o.format)
	return command
}

// askAtMoment has an answer drawn from the target's state, and follows it with the caveats on that state.
func (a *app) askAtMoment(
	ctx context.Context, o *momentOptions, t target, answer func(query.Source, query.Filter, model.ObjectState) error,
) error {
	return a.askAbout(ctx, &o.selection, t, func(source query.Source, filter query.Filter) error {
		if err := o.at.SettleDay(ctx, source, a.cluster); err != nil {
			return err
		}
		a.sayClock(&o.at)
		filter.Until = o.at.End()
		state, err := source.StateAt(ctx, filter.Object, filter.Until)
		if err != nil {
			return err
		}
		if state.Document == model.Absent {
			return noState(ctx, source, filter, state)
		}
		if err := answer(source, filter, state); err != nil {
			return err
		}
		for _, caveat := range reports.StateCaveats(state) {
			a.sayf("%s", caveat)
		}
		return a.checkMoment(ctx, source, filter, state.AsOf)
	})
}

func noState(ctx context.Context, source query.Source, filter query.Filter, state model.ObjectState) error {
	if !state.AsOf.IsZero() || filter.Until.IsZero() {
		return noFields(filter)
	}
	first, err := query.FirstSeen(ctx, source, filter.Object)
	if err != nil {
		return err
	}
	tooEarly := fmt.Errorf("the evidence of %s begins at %s; give a later --at", spell.Object(filter.Object), spell.Moment(first))
	return exitError{exitNoData, tooEarly}
}

// checkMoment warns if --at lies well past what the evidence covers.
func (a *app) checkMoment(ctx context.Context, source query.Source, filter query.Filter, asOf time.Time) error {
	if filter.Until.Sub(asOf) < query.ShortestSilence {
		return nil
	}
	filter.Since = filter.Until.Add(-query.ShortestSilence)
	logs, err := query.LogPeriods(ctx, source, filter)
	if err == nil && len(logs) == 0 {
		a.sayf("There is no audit data near that moment. This is the object as of %s; it may have changed since.", spell.Moment(asOf))
	}
	return err
}
