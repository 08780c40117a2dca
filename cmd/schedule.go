package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/server"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/contested"
)

// scheduledReport is what serve sends by itself: the contested-fields report, and alerts.
type scheduledReport struct {
	schedule  cronFlag
	period    ageFlag
	to        destination
	notified  notification
	rulesFile string
	alert     bool
}

func (a *app) scheduledReportFlags(command *cobra.Command, r *scheduledReport) {
	r.period.text = "7d"
	command.Flags().Var(&r.schedule, "schedule", `when to write the contested-fields report, in UTC, such as "0 8 * * MON"`)
	command.Flags().Var(&r.period, "period", "how far back each report looks")
	command.Flags().BoolVar(&r.alert, "alert", false, "post at once when a person's change is undone or a finding does harm")
	destinationFlags(command, &r.to)
	notificationFlags(command, &r.notified)
	a.rulesFlag(command, &r.rulesFile)
}

// settle finds now the mistakes that would otherwise show in a week.
func (r *scheduledReport) settle(a *app) error {
	if _, err := a.loadRules(r.rulesFile); err != nil || r.schedule.Schedule == nil && !r.alert {
		return err
	}
	if err := errors.Join(r.to.settle(a), r.notified.settle(a)); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(r.to.file)); err != nil {
		return fmt.Errorf("cannot write reports to %s: %w", r.to.file, err)
	}
	teams, err := a.teamAudiences(r.rulesFile, r.notified)
	if err == nil && r.alert && len(teams)+len(r.notified.webhooks) == 0 {
		return usagef("--alert has nowhere to post; give --notify, or a team with a destination in --rules")
	}
	return err
}

// alertTask reads the rules afresh each time, as run does.
func (r *scheduledReport) alertTask(a *app, running *server.Server) (server.Task, error) {
	sent, err := openAlerts(a.db, a.now().UTC())
	return running.OnChange("alert", func(ctx context.Context) error {
		rules, err := a.currentRules(r.rulesFile)
		if err != nil {
			return err
		}
		audiences, err := a.teamAudiences(r.rulesFile, r.notified)
		if len(r.notified.webhooks) > 0 {
			audiences = append(audiences, audience{notification: r.notified})
		}
		return errors.Join(err, sent.send(ctx, audiences, a.now().UTC(), func(to audience, since time.Time) (urgent []query.FoldedFinding, _ error) {
			err := running.Ask(ctx, func(ctx context.Context, source query.Source) error {
				filter, err := to.narrow(ctx, source, query.Filter{Cluster: a.cluster, Since: since, Rules: rules})
				if err == nil {
					urgent, err = query.UrgentFindings(ctx, source, filter)
				}
				return err
			})
			return urgent, err
		}))
	}), err
}

// postToTeams sends each team its own report.
func (r *scheduledReport) postToTeams(ctx context.Context, a *app, source query.Source, filter query.Filter) error {
	teams, failures := a.teamAudiences(r.rulesFile, r.notified)
	for _, to := range teams {
		own, err := to.narrow(ctx, source, filter)
		var report *contested.Report
		if err == nil {
			report, err = contested.Build(ctx, source, own, defaultTop)
		}
		if err == nil && clock.Pause(ctx, postPause) {
			err = to.post(ctx, report)
		}
		failures = errors.Join(failures, to.blame(err))
	}
	return failures
}

// run reads the rules afresh, so that a change to them needs no restart.
func (r *scheduledReport) run(ctx context.Context, a *app, source query.Source) (err error) {
	now := a.now().UTC()
	filter := query.Filter{Cluster: a.cluster, Since: r.period.before(now), Until: now}
	if filter.Rules, err = a.loadRules(r.rulesFile); err != nil {
		return err
	}
	report, err := a.publishContested(ctx, source, filter, defaultTop, r.to, r.notified)
	if err = errors.Join(err, r.postToTeams(ctx, a, source, filter)); err == nil && !report.HasLog() {
		return errors.New("the report went out, but there was no audit data for its period")
	}
	if err == nil {
		err = a.sayUnmatchedRules(ctx, source, filter.Rules)
	}
	return err
}

// ageFlag is a length of time that is counted back from a present that moves on.
type ageFlag struct{ text string }

func (f *ageFlag) Type() string   { return "age" }
func (f *ageFlag) String() string { return f.text }
func (f *ageFlag) given() bool    { return f.text != "" }

func (f *ageFlag) Set(text string) error {
	f.text = text
	// The floor also catches 3m for three months.
	if now := time.Now(); !agePattern.MatchString(text) || f.before(now).IsZero() || now.Sub(f.before(now)) < time.Hour {
		return errors.New("want an age of at least an hour, such as 12h, 7d or 13w")
	}
	return nil
}

func (f *ageFlag) before(now time.Time) time.Time {
	moment := timeFlag{now: func() time.Time { return now }}
	_ = moment.Set(f.text) // It stays zero for a text that Set refuses.
	return moment.Time
}

// cronFlag is a schedule in cron's syntax.
type cronFlag struct {
	cron.Schedule
	text string
}

func (f *cronFlag) Type() string   { return "cron" }
func (f *cronFlag) String() string { return f.text }

func (f *cronFlag) Set(text string) (err error) {
	// The parser panics on a time zone with nothing after it.
	if strings.Contains(text, "TZ=") && !strings.Contains(text, " ") {
		return errors.New(`want a schedule after the time zone, such as "CRON_TZ=Europe/Paris 0 8 * * MON"`)
	}
	if f.Schedule, err = cron.ParseStandard(text); err != nil {
		return fmt.Errorf(`%w; want five fields such as "0 8 * * MON", or @daily, or "@every 6h"`, err)
	}
	if f.text = text; f.Next(time.Now()).IsZero() {
		return errors.New("that day never comes")
	}
	return nil
}
