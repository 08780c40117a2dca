package cmd

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/ingest/cloud"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/server"
)

// commitInterval is about how much of a fetch a kill can cost.
const commitInterval = 5 * time.Second

// isSource tells the address of a log service from a path.
var isSource = regexp.MustCompile(`^[a-z][a-z0-9+]*://`).MatchString

// fetchOptions are ingest's, for a log service.
type fetchOptions struct {
	source       *cloud.Source // nil if files are read
	since, until timeFlag
	again        bool
}

func (a *app) fetchFlags(command *cobra.Command, o *fetchOptions) {
	a.timeVar(command, &o.since, "since", "fetch from this `time` (default: where the last fetch ended, or else 24h ago)")
	a.timeVar(command, &o.until, "until", "fetch up to this `time` (default: now)")
	command.Flags().BoolVar(&o.again, "refetch", false, "fetch the period even if it has been fetched before")
}

// settle finds the source among the arguments, and refuses flags that would be ignored.
func (o *fetchOptions) settle(command *cobra.Command, arguments []string, now time.Time) (err error) {
	refuse := func(reason string, names ...string) error {
		if i := slices.IndexFunc(names, command.Flags().Changed); i >= 0 {
			return usagef("--%s %s", names[i], reason)
		}
		return nil
	}
	switch {
	case !slices.ContainsFunc(arguments, isSource):
		return refuse("is for a log service, such as eks://CLUSTER; files are read whole", "since", "until", "refetch")
	case len(arguments) > 1:
		return usagef("name a log service by itself, in quotes if it has a query; ingest anything else with a second command")
	case o.since.After(now):
		return usagef("--since is in the future")
	case !o.until.IsZero() && o.since.After(o.until.End()):
		return usagef("--since is after --until")
	case o.again && o.since.IsZero():
		return usagef("--refetch needs --since")
	}
	if o.source, err = cloud.Parse(arguments[0]); err != nil {
		return usagef("%w", err)
	}
	return refuse("is for files, not for a log service", "at", "format")
}

// fetch commits the first page at once and then every few seconds, since a slow service takes long to fill the pipeline's buffer.
func (o *fetchOptions) fetch(
	ctx context.Context, p *database.Pipeline, how ingest.Options, bar *progress, note func(string), add func(model.Batch) error,
) error {
	options := cloud.Options{
		Since: o.since.Time, Until: o.until.End(), Refetch: o.again, Read: how, Cursor: p.Cursor, Note: note,
		Progress: func(done, total time.Duration) {
			bar.show("Fetching minutes of the log", int64(done.Minutes()), int64(total.Minutes()))
		},
	}
	var committed time.Time
	return o.source.Fetch(ctx, options, func(batch model.Batch) error {
		if err := add(batch); err != nil || len(batch.Cursors) == 0 || time.Since(committed) < commitInterval {
			return err
		}
		committed = time.Now()
		return p.Flush(ctx)
	})
}

// pollOptions are serve's, for a log service.
type pollOptions struct {
	source   sourceFlag
	interval time.Duration
}

func pollFlags(command *cobra.Command, o *pollOptions) {
	command.Flags().Var(&o.source, "poll", "keep fetching from this log service, such as eks://CLUSTER")
	command.Flags().DurationVar(&o.interval, "poll-interval", 5*time.Minute, "pause between two fetches")
}

func (o *pollOptions) validate(command *cobra.Command) error {
	if o.source.Source == nil {
		return onlyWith(command, "poll", "poll-interval")
	}
	if o.interval < time.Second {
		return errors.New("--poll-interval must be at least 1s")
	}
	return nil
}

func (o *pollOptions) task(running *server.Server, p *database.Pipeline, how ingest.Options, log *slog.Logger) server.Task {
	options := cloud.Options{Frequent: true, Read: how, Cursor: p.Cursor, Note: func(sentence string) { log.Info(sentence) }}
	return running.Scheduled("fetch", server.NowAndEvery(o.interval), func(ctx context.Context) error {
		return o.source.Fetch(ctx, options, func(batch model.Batch) error { return running.Keep(ctx, batch) })
	})
}

// sourceFlag is the address of a log service.
type sourceFlag struct{ *cloud.Source }

func (f *sourceFlag) Type() string { return "source" }

func (f *sourceFlag) String() string {
	if f.Source == nil {
		return ""
	}
	return f.Source.String()
}

func (f *sourceFlag) Set(text string) (err error) {
	switch {
	case f.Source != nil:
		return errors.New("one serve takes one cluster's log; give it once")
	case !isSource(text):
		return errors.New("want a log service, such as eks://CLUSTER; for a file use --follow")
	}
	f.Source, err = cloud.Parse(text)
	return err
}
