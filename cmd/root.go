// Package cmd is the fieldtrail command line: flags, streams and exit codes.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv, now: time.Now}
	a.asPlugin = filepath.Base(os.Args[0]) == "kubectl-fieldtrail"
	defer a.startProfile()()
	return a.run(ctx, os.Args[1:])
}

// addCommands lists every command, grouped by task, in the order that help shows.
func (a *app) addCommands(root *cobra.Command) {
	addGroup(root, "Load evidence",
		a.ingestCommand(),
		a.snapshotCommand(),
		a.demoCommand(),
	)
	addGroup(root, "Ask about one object",
		a.whyCommand(),
		a.blameCommand(),
		a.historyCommand(),
		a.showCommand(),
	)
	addGroup(root, "Ask across objects",
		a.findingsCommand(),
		a.overridesCommand(),
		a.contestedCommand(),
		a.timelineCommand(),
		a.diffCommand(),
		a.managersCommand(),
		a.queryCommand(),
	)
	addGroup(root, "Prevent and repair",
		a.checkCommand(),
		a.fixCommand(),
	)
	addGroup(root, "Report and watch",
		a.uiCommand(),
		a.reportCommand(),
		a.ackCommand(),
		a.serveCommand(),
	)
	addGroup(root, "Look after the evidence",
		a.coverageCommand(),
		a.policyCommand(),
		a.rebuildCommand(),
		a.pruneCommand(),
		a.exportCommand(),
		a.backupCommand(),
	)
	root.AddCommand(a.versionCommand(), a.completionCommand())
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func init() { cobra.EnableCommandSorting = false }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fieldtrail",
		Short: "Who wrote this Kubernetes field, when, and which write overrode it",
		Long: `fieldtrail loads Kubernetes audit logs and object snapshots into one DuckDB file, rebuilds
the history of every field, and names the writes that silently overrode others.`,
		Example: `  fieldtrail ingest audit.log
  fieldtrail findings
  fieldtrail why deploy/web replicas -n shop`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if a.asPlugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl fieldtrail"}
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	flags := root.PersistentFlags()
	flags.StringVar(&a.db, "db", cmp.Or(a.getenv("FIELDTRAIL_DB"), "fieldtrail.duckdb"), "database `file`; FIELDTRAIL_DB sets the default")
	flags.StringVar(&a.server, "server", a.getenv("FIELDTRAIL_SERVER"),
		"`URL` of a fieldtrail serve to ask instead of --db; FIELDTRAIL_SERVER sets the default")
	root.MarkFlagsMutuallyExclusive("db", "server")
	flags.StringVar(&a.cluster, "cluster", "", "`name` of the cluster, where one database holds several")
	flags.Var(&a.memory, "memory-limit", "memory to stay within, such as 512Mi or 2G (default 384Mi, and 64Mi per core)")
	flags.StringVar(&a.zone, "tz", a.getenv("FIELDTRAIL_TZ"),
		"time `zone` to read and show times in: Europe/Paris, +02:00 or local; FIELDTRAIL_TZ sets the default, else UTC")
	completeFlag(root, "cluster", a.completeCluster)

	a.addCommands(root)
	return root
}

func (a *app) run(ctx context.Context, args []string) int {
	stdout := &checkedWriter{Writer: a.stdout}
	a.out = a.terminal(a.stdout)
	a.stdout, a.out.Writer = stdout, stdout

	// Whatever fails before a command starts is a mistake in how it was called.
	started := false
	root := a.rootCommand()
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		if err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups()); err != nil {
			return rewordClash(err)
		}
		if command.Flags().Changed("db") {
			a.server = "" // a flag outranks FIELDTRAIL_SERVER
		}
		if err := a.settleZone(command); err != nil {
			return err
		}
		started, a.flags = true, command.Flags()
		return nil
	}
	root.SetArgs(args)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		err = stdout.err
	case !started:
		err = exitError{exitUsage, err}
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	return a.exit(command, err)
}
