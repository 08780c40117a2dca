package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
)

func (a *app) pruneCommand() *cobra.Command {
	var (
		options writerOptions
		before  timeFlag
	)
	command := &cobra.Command{
		Use:   "prune --before TIME",
		Short: "Drop old evidence, and keep what is still open",
		Long: `Drop the evidence, history and findings from before a time. This cannot be undone.

What is still open stays, with the writes and deploys that explain it. Objects that still exist
keep their present values, owners and authors, and their later history stays as it is.
The file does not shrink much: later ingests reuse the space. With --cluster, other clusters are left alone.`,
		Example: `  fieldtrail prune --before 30d
  fieldtrail prune --before 2026-03-01 --cluster staging`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if before.IsZero() {
				return usagef("say what to drop with --before, such as --before 30d")
			}
			if before.After(a.now()) {
				return usagef("--before is in the future, which would drop all history; give a time that has passed, or delete the database")
			}
			return a.maintain(command.Context(), options, "Pruning", func(p *database.Pipeline, ctx context.Context) error {
				return p.Prune(ctx, before.Time)
			})
		},
	}
	a.timeVar(command, &before, "before", `drop what is older: RFC 3339, "2026-03-04 14:30", a date, or 2h, 7d ago`)
	return command
}
