package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/server"
)

const (
	defaultQueryTimeout = 30 * time.Second
	maxResultSize       = 16 << 20
	pruneInterval       = time.Hour
)

type logFormat string

const (
	logText logFormat = "text"
	logJSON logFormat = "json"
)

type serveOptions struct {
	writerOptions
	endpoint     server.EndpointOptions
	ui           server.SiteOptions
	maxBody      resource.QuantityValue
	queryTimeout time.Duration
	logFormat    logFormat

	follow []string
	poll   pollOptions
	watch  []string
	live   liveOptions
	retain ageFlag
	report scheduledReport
}

func (a *app) serveCommand() *cobra.Command {
	o := serveOptions{writerOptions: writerOptions{create: true, serves: true}, logFormat: logText, ui: server.SiteOptions{FlagPrefix: "ui-"}}
	o.maxBody.Quantity = resource.MustParse("128Mi")
	command := &cobra.Command{
		Use:   "serve",
		Short: "Receive the audit webhook, and answer questions while it runs",
		Long: `Be the API server's audit webhook backend, follow its log, or poll a log service. A batch is
acknowledged only once it is durable. The kubeconfig and flags for the API server go to stdout.

Other commands keep working while it runs: with the same --db on this machine, and with
--server and FIELDTRAIL_TOKEN from others. Any address but loopback needs TLS and a credential.`,
		Example: `  fieldtrail serve > fieldtrail.kubeconfig
  fieldtrail serve --follow /var/log/kubernetes/audit.log --watch cm,certificates --retain 90d
  fieldtrail serve --poll eks://prod --watch cm
  fieldtrail serve --listen :9880 --tls-cert tls.crt --tls-key tls.key --send-token-file send --read-token-file read
  fieldtrail serve --schedule '0 8 * * MON' --out contested.html
  fieldtrail serve --alert --rules rules.yaml --ui-listen 127.0.0.1:9881`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(o.endpoint.Validate(), o.poll.validate(command),
				onlyWith(command, "watch", "namespace", "all-namespaces", "selector"),
				onlyWith(command, "watch", kubeconfigFlagNames...),
				onlyWith(command, "schedule", "period", "out", "output", "show-values"), onlyWith(command, "ui-listen", "ui-trust-proxy"))
			if o.ui = o.ui.Beside(o.endpoint); o.ui.Address != "" {
				err = errors.Join(err, o.ui.Validate())
			}
			if !o.report.alert {
				err = errors.Join(err, onlyWith(command, "schedule", "notify", "notify-format"))
			}
			if o.maxBody.Value() <= 0 || o.queryTimeout <= 0 {
				err = errors.Join(err, errors.New("--max-body and --query-timeout must be above zero"))
			}
			if err != nil {
				return usagef("%w", err)
			}
			if err := o.report.settle(a); err != nil {
				return err
			}
			return a.serve(command.Context(), &o)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.endpoint.Address, "listen", "127.0.0.1:9880", "`address` to listen on")
	flags.StringVar(&o.endpoint.TLSCert, "tls-cert", "", "`file` of the server's certificate")
	flags.StringVar(&o.endpoint.TLSKey, "tls-key", "", "`file` of its key")
	flags.StringVar(&o.endpoint.SendToken, "send-token-file", "", "`file` of the bearer token that may send events")
	flags.StringVar(&o.endpoint.SendClientCA, "send-client-ca", "", "`file` of the authority whose client certificates may send events")
	flags.StringVar(&o.endpoint.ReadToken, "read-token-file", "", "`file` of the bearer token that may ask questions")
	flags.StringVar(&o.endpoint.ReadClientCA, "read-client-ca", "", "`file` of the authority whose client certificates may ask questions")
	flags.StringVar(&o.ui.Address, "ui-listen", "", "host the explorer on this `address`, such as 127.0.0.1:9881")
	proxyFlags(command, &o.ui)
	flags.StringArrayVar(&o.follow, "follow", nil, "tail this audit log `file` through rotation; may be repeated")
	pollFlags(command, &o.poll)
	flags.StringSliceVar(&o.watch, "watch", nil, "record every revision of these `resources`, such as cm,certificates")
	liveSelectionFlags(command, &o.live, "watch only this `namespace` (default: all)")
	a.scheduledReportFlags(command, &o.report)
	flags.Var(&o.retain, "retain", "every hour, prune what is older than this, such as 90d")
	flags.Var(&o.maxBody, "max-body", "largest batch of events to accept")
	flags.DurationVar(&o.queryTimeout, "query-timeout", defaultQueryTimeout, "longest that one question may run")
	trackEphemeralFlag(command, &o.TrackEphemeral)
	choiceVar(command, &o.logFormat, "log-format", "", "`format` of the log on stderr", logText, logJSON)
	return command
}

