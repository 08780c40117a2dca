package cmd

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/postmortem"
)

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report",
		Short: "Write a postmortem page, or the contested-fields report for cron",
		Example: `  fieldtrail report postmortem -n shop --since 6h --out postmortem.html
  fieldtrail report contested --since 7d`,
		Args: cobra.ArbitraryArgs,
		// A misspelt name in a cron job must fail, not print help and pass.
		RunE: func(*cobra.Command, []string) error {
			return usagef("name a report: postmortem or contested")
		},
	}
	command.AddCommand(a.postmortemCommand(), a.contestedReportCommand())
	return command
}

// destination holds -o, --out and --show-values.
type destination struct {
	format reports.Format
	file   string
	// showsValues is set if the document may hold credentials, and so is for its owner alone.
	showsValues bool
}

func destinationFlags(command *cobra.Command, d *destination) {
	choiceVar(command, &d.format, "output", "o", "output `format`, if not that of --out's extension",
		reports.FormatText, reports.FormatMarkdown, reports.FormatJSON, reports.FormatHTML)
	command.Flags().StringVar(&d.file, "out", "", "write to this `file` instead of stdout")
	showValuesFlag(command, &d.showsValues)
}

var formatByExtension = map[string]reports.Format{
	".txt": reports.FormatText, ".md": reports.FormatMarkdown, ".markdown": reports.FormatMarkdown,
	".json": reports.FormatJSON, ".html": reports.FormatHTML, ".htm": reports.FormatHTML,
}

// settle works out the format, before any work is done.
func (d *destination) settle(a *app) error {
	if d.file == "-" {
		d.file = ""
	}
	d.format = cmp.Or(d.format, formatByExtension[strings.ToLower(filepath.Ext(d.file))])
	if d.format == "" && d.file != "" {
		return usagef("cannot tell the format of %s; end its name in .html, .md, .json or .txt, or give -o", d.file)
	}
	return a.checkOut(d.file)
}

func (a *app) writeDocument(to destination, write func(reports.Terminal, reports.Format) error) error {
	if to.file == "" {
		return write(a.out, cmp.Or(to.format, reports.FormatText))
	}
	mode := fs.FileMode(0o666)
	if to.showsValues {
		mode = 0o600
	}
	return atomicfile.Write(to.file, mode, func(w io.Writer) error {
		return write(reports.Terminal{Writer: w}, to.format)
	})
}

// reportOptions are what both reports take.
type reportOptions struct {
	selection
	to destination
}

func (a *app) reportFlags(command *cobra.Command, o *reportOptions) {
	a.selectionFlags(command, &o.selection)
	a.rulesFlag(command, &o.rulesFile)
	destinationFlags(command, &o.to)
	stateFlag(command, &o.selection)
	a.failOnFlag(command)
	a.objectsFlags(command, &o.selection)
}

func (a *app) askForReport(ctx context.Context, o *reportOptions, args []string, question func(query.Source, query.Filter) error) error {
	if err := o.to.settle(a); err != nil {
		return err
	}
	return a.askAcross(ctx, &o.selection, args, func(source query.Source, filter query.Filter) error {
		filter.ShowValues = o.to.showsValues
		return question(source, a.untilNow(filter))
	})
}

func (a *app) gateReport(ctx context.Context, source query.Source, coverage query.PeriodCoverage, worst model.Severity) (err error) {
	var tally query.Tally
	if a.failOn != "" && len(coverage.Asked.States) > 0 {
		if tally, err = query.TallyFindings(ctx, source, coverage.Asked); err != nil {
			return err
		}
	}
	tally.Worst = worst
	return a.gateFindings(ctx, source, coverage, tally)
}

func (a *app) postmortemCommand() *cobra.Command {
	var (
		o       reportOptions
		routine bool
	)
	command := &cobra.Command{
		Use:   "postmortem [OBJECT...]",
		Short: "Tell what broke, which write caused it and whose change was lost",
		Long: `Tell what broke and for how long, which write and deploy caused it, whose change was lost and who
recovered it, with a short timeline, advice, and what the evidence cannot show. As HTML it is one file
that opens offline and draws availability beside who held each field.`,
		Example: `  fieldtrail report postmortem -n shop --since "2026-03-04 14:00" --until "2026-03-04 16:00" --out postmortem.html
  fieldtrail report postmortem deploy/web -n shop -o markdown`,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.askForReport(ctx, &o, args, func(source query.Source, filter query.Filter) error {
				report, err := postmortem.Build(ctx, source, filter)
				if err != nil {
					return err
				}
				if routine {
					report = report.WithRoutine()
				}
				if err := a.writeDocument(o.to, report.Write); err != nil {
					return err
				}
				worst, found := report.Worst()
				if !report.HasLog() && !found {
					return noAuditData(ctx, source, filter)
				}
				return a.gateReport(ctx, source, report.PeriodCoverage, worst)
			})
		},
	}
	a.reportFlags(command, &o)
	command.Flags().BoolVar(&routine, "routine", false, "list each write of a deploy, pod churn and version labels in the timeline")
	return command
}
