package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/ingest/cluster"
	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/snapshotfile"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/server"
)

// liveOptions say which cluster to read, and what of it.
type liveOptions struct {
	cluster.Selection
	kubeconfig cluster.Kubeconfig
}

var kubeconfigFlagNames = []string{"kubeconfig", "context", "user", "as", "as-group"}

// kubeconfigFlags adds kubectl's flags for choosing a cluster and a user. Its
// --cluster and --server are left out, because they mean something else here.
func kubeconfigFlags(command *cobra.Command, o *liveOptions) {
	k, flags := &o.kubeconfig, command.Flags()
	flags.StringVar(&k.Path, "kubeconfig", "", "kubeconfig `file`; KUBECONFIG sets the default")
	flags.StringVar(&k.Context, "context", "", "`name` of the kubeconfig context")
	flags.StringVar(&k.User, "user", "", "`name` of the kubeconfig user")
	flags.StringVar(&k.As, "as", "", "`username` to impersonate")
	flags.StringArrayVar(&k.AsGroups, "as-group", nil, "`group` to impersonate; may be repeated")
}

func liveSelectionFlags(command *cobra.Command, o *liveOptions, namespaceUsage string) {
	flags := command.Flags()
	flags.StringVarP(&o.Namespace, "namespace", "n", "", namespaceUsage)
	flags.BoolVarP(&o.AllNamespaces, "all-namespaces", "A", false, "every namespace")
	flags.StringVarP(&o.LabelSelector, "selector", "l", "", "only objects with these `labels`, such as team=shop")
	command.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	kubeconfigFlags(command, o)
}

// liveCluster is a cluster, and what to read of it.
type liveCluster struct {
	*cluster.Client
	plan cluster.Plan
}

func (o liveOptions) connect(ctx context.Context, warn func(string)) (live liveCluster, err error) {
	if err := o.Validate(); err != nil {
		return live, usagef("%w", err)
	}
	if live.Client, err = cluster.Connect(ctx, o.kubeconfig, warn); err != nil {
		return live, err
	}
	live.plan, err = live.Plan(o.Selection)
	return live, err
}

// observed redacts what a cluster shows before anything keeps it.
func observed(how ingest.Options, keep func(model.Batch) error) cluster.Emit {
	return func(revisions []cluster.Revision) error {
		batch, err := cluster.Observe(revisions, how)
		if err != nil {
			return err
		}
		return keep(batch)
	}
}

// watchTask stores every revision through a running server.
func (l liveCluster) watchTask(s *server.Server, how ingest.Options, listed func()) server.Task {
	return func(ctx context.Context) error {
		return l.Watch(ctx, l.plan, observed(how, func(batch model.Batch) error { return s.Keep(ctx, batch) }), listed)
	}
}

type snapshotOptions struct {
	liveOptions
	writerOptions
	watch bool
	out   string
}

func (a *app) snapshotCommand() *cobra.Command {
	o := snapshotOptions{writerOptions: writerOptions{create: true}}
	command := &cobra.Command{
		Use:   "snapshot [TYPE[,TYPE...] [NAME...] | TYPE/NAME...]",
		Short: "Read objects from a live cluster, once or as they change",
		Long: `Read objects from a live cluster, with their managedFields and the schemas of their CRDs.
Joined to an audit log without bodies, snapshots give the values that the log lacks.

Without arguments it reads every resource but Secrets, Events and Leases. It never writes
to the cluster, and a resource that you may not read is skipped with a warning.`,
		Example: `  fieldtrail snapshot -A
  fieldtrail snapshot deploy,cm -n shop -l team=payments
  fieldtrail snapshot cm,certificates -A --watch
  fieldtrail snapshot --context prod -A --out prod.jsonl`,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			o.Arguments = args
			if err := checkAppendable(o.out); err != nil {
				return err
			}
			live, err := o.connect(ctx, a.warn)
			if err != nil {
				return err
			}
			if o.Namespace == "" && live.plan.Namespace != "" {
				a.notef("Reading the namespace %s; -n names another, and -A takes all.", live.plan.Namespace)
			}
			if o.out != "" {
				return a.snapshotToFile(ctx, live, o)
			}
			return a.snapshotToDatabase(ctx, live, o)
		},
	}
	liveSelectionFlags(command, &o.liveOptions, "only this `namespace` (default: that of the kubeconfig context)")
	command.Flags().BoolVarP(&o.watch, "watch", "w", false, "go on to record every revision, until interrupted")
	command.Flags().StringVar(&o.out, "out", "", "add to a `file` for fieldtrail ingest instead of the database; - is stdout")
	return command
}

