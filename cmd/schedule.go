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
	"golang.org/x/time/rate"

	"github.com/fieldtrail/fieldtrail/alert"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/contested"
	"github.com/fieldtrail/fieldtrail/server"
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
	if _, err := a.loadRules(r.rulesFile); err != nil {
		return err
	}
	if r.schedule.Schedule == nil && !r.alert {
		return nil
	}
	if err := errors.Join(r.to.settle(a), r.notified.settle(a)); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(r.to.file)); err != nil {
		return fmt.Errorf("cannot write reports to %s: %w", r.to.file, err)
	}
	teams, err := a.teamAudiences(r.rulesFile, r.notified.Destination)
	if err == nil && r.alert && len(teams)+len(r.notified.Webhooks) == 0 {
		return usagef("--alert has nowhere to post; give --notify, or a team with a destination in --rules")
	}
	return err
}

// alertTask reads the rules and teams afresh for each round, so that a change to them needs no restart.
func (r *scheduledReport) alertTask(a *app, running *server.Server) (server.Task, error) {
	const job = "alert"
	alerter, err := alert.NewAlerter(a.db, a.now().UTC(), func(err error) { running.JobFailed(job, err) })
	if err != nil {
		return nil, err
	}
	// One team's faulty destination must not fail the round, which would make the other teams wait.
	sayFault := rate.Sometimes{Interval: time.Minute}
	rounds := running.OnChange(job, func(ctx context.Context) error {
		rules, err := a.currentRules(r.rulesFile)
		if err != nil {
			return err
		}
		audiences, err := a.teamAudiences(r.rulesFile, r.notified.Destination)
		if err != nil {
			sayFault.Do(func() { running.JobFailed(job, err) })
		}
		audiences = append(audiences, alert.Audience{Destination: r.notified.Destination})
		return alerter.Round(ctx, running.Ask, query.Filter{Cluster: a.cluster, Rules: rules}, audiences, a.now().UTC())
	})
	return func(ctx context.Context) error {
		defer alerter.Wait()
		return rounds(ctx)
	}, nil
}

// run writes the report, and posts it and each team's own. It reads the rules afresh.
func (r *scheduledReport) run(ctx context.Context, a *app, ask alert.Ask) error {
	rules, err := a.loadRules(r.rulesFile)
	if err != nil {
		return err
	}
	now := a.now().UTC()
	filter := query.Filter{Cluster: a.cluster, Since: r.period.before(now), Until: now, Rules: rules, ShowValues: r.to.showsValues}
	var report *contested.Report
	err = ask(ctx, func(ctx context.Context, source query.Source) (err error) {
		if report, err = contested.Build(ctx, source, filter, defaultTop); err != nil {
			return err
		}
		return a.sayUnmatchedRules(ctx, source, rules)
	})
	if err != nil {
		return err
	}
	unwritten := a.writeDocument(r.to, report.Write)
	teams, faults := a.teamAudiences(r.rulesFile, r.notified.Destination)
	undelivered := alert.SendReports(ctx, ask, filter, defaultTop, report, r.notified.Destination, teams)
	if err := errors.Join(unwritten, faults, undelivered); err != nil {
		return err
	}
	if !report.HasLog() {
		return errors.New("the report went out, but there was no audit data for its period")
	}
	return nil
}

// ageFlag is a length of time that is counted back from a present that moves on.
type ageFlag struct{ text string }

func (f *ageFlag) Type() string   { return "age" }
func (f *ageFlag) String() string { return f.text }
func (f *ageFlag) given() bool    { return f.text != "" }

func (f *ageFlag) Set(text string) error {
	f.text = text
	// The floor also catches 3m for three months.
	now := time.Now()
	if !(&lookup.Moment{Text: text}).IsAge() || f.before(now).IsZero() || now.Sub(f.before(now)) < time.Hour {
		return errors.New("want an age of at least an hour, such as 12h, 7d or 13w")
	}
	return nil
}

func (f *ageFlag) before(now time.Time) time.Time {
	moment := lookup.Moment{Now: func() time.Time { return now }}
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
	f.text = text
	if f.Next(time.Now()).IsZero() {
		return errors.New("that day never comes")
	}
	return nil
}
