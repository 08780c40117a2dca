package cmd

import (
	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

func (a *app) diffCommand() *cobra.Command {
	var (
		o     changesOptions
		patch bool
	)
	command := &cobra.Command{
		Use:   "diff [OBJECT...]",
		Short: "Show the net change between two moments, or of one deploy",
		Long: `Show how each object differs between two moments, or what one deploy or write changed, with the author
and the deploy of each change. What was changed and put back is left out.

--patch prints the kubectl commands that put those fields back, and runs nothing. Each tests the values
that it replaces, so the server refuses it if they have changed since the evidence ends. A deleted object
is made anew from a manifest of what it was, without what the server had filled in.`,
		Example: `  fieldtrail diff -n shop --since 15:30 --until 15:50
  fieldtrail diff --deploy checkout:3
  fieldtrail diff checkout --around 15:47 --patch`,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.askAcross(ctx, &o.selection, args, func(source query.Source, filter query.Filter) (err error) {
				var rows int
				switch {
				case filter.Since.IsZero() && filter.AuditID+filter.Deploy == "":
					return usagef("say what to compare with: --since, --around, --deploy or an audit id")
				case patch:
					rows, err = printStream(a, o.format, query.Restore(ctx, source, filter), reports.Terminal.Restorations)
				default:
					rows, err = printStream(a, o.format, query.Diff(ctx, source, filter, o.routine), reports.Terminal.Diff)
				}
				if err != nil {
					return err
				}
				return a.finish(ctx, source, filter, rows, "net "+changesNoun(o.routine))
			})
		},
	}
	a.objectsFlags(command, &o.selection)
	deployFlag(command, &o.selection)
	command.Flags().BoolVar(&patch, "patch", false, "print the commands that undo the change")
	a.changesFlags(command, &o)
	command.MarkFlagsMutuallyExclusive("patch", "routine")
	return command
}

func deployFlag(command *cobra.Command, s *selection) {
	command.Flags().Var(single{&s.words.Deploy}, "deploy",
		"only this `deploy`: a release's last, RELEASE:REVISION, or the id of a deploy or of one of its writes")
}
