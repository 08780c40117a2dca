package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports"
)

func (a *app) fixCommand() *cobra.Command {
	format := outputTable
	command := &cobra.Command{
		Use:   "fix FINDING_ID",
		Short: "Print the steps that end a finding",
		Long: `Print the steps that end a finding, for the tool that deploys the object: commands to paste, an edit to
the manifest, or a setting. The recommended way comes first. It runs nothing.

The id may be shortened, as lists of findings print it. The steps fit the object as the evidence last
shows it, and each patch fails if that has changed.`,
		Example: `  fieldtrail findings --state open
  fieldtrail fix 3f9a1c07`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			return a.ask(command.Context(), func(source query.Source) error { return a.fix(command.Context(), source, args[0], format) })
		},
	}
	choiceVar(command, &format, "output", "o", "output `format`", outputTable, outputWide, outputJSON)
	return command
}

func (a *app) fix(ctx context.Context, source query.Source, prefix string, format outputFormat) error {
	id, err := lookup.Finding(ctx, source, prefix)
	if err != nil {
		return err
	}
	found, err := query.FindingByID(ctx, source, query.Filter{}, id)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("later evidence has just withdrawn the finding %s", id)
	}
	fixes, err := query.Fixes(ctx, source, found[0])
	if err != nil {
		return err
	}
	if format == outputJSON {
		return reports.WriteJSON(a.stdout, fixes)
	}
	a.outFor(format).Fixes(found[0], fixes)
	if len(fixes[0].Steps) > 0 {
		a.sayf("The steps fit the object as of %s.", spell.Moment(fixes[0].AsOf))
	}
	return nil
}
