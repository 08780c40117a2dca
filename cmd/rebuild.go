package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

func (a *app) rebuildCommand() *cobra.Command {
	var (
		options             writerOptions
		onlyPending, newKey bool
	)
	command := &cobra.Command{
		Use:   "rebuild",
		Short: "Derive histories and findings again from the stored evidence",
		Long: `Derive every history and finding again from the evidence in the database. The logs are
not needed. Use it after an upgrade, to give an old database the newer analysis and redaction.`,
		Example: `  fieldtrail rebuild
  fieldtrail rebuild --pending`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			work := (*database.Pipeline).Rebuild
			if onlyPending {
				work = (*database.Pipeline).Analyze
			}
			return a.maintain(command.Context(), options, "Analyzing", func(p *database.Pipeline, ctx context.Context) error {
				if newKey {
					if err := p.GiveUpKey(ctx); err != nil {
						return err
					}
				}
				return work(p, ctx)
			})
		},
	}
	command.Flags().BoolVar(&onlyPending, "pending", false, "only finish what an interrupted command left")
	command.Flags().BoolVar(&newKey, "new-key", false,
		"if the key is lost, drop the values that were hashed under it, so that a new one can be used")
	return command
}

// maintain runs work on an existing database, and says what it holds afterwards.
func (a *app) maintain(
	ctx context.Context, options writerOptions, label string, work func(*database.Pipeline, context.Context) error,
) error {
	bar := a.newProgress()
	defer bar.clear()
	options.Progress = bar.objects(label)
	return a.write(ctx, options, func(s *store.Store, p *database.Pipeline) error {
		before, err := s.Totals(ctx)
		if err != nil {
			return err
		}
		if err := work(p, ctx); err != nil {
			return err
		}
		totals, err := s.Totals(ctx)
		if err == nil {
			bar.clear()
			if dropped := before.Writes - totals.Writes; dropped > 0 {
				a.notef("Dropped %s.", spell.Count(dropped, "write"))
			}
			a.printTotals(totals)
		}
		return err
	})
}
