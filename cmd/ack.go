package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
)

type ackOptions struct{ rulesFile, reason, until, namespace string }

func (a *app) ackCommand() *cobra.Command {
	var o ackOptions
	command := &cobra.Command{
		Use:   "ack ID --reason TEXT",
		Short: "Say that a finding is known, by adding a rule to the rules file",
		Long: `Add rules that acknowledge the whole line of a list or a report that has this id: every round between
its two sides, the other fields of the same write, and every pod of the same workload. It then leaves
the top of the report, raises no alert and passes --fail-on. Acknowledging it again replaces the reason.

A report's id stands for the same fight on any object; -n keeps to one namespace.`,
		Example: `  fieldtrail ack 902f91c2 --reason "the chart drops replicas in its next release" --until 14d --rules rules.yaml`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			expires, err := expiryOf(o.until, a.now())
			switch {
			case err != nil:
				return err
			case strings.TrimSpace(o.reason) == "":
				return usagef("say why with --reason, for whoever reads the report")
			case o.rulesFile == "":
				return usagef("name the rules file to write to, with --rules or FIELDTRAIL_RULES")
			}
			ctx := command.Context()
			return a.ask(ctx, func(source query.Source) error { return a.acknowledge(ctx, source, args[0], o, expires) })
		},
	}
	command.Flags().StringVar(&o.reason, "reason", "", "why it can wait; the reports show this `text`")
	command.Flags().Var((*endFlag)(&o.until), "until",
		"last day on which the rule holds, or a span from now such as 14d; the default is for good")
	a.rulesFlag(command, &o.rulesFile)
	a.namespaceFlags(command, &o.namespace)
	return command
}

// acknowledge writes nothing unless the file would then acknowledge the whole row.
func (a *app) acknowledge(ctx context.Context, source query.Source, id string, o ackOptions, expires string) error {
	rowUnder := func(rulesText []byte) (query.Row, error) {
		rules, _, err := query.ParseRules(rulesText, a.now())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.rulesFile, err)
		}
		return lookup.Row(ctx, source, query.Filter{Cluster: a.cluster, Namespace: o.namespace, Rules: rules}, id)
	}
	var row query.Row
	err := editRulesFile(o.rulesFile, func(text []byte) (edited []byte, err error) {
		if row, err = rowUnder(text); err != nil {
			return nil, err
		}
		if edited, err = query.AddRules(text, row.Acknowledging(o.reason, expires)); err != nil {
			return nil, fmt.Errorf("%s: %w", o.rulesFile, err)
		}
		after, err := rowUnder(edited)
		if slices.ContainsFunc(after, func(f query.FoldedFinding) bool { return f.Acknowledged == "" }) {
			return nil, fmt.Errorf("no rule that ack can write matches all of %s; add one for its kind and namespace to %s", id, o.rulesFile)
		}
		return edited, err
	})
	if err != nil {
		return err
	}
	where := o.rulesFile
	if expires != "" {
		where += " until " + expires
	}
	a.sayf("Acknowledged in %s: %s", where, row[0].Summary)
	if len(row) > 1 {
		a.sayf("That covers %s on %s.", spell.Count(len(row), "finding"), spell.Count(len(row.Objects()), "object"))
	}
	return nil
}

// editRulesFile takes a missing file for an empty one. Edits take turns, so that none is lost.
func editRulesFile(file string, edit func([]byte) ([]byte, error)) error {
	// The lock is on the folder, since the file is replaced.
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return fmt.Errorf("cannot write the rules: %w", err)
	}
	defer folder.Close()
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // some network file systems have no locks

	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the rules: %w", err)
	}
	edited, err := edit(text)
	if err != nil {
		return err
	}
	return atomicfile.Write(file, 0o666, func(w io.Writer) error {
		_, err := w.Write(edited)
		return err
	})
}

// endFlag is a time that, unlike a timeFlag, lies ahead.
type endFlag string

func (f *endFlag) Type() string          { return "time" }
func (f *endFlag) String() string        { return string(*f) }
func (f *endFlag) Set(text string) error { *f = endFlag(text); return nil }

func expiryOf(until string, now time.Time) (string, error) {
	if until == "" {
		return "", nil
	}
	day, err := time.Parse(time.DateOnly, until)
	if err == nil && day.AddDate(0, 0, 1).After(now) {
		return until, nil
	}
	end := lookup.Moment{Now: func() time.Time { return now }}
	if end.Set(until) == nil && end.IsAge() {
		end.Time = now.Add(now.Sub(end.Time))
	}
	if !end.After(now) {
		return "", usagef("--until is %q; want a day that is not past, or a span such as 14d", until)
	}
	return end.UTC().Format(time.RFC3339), nil
}