func (a *app) warn(sentence string) { a.notef("%s", sentence) }

func (a *app) sayWatching() { a.notef("Watching for changes; press Ctrl-C to stop.") }

func (a *app) snapshotToDatabase(ctx context.Context, live liveCluster, o snapshotOptions) error {
	o.serves = o.watch
	return a.write(ctx, o.writerOptions, func(s *store.Store, p *database.Pipeline) error {
		how, err := p.ReadOptions(ctx)
		if err != nil {
			return err
		}
		if o.watch {
			// A server without an endpoint, so that the database can be asked while it is locked.
			holder := server.New(serverConfig(s, p, how, a.logger(logText)))
			err = holder.Run(ctx, live.watchTask(holder, how, a.sayWatching))
		} else {
			err = live.snapshot(ctx, p, how)
		}
		if err != nil {
			return err
		}
		totals, err := s.Totals(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		a.out.Paragraph("", prose.StylePlain, "Took "+spell.Count(p.Summary().Snapshots, "snapshot")+".")
		a.printTotals(totals)
		return nil
	})
}

// snapshot keeps and analyzes whatever was read, even before a failure.
func (l liveCluster) snapshot(ctx context.Context, p *database.Pipeline, how ingest.Options) error {
	readErr := l.Snapshot(ctx, l.plan, observed(how, func(batch model.Batch) error { return p.Add(ctx, batch) }))
	if err := p.Flush(ctx); err != nil {
		return err
	}
	return errors.Join(readErr, p.Analyze(ctx))
}

func (a *app) snapshotToFile(ctx context.Context, live liveCluster, o snapshotOptions) (err error) {
	how := ingest.Options{Cluster: a.cluster, SecretKey: []byte(a.getenv(store.KeyVariable))}
	if live.plan.HasSecrets() && len(how.SecretKey) == 0 {
		return usagef("a file holds Secrets' values only as keyed hashes; it needs the key of the database that will ingest it\n"+
			"Set %[1]s=$(cat %[2]s); with no database yet, set %[1]s to a long random string, here and for ingest",
			store.KeyVariable, spell.ShellLine(a.db+".key"))
	}
	taken := 0
	warnOfKey := sync.OnceFunc(func() {
		a.notef("Some objects hold credentials, and ingest will skip them unless %s is the database's key.", store.KeyVariable)
	})
	record := func(w io.Writer) error {
		emit := observed(how, func(batch model.Batch) error {
			for i := range batch.Observations {
				if batch.Observations[i].Kind == model.Snapshot {
					taken++
				}
				if len(how.SecretKey) == 0 && batch.Observations[i].HoldsHash() {
					warnOfKey()
				}
			}
			return snapshotfile.Write(w, batch, how.SecretKey)
		})
		if o.watch {
			return live.Watch(ctx, live.plan, emit, a.sayWatching)
		}
		return live.Snapshot(ctx, live.plan, emit)
	}
	switch {
	case o.out == "-":
		return record(a.stdout)
	case strings.HasSuffix(o.out, ".gz"), strings.HasSuffix(o.out, ".zst"):
		return usagef("--out writes plain JSON lines; to compress them, pipe --out - into gzip or zstd")
	case o.watch, exists(o.out):
		err = appendTo(o.out, record)
	default:
		err = atomicfile.Write(o.out, 0o600, record)
	}
	if err == nil {
		a.out.Paragraph("", prose.StylePlain,
			fmt.Sprintf("Wrote %s to %s; load it with `fieldtrail ingest`.", spell.Count(taken, "snapshot"), o.out))
	}
	return err
}
