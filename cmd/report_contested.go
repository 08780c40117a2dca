package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/alert"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/contested"
)

// defaultTop is how many fights fit on one page.
const defaultTop = 5

func (a *app) contestedReportCommand() *cobra.Command {
	var (
		o        reportOptions
		notified notification
		onlyNew  bool
		top      int
		team     string
	)
	command := &cobra.Command{
		Use:   "contested [OBJECT...]",
		Short: "Sum up a period's fights on one page, against the period before",
		Long: `Sum up a period on one page: what the log covers, the fights by harm, what is new, worse,
ongoing and resolved, hand edits, open conflicts, habitual forcing and orphans.

A period without audit data is reported as such, and exits 4.`,
		Example: `  fieldtrail report contested --since 7d
  fieldtrail report contested --since 7d --out weekly.html --fail-on high --only-new
  fieldtrail report contested --since 7d --rules rules.yaml --team payments
  FIELDTRAIL_NOTIFY_URL=$(cat slack-url) fieldtrail report contested --since 7d`,
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case top < 1:
				return usagef("--top is %d; want 1 or more", top)
			case onlyNew && (a.failOn == "" || o.period.since.IsZero()):
				return usagef("--only-new limits --fail-on to what the period before did not have; give --fail-on and --since too")
			}
			if err := notified.settle(a); err != nil {
				return err
			}
			to := alert.Audience{Destination: notified.Destination}
			if command.Flags().Changed("team") {
				var err error
				if to, err = a.teamNamed(team, o.rulesFile, notified.Destination, command.Flags().Changed("notify")); err != nil {
					return err
				}
			}
			ctx := command.Context()
			return a.askForReport(ctx, &o, args, func(source query.Source, filter query.Filter) error {
				filter, err := to.Narrow(ctx, source, filter)
				if err != nil {
					return err
				}
				report, err := contested.Build(ctx, source, filter, top)
				if err != nil {
					return err
				}
				// The report is posted even if it cannot be written, and the other way round.
				err = errors.Join(a.writeDocument(o.to, report.Write), to.Post(ctx, report))
				switch {
				case err != nil:
					return err
				case !report.HasLog() && a.failOn == "":
					return noAuditData(ctx, source, filter)
				}
				return a.gateReport(ctx, source, report.PeriodCoverage, report.Worst(onlyNew))
			})
		},
	}
	a.reportFlags(command, &o)
	notificationFlags(command, &notified)
	command.Flags().StringVar(&team, "team", "", "report on what the `team` of this name in the rules file owns, and post to its destination")
	command.Flags().StringVar(&notified.Explorer, "ui-url", "", "`URL` of the explorer, for links in the summary")
	command.Flags().BoolVar(&onlyNew, "only-new", false, "limit --fail-on to what the period before did not have")
	command.Flags().IntVar(&top, "top", defaultTop, "`number` of fights to show; the other lists show half as many")
	return command
}