// onlyWith refuses flags that would be ignored without another.
func onlyWith(command *cobra.Command, needed string, dependents ...string) error {
	for _, name := range dependents {
		if command.Flags().Changed(name) && !command.Flags().Changed(needed) {
			return fmt.Errorf("--%s has no effect without --%s", name, needed)
		}
	}
	return nil
}

func (a *app) logger(format logFormat) *slog.Logger {
	if format == logJSON {
		return slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}

// serverConfig is that of a server without an endpoint.
func serverConfig(s *store.Store, p *database.Pipeline, how ingest.Options, log *slog.Logger) server.Config {
	return server.Config{
		Database: s.Path(), Pipeline: p, Freeze: p.Freeze, Source: database.NewSource(s).Bounded(maxResultSize),
		ReadOptions: how, QueryTimeout: defaultQueryTimeout, UnderMemoryPressure: s.UnderMemoryPressure, Log: log,
	}
}

// serve checks all that it can before it opens the database, so that a mistake leaves nothing behind.
func (a *app) serve(ctx context.Context, o *serveOptions) error {
	log := a.logger(o.logFormat)
	o.Note = func(sentence string) { log.Warn(sentence) }
	endpoint, err := server.Listen(o.endpoint)
	if err != nil {
		return err
	}
	defer endpoint.Close()
	var (
		site  *server.Site
		pages server.Pages
	)
	if o.ui.Address != "" {
		if site, pages, err = a.listenForBrowsers(o.ui, o.report.rulesFile); err != nil {
			return err
		}
		defer site.Close()
		o.ui.URL = site.URL()
	}
	o.report.notified.Explorer = o.ui.URL
	var live liveCluster
	if len(o.watch) > 0 {
		o.live.Arguments, o.live.AllNamespaces = []string{strings.Join(o.watch, ",")}, o.live.Namespace == ""
		if live, err = o.live.connect(ctx, o.Note); err != nil {
			return err
		}
	}

	return a.write(ctx, o.writerOptions, func(s *store.Store, p *database.Pipeline) error {
		how, err := p.ReadOptions(ctx)
		if err != nil {
			return err
		}
		config := serverConfig(s, p, how, log)
		config.Endpoint, config.MaxBody, config.QueryTimeout = endpoint, o.maxBody.Value(), o.queryTimeout
		config.Rules = func() ([]query.Rule, error) { return a.currentRules(o.report.rulesFile) }
		running := server.New(config)

		tasks := []server.Task{func(context.Context) error {
			log.Info("serving", "url", endpoint.URL(), "db", a.db)
			if len(o.follow) == 0 && o.poll.source.Source == nil {
				fmt.Fprint(a.stdout, endpoint.Instructions())
			}
			return nil
		}}
		if site != nil {
			log.Info("hosting the explorer", "explorer", site.Invitation())
			tasks = append(tasks, running.Host(site, pages))
		}
		for _, path := range o.follow {
			tasks = append(tasks, running.Follow(path))
		}
		if o.poll.source.Source != nil {
			tasks = append(tasks, o.poll.task(running, p, how, log))
		}
		if len(o.watch) > 0 {
			tasks = append(tasks, live.watchTask(running, how, func() { log.Info("watching", "resources", o.live.Arguments[0]) }))
		}
		if o.retain.given() {
			tasks = append(tasks, running.Scheduled("prune", server.NowAndEvery(pruneInterval), func(ctx context.Context) error {
				return p.Prune(ctx, o.retain.before(a.now()))
			}))
		}
		if schedule := o.report.schedule.Schedule; schedule != nil {
			tasks = append(tasks, running.Scheduled("report", schedule, func(ctx context.Context) error {
				return o.report.run(ctx, a, running.Ask)
			}))
		}
		if o.report.alert {
			task, err := o.report.alertTask(a, running)
			if err != nil {
				return err
			}
			tasks = append(tasks, task)
		}
		if err := running.Run(ctx, tasks...); err != nil {
			return err
		}
		log.Info("stopped")
		return nil
	})
}
