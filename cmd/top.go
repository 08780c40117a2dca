package cmd

import (
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

// topOnTerminal keeps the worst of a ranked list from scrolling far out of reach.
const topOnTerminal = 100

func topFlag(command *cobra.Command, top *int) {
	command.Flags().IntVar(top, "top", 0,
		fmt.Sprintf("`number` of entries to show; 0 is all (default: %d on a terminal, else all)", topOnTerminal))
}

// topCount is --top, or its default for where the output goes.
func (a *app) topCount(command *cobra.Command, top int, format outputFormat) int {
	if !command.Flags().Changed("top") && format == outputTable && a.out.Width > 0 {
		return topOnTerminal
	}
	return top
}

// printTop prints the first rows of a ranked list, or all if top is 0. It returns how many, and whether there are more.
func printTop[Row any](ctx context.Context, a *app, source query.Source, filter query.Filter, top int, format outputFormat,
	list func(context.Context, query.Source, query.Filter) iter.Seq2[Row, error], forPeople func(reports.Terminal, []Row),
) (shown int, more bool, err error) {
	if top < 0 {
		return 0, false, usagef("--top must not be negative; 0 shows all")
	}
	if top > 0 {
		filter.Top = top + 1
	}
	shown, err = printStream(a, format, func(yield func(Row, error) bool) {
		n := 0
		for row, err := range list(ctx, source, filter) {
			n++
			more = n == filter.Top && err == nil
			if more || !yield(row, err) {
				return
			}
		}
	}, forPeople)
	return shown, more, err
}

func (a *app) sayIfMore(more bool, shown int) {
	if more {
		a.sayf("These are only the top %d. Narrow the question, or see all with --top 0.", shown)
	}
}
