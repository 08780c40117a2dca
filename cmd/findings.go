package cmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

// findingsOptions are shared by findings and overrides.
type findingsOptions struct {
	selection
	kinds    []model.FindingKind
	severity model.Severity
	format   outputFormat
	top      int
}

func (a *app) findingsFlags(command *cobra.Command, o *findingsOptions) {
	a.selectionFlags(command, &o.selection)
	actorFlag(command, &o.selection)
	o.severity = model.Low
	choiceVar(command, &o.severity, "severity", "", "least `severity` to show", model.Severities()...)
	stateFlag(command, &o.selection)
	a.failOnFlag(command)
	a.rulesFlag(command, &o.rulesFile)
	outputFlag(command, &o.format)
	a.objectsFlags(command, &o.selection)
}

func (a *app) findingsCommand() *cobra.Command {
	var o findingsOptions
	command := &cobra.Command{
		Use:   "findings [OBJECT...]",
		Short: "List the writes that got lost, the worst first",
		Long: `List the writes that got lost, a line for each cause: those that did harm first, then the open ones.
Give an id for the details and what to do, or -o wide for those of all. There, and in JSON and CSV,
every round between two actors over one field is one entry.`,
		Example: `  fieldtrail findings -n shop
  fieldtrail findings deploy --kind drift,mutation
  fieldtrail findings --since 24h --state open --fail-on high
  fieldtrail findings --live -A`,
		RunE: func(command *cobra.Command, args []string) error {
			o.top = a.topCount(command, o.top, o.format)
			ctx := command.Context()
			return a.listFindings(ctx, &o, args, "finding", func(source query.Source, filter query.Filter) (int, bool, error) {
				if o.format != outputTable || filter.AuditID+filter.Path != "" {
					return printTop(ctx, a, source, filter, o.top, o.format, query.StreamFindings, reports.Terminal.Findings)
				}
				shown, more, err := printTop(ctx, a, source, filter, o.top, o.format, query.FindingGroups, reports.Terminal.FindingGroups)
				if shown > 0 && a.out.Width > 0 {
					a.sayf("%s tells one in full, and `fieldtrail fix ID` how to end it.", a.suggestWith([]string{"findings", "ID"}))
				}
				return shown, more, err
			})
		},
	}
	command.Flags().Var(choices[model.FindingKind]{&o.kinds, model.FindingKinds()}, "kind",
		"only these `kinds`: "+strings.Join(words(model.FindingKinds()), ", "))
	topFlag(command, &o.top)
	completeFlag(command, "kind", cobra.FixedCompletions(words(model.FindingKinds()), cobra.ShellCompDirectiveNoFileComp))
	a.findingsFlags(command, &o)
	a.offerLiveFindings(command)
	return command
}

func (a *app) overridesCommand() *cobra.Command {
	o := findingsOptions{kinds: []model.FindingKind{model.KindOverride}}
	command := &cobra.Command{
		Use:   "overrides [OBJECT...]",
		Short: "List each write that overrode another actor's value, in order",
		Example: `  fieldtrail overrides -n shop
  fieldtrail overrides deploy/web -n shop --actor oncall --severity high`,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.listFindings(ctx, &o, args, "override", func(source query.Source, filter query.Filter) (int, bool, error) {
				return printTop(ctx, a, source, filter, 0, o.format, query.StreamEachFinding, reports.Terminal.Overrides)
			})
		},
	}
	a.findingsFlags(command, &o)
	return command
}

// listFindings follows what list prints with the caveats on it, and the gate.
func (a *app) listFindings(
	ctx context.Context, o *findingsOptions, args []string, noun string,
	list func(query.Source, query.Filter) (shown int, more bool, err error),
) error {
	return a.askAcross(ctx, &o.selection, args, func(source query.Source, filter query.Filter) error {
		filter.Kinds, filter.MinSeverity = o.kinds, o.severity
		rows, more, err := list(source, filter)
		if err != nil {
			return err
		}
		tally, err := query.TallyFindings(ctx, source, filter)
		if err != nil {
			return err
		}
		things := fmt.Sprintf("%s %ss of severity %s or above", strings.Join(words(o.states), " or "), noun, o.severity)
		coverage, err := a.conclude(ctx, source, filter, rows, strings.TrimSpace(things))
		if err != nil {
			return err
		}
		a.sayIfMore(more, rows)
		a.sayTally(tally, o.severity)
		return a.gateFindings(ctx, source, coverage, tally)
	})
}

// sayTally counts what the severity and the rules kept out of a list.
func (a *app) sayTally(tally query.Tally, least model.Severity) {
	var hidden []string
	note := func(n int, what string) {
		if n > 0 {
			hidden = append(hidden, fmt.Sprintf("%d %s", n, what))
		}
	}
	if least != model.Info {
		note(tally.Hidden-tally.Routine-tally.Quieted, "below "+string(least))
		note(tally.Routine, "routine")
		note(tally.Quieted, "quieted by your rules")
	}
	if len(hidden) > 0 {
		a.sayf("Not shown: %s (--severity info shows all).", strings.Join(hidden, ", "))
	}
	if tally.Unsure != "" {
		a.sayf("Not shown: findings that may be open too (--state open,unknown shows them).")
	}
	if tally.Acknowledged > 0 {
		a.sayf("Your rules acknowledge %s, which --fail-on ignores.", spell.Count(tally.Acknowledged, "finding"))
	}
}

func (a *app) contestedCommand() *cobra.Command {
	var (
		s      selection
		top    int
		format outputFormat
	)
	command := &cobra.Command{
		Use:   "contested [OBJECT...]",
		Short: "List the fields that actors fight over",
		Long: `List the fields that actors fight over: who wants which value, for how many rounds, and whether
it is still going. A field is contested after two reverts, or when one manager's applies have
dropped it and brought it back twice.`,
		Example: "  fieldtrail contested\n  fieldtrail contested -n shop --since 7d",
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.askAcross(ctx, &s, args, func(source query.Source, filter query.Filter) error {
				most := a.topCount(command, top, format)
				contests, more, err := printTop(ctx, a, source, filter, most, format, query.StreamContested, reports.Terminal.Contests)
				if err != nil {
					return err
				}
				coverage, err := a.conclude(ctx, source, filter, contests, "contested fields")
				if err != nil {
					return err
				}
				a.sayIfMore(more, contests)
				quieted, err := query.QuietedContests(ctx, source, filter)
				if quieted > 0 {
					a.sayf("Not shown: %d quieted by your rules.", quieted)
				}
				return cmp.Or(err, checkAnalyzed(coverage))
			})
		},
	}
	a.selectionFlags(command, &s)
	a.objectsFlags(command, &s)
	actorFlag(command, &s)
	a.rulesFlag(command, &s.rulesFile)
	stateFlag(command, &s)
	topFlag(command, &top)
	outputFlag(command, &format)
	return command
}
