package cmd

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest/cluster"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// liveChoice holds --live, and the flags that say which cluster it reads.
type liveChoice struct {
	liveOptions
	chosen bool
}

// liveFlag adds --live, which does not go with the flags named.
func liveFlag(command *cobra.Command, o *liveChoice, without ...string) {
	command.Flags().BoolVar(&o.chosen, "live", false, "read from the cluster; needs no database and no audit log")
	kubeconfigFlags(command, &o.liveOptions)
	for _, name := range without {
		command.MarkFlagsMutuallyExclusive("live", name)
	}
}

// checkLiveFlags is for a command that was not given --live.
func checkLiveFlags(command *cobra.Command) error {
	if err := onlyWith(command, "live", kubeconfigFlagNames...); err != nil {
		return usagef("%w", err)
	}
	return nil
}

// withDeployers reads all in the plan, and what its deployers want.
func (l liveCluster) withDeployers(ctx context.Context) func(cluster.Emit) error {
	return func(emit cluster.Emit) error {
		return l.WithDeployers(ctx, emit, func(emit cluster.Emit) error { return l.Snapshot(ctx, l.plan, emit) })
	}
}

// fromCluster loads what read finds into a database of its own, and runs a question there. The user's database is left alone.
func (a *app) fromCluster(ctx context.Context, client *cluster.Client, read func(cluster.Emit) error, question func() error) error {
	return store.WithScratch(func(path string) error {
		a.db, a.server, a.live = path, "", true
		if err := a.loadFromCluster(ctx, client, read); err != nil {
			return err
		}
		return question()
	})
}

func (a *app) loadFromCluster(ctx context.Context, client *cluster.Client, read func(cluster.Emit) error) error {
	return a.write(ctx, writerOptions{create: true}, func(_ *store.Store, p *database.Pipeline) error {
		how, err := p.ReadOptions(ctx)
		if err != nil {
			return err
		}
		if err := read(observed(how, func(batch model.Batch) error { return p.Add(ctx, batch) })); err != nil {
			return err
		}
		for i := range client.Unlisted {
			client.Unlisted[i].Cluster = a.cluster
		}
		return errors.Join(p.Add(ctx, model.Batch{Shortfalls: client.Unlisted}), p.Flush(ctx), p.Analyze(ctx))
	})
}

const liveCaveat = "A live object names managers, not users, and dates only each manager's last write. " +
	"For more, `fieldtrail ingest` the audit log and leave out --live."

// askLiveIfChosen runs a question about one object: under --live, as the cluster has it.
func (a *app) askLiveIfChosen(command *cobra.Command, o liveChoice, s *selection, t target, question func(target) error) error {
	if !o.chosen {
		if err := checkLiveFlags(command); err != nil {
			return err
		}
		return question(t)
	}
	ctx := command.Context()
	o.Namespace, s.namespace = s.namespace, ""
	if t.name == "" {
		return usagef("name an object, such as deploy/web")
	}
	o.Arguments = []string{t.typeName + "/" + t.name}
	live, err := o.connect(ctx, a.warn)
	if err != nil {
		return err
	}
	objects := live.plan.Objects()
	if len(objects) != 1 {
		return usagef("%s stands for several resources; name one, such as deploy/%s", t.typeName, t.name)
	}
	t.args = nil
	t.typeName = schema.GroupResource{Group: objects[0].Group, Resource: objects[0].Resource}.String()
	return a.fromCluster(ctx, live.Client, live.withDeployers(ctx), func() error {
		if err := question(t); err != nil {
			return err
		}
		a.sayf(liveCaveat)
		return nil
	})
}

// offerLiveFindings gives a command that lists findings its --live.
func (a *app) offerLiveFindings(command *cobra.Command) {
	var o liveChoice
	liveFlag(command, &o, "since", "until", "around")
	list := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if !o.chosen {
			if err := checkLiveFlags(command); err != nil {
				return err
			}
			return list(command, args)
		}
		ctx := command.Context()
		o.Arguments, o.Namespace, o.AllNamespaces = args, command.Flag("namespace").Value.String(), command.Flags().Changed("all-namespaces")
		if strings.Contains(o.Namespace, ",") {
			return usagef("--live reads one namespace, or with -A all")
		}
		live, err := o.connect(ctx, a.warn)
		if err != nil {
			return err
		}
		if o.Namespace == "" && live.plan.Namespace != "" {
			a.notef("Reading the namespace %s; -n names another, and -A takes all.", live.plan.Namespace)
		}
		return a.fromCluster(ctx, live.Client, live.withDeployers(ctx), func() error {
			defer a.sayf(liveCaveat)
			return list(command, args)
		})
	}
}
