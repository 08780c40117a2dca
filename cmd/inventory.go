package cmd

import (
	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports"
)

func (a *app) managersCommand() *cobra.Command {
	var (
		s      = selection{words: lookup.Words{Exact: true}}
		format outputFormat
	)
	command := &cobra.Command{
		Use:   "managers [OBJECT...]",
		Short: "List the field managers, the users behind each, and how often it forces",
		Long: "List the field managers, the users behind each, and how often it forces.\n" +
			"Its edits are its creates, updates and patches, refused or not, but no dry runs.",
		Example:           "  fieldtrail managers -n shop\n  fieldtrail managers --actor helm -o wide",
		ValidArgsFunction: a.completeTarget(&s, false),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.askAcross(ctx, &s, args, func(source query.Source, filter query.Filter) error {
				managers, err := query.Managers(ctx, source, filter)
				if err != nil {
					return err
				}
				if err := printRows(a, format, managers, func(t reports.Terminal) { t.Managers(managers) }); err != nil {
					return err
				}
				return a.finish(ctx, source, filter, len(managers), "edits")
			})
		},
	}
	a.selectionFlags(command, &s)
	actorFlag(command, &s)
	outputFlag(command, &format)
	return command
}

func (a *app) coverageCommand() *cobra.Command {
	var (
		s      = selection{words: lookup.Words{Exact: true}}
		format outputFormat
	)
	command := &cobra.Command{
		Use:   "coverage [OBJECT...]",
		Short: "Say how much the evidence shows, and how to see more",
		Long: `Say what period the audit log covers and, for each resource, how much it shows.

ACCEPTED counts the creates, updates and patches that succeeded. BODIES is the share of them logged
with a request or a response, and RESULTS the share logged with the stored object. GAPS are
writes missing from the log. REPLAYS is how often a result computed from requests matched the
next sight of the stored object.`,
		Example:           "  fieldtrail coverage\n  fieldtrail coverage -n shop --since 7d -o wide",
		ValidArgsFunction: a.completeTarget(&s, false),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.askAcross(ctx, &s, args, func(source query.Source, filter query.Filter) error {
				logs, err := query.LogPeriods(ctx, source, filter)
				if err != nil {
					return err
				}
				resources, err := query.Coverage(ctx, source, filter)
				if err != nil {
					return err
				}
				if len(resources) == 0 && len(logs) > 0 {
					a.sayf("No writes, in a log that runs from %s.", spell.Span(logs[0].FirstEvent, logs[0].LastEvent))
				}
				if err := printRows(a, format, resources, func(t reports.Terminal) { t.Coverage(logs, resources) }); err != nil || len(logs) > 0 {
					return err
				}
				_, err = a.checkPeriod(ctx, source, filter, len(resources) > 0)
				return err
			})
		},
	}
	a.selectionFlags(command, &s)
	outputFlag(command, &format)
	return command
}
