package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports"
)

func (a *app) fixCommand() *cobra.Command {
	format, namespace := outputTable, ""
	command := &cobra.Command{
		Use:   "fix FINDING_ID",
		Short: "Print the steps that end a finding",
		Long: `Print the steps that end a finding, for the tool that deploys the object: commands to paste, an edit to
the manifest, or a setting. The recommended way comes first. It runs nothing.

The id may be any that a list or a report prints. The steps fit the object as the evidence last
shows it, and each patch fails if that has changed.`,
		Example: `  fieldtrail findings --state open
  fieldtrail fix 3f9a1c07`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.ask(ctx, func(source query.Source) error { return a.fix(ctx, source, args[0], namespace, format) })
		},
	}
	a.namespaceFlags(command, &namespace)
	choiceVar(command, &format, "output", "o", "output `format`", outputTable, outputWide, outputJSON)
	return command
}

func (a *app) fix(ctx context.Context, source query.Source, prefix, namespace string, format outputFormat) error {
	row, err := lookup.Row(ctx, source, query.Filter{Cluster: a.cluster, Namespace: namespace}, prefix)
	if err != nil {
		return err
	}
	found := row[0].Finding
	fixes, err := query.Fixes(ctx, source, found)
	if err != nil {
		return err
	}
	if format == outputJSON {
		return reports.WriteJSON(a.stdout, fixes)
	}
	a.outFor(format).Fixes(found, fixes)
	if len(fixes[0].Steps) > 0 {
		a.sayf("The steps fit the object as of %s.", spell.Moment(fixes[0].AsOf))
	}
	// The steps for a deletion bring back all that it took, or release all that it waits for.
	coversAll := row[0].Kind == model.KindDeleted || row[0].Row().AwaitsOthers()
	if others := len(row.Objects()) - 1; others > 0 && row[0].Workload == nil && !coversAll {
		a.sayf("The same is on %s; %s has an id for each.", spell.Count(others, "more object"), a.suggest("findings", prefix))
	}
	return nil
}
