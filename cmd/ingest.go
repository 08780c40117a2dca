package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

type ingestOptions struct {
	writerOptions
	service    fetchOptions
	paths      []string
	takenAt    timeFlag
	format     string
	strict     bool
	allowEmpty bool
	output     outputFormat
}

func (a *app) ingestCommand() *cobra.Command {
	options := ingestOptions{writerOptions: writerOptions{create: true}, output: outputTable}
	var shard string
	command := &cobra.Command{
		Use:   "ingest PATH... | SOURCE",
		Short: "Load audit logs and object snapshots, and analyze them",
		Long: `Load audit logs and object snapshots into the database, and analyze them.

A PATH is a file, an archive, a folder, a glob, or - for stdin. Formats are detected from
content. Input may come in any order and any number of times: only what is new is added.
If the command is stopped, run it again.

A SOURCE is a log service, read with its provider's usual credentials: eks://CLUSTER,
gke://PROJECT/LOCATION/CLUSTER, aks://WORKSPACE_ID/RESOURCE_GROUP/CLUSTER or
'loki://HOST?query={job="audit"}'. Each fetch goes on from where the last one ended.`,
		Example: `  fieldtrail ingest audit.log
  fieldtrail ingest eks://prod --since 7d
  fieldtrail ingest --cluster prod exports/ 'audit-*.log.gz'
  kubectl get deploy,cm -A -o yaml --show-managed-fields | fieldtrail ingest --at now -`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the logs or snapshots to read, or - for stdin, or a log service such as eks://CLUSTER")
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if options.Shard, err = a.shard(shard); err != nil {
				return err
			}
			if err := options.service.settle(command, paths, a.now()); err != nil {
				return err
			}
			options.paths = paths
			return a.ingest(command.Context(), options)
		},
	}
	a.fetchFlags(command, &options.service)
	a.timeVar(command, &options.takenAt, "at", "when the snapshots were taken (default: worked out from each file)")
	choiceVar(command, &options.format, "format", "", "read the input as this `format` instead of detecting it", ingest.Formats()...)
	command.Flags().BoolVar(&options.strict, "strict", false, "fail at a damaged record instead of skipping it")
	command.Flags().BoolVar(&options.allowEmpty, "allow-empty", false,
		"succeed on input without events or objects, so that a scheduled report can say so")
	command.Flags().StringVar(&shard, "shard", "", "keep only share `I/N` of the objects; N alone takes I from JOB_COMPLETION_INDEX")
	trackEphemeralFlag(command, &options.TrackEphemeral)
	choiceVar(command, &options.output, "output", "o", "`format` of the summary", outputTable, outputJSON)
	return command
}

func trackEphemeralFlag(command *cobra.Command, track *bool) {
	command.Flags().BoolVar(track, "track-ephemeral", false, "give Events, Leases and review requests a field history too, from now on")
}

// shard reads the value of --shard.
func (a *app) shard(text string) (store.Shard, error) {
	if text == "" {
		return store.Shard{}, nil
	}
	if index, _, slashed := strings.Cut(text, "/"); !slashed || index == "" {
		if index = a.getenv("JOB_COMPLETION_INDEX"); index == "" {
			return store.Shard{}, usagef("--shard %s needs JOB_COMPLETION_INDEX, as an Indexed Job sets it; elsewhere give I/N, such as 0/4", text)
		}
		text = index + "/" + strings.TrimPrefix(text, "/")
	}
	shard, err := store.ParseShard(text)
	if err != nil {
		return shard, usagef("--shard: %w", err)
	}
	return shard, nil
}

func (a *app) ingest(ctx context.Context, options ingestOptions) error {
	bar := a.newProgress()
	defer bar.clear()
	options.Progress = bar.objects("Analyzing")
	options.Note = func(note string) {
		bar.clear()
		a.notef("%s", note)
	}
	_, err := os.Stat(a.db)
	isNew := errors.Is(err, fs.ErrNotExist)

	return a.write(ctx, options.writerOptions, func(s *store.Store, p *database.Pipeline) error {
		if err := s.PaceVacuum(ctx); err != nil {
			return err
		}
		readErr := a.read(ctx, p, options, bar)
		if options.allowEmpty && errors.Is(readErr, ingest.ErrNothingFound) {
			options.Note(fmt.Sprintf("Warning: %v.", readErr))
			readErr = nil
		}
		// What was read before a failure is good evidence, so it is kept.
		if err := p.Flush(ctx); err != nil {
			return err
		}
		if readErr != nil && isNew && p.Summary().First == nil {
			return errors.Join(readErr, s.DiscardIfEmpty(context.WithoutCancel(ctx)))
		}
		if err := p.Analyze(ctx); err != nil || readErr != nil {
			return cmp.Or(err, readErr)
		}
		totals, err := s.Totals(ctx)
		if err != nil {
			return err
		}
		bar.clear()
		return a.printIngested(options.output, p.Summary(), totals)
	})
}

func (a *app) read(ctx context.Context, p *database.Pipeline, options ingestOptions, bar *progress) error {
	how, err := p.ReadOptions(ctx)
	if err != nil {
		return err
	}
	how.TakenAt, how.Format, how.Stdin, how.Progress = options.takenAt.Time, options.format, a.stdin, bar.reading
	add := func(batch model.Batch) error {
		if options.strict && len(batch.Rejects) > 0 {
			first := batch.Rejects[0]
			return fmt.Errorf("%s:%d: %s; without --strict such records are skipped", first.Source.File, first.Source.Line, first.Reason)
		}
		return p.Add(ctx, batch)
	}
	if options.service.source != nil {
		return options.service.fetch(ctx, p, how, bar, options.Note, add)
	}
	return ingest.Read(ctx, options.paths, how, add)
}

func (a *app) printIngested(format outputFormat, read database.Summary, totals store.Totals) error {
	for _, skipped := range read.Skipped {
		a.notef("Skipped %s: %s (first at %s:%d).", spell.Count(skipped.Count, "record"), skipped.Reason, skipped.File, skipped.Line)
	}
	if len(read.Skipped) > 0 {
		a.notef("The relation rejects lists them all: fieldtrail query 'FROM rejects'")
	}
	if read.Pruned > 0 {
		a.notef("Left out %s from a period that has been pruned. To see that period, ingest into a new --db.", spell.Count(read.Pruned, "record"))
	}
	if format == outputJSON {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetIndent("", "  ")
		type row struct {
			database.Summary
			Database store.Totals `json:"database"`
		}
		return encoder.Encode([]row{{read, totals}})
	}
	a.out.Paragraph("", prose.StylePlain, describeRead(read))
	a.printTotals(totals)
	return nil
}

func describeRead(read database.Summary) string {
	var parts []string
	if read.Events > 0 || read.Snapshots == 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", spell.Count(read.Events, "audit event"), spell.Count(read.Writes, "write")))
	}
	if read.Snapshots > 0 {
		parts = append(parts, spell.Count(read.Snapshots, "object snapshot"))
	}
	sentence := "Read " + strings.Join(parts, " and ")
	switch {
	case read.First == nil:
	case read.First.Equal(*read.Last):
		sentence += " from " + read.First.Format(time.RFC3339)
	default:
		sentence += fmt.Sprintf(" from %s to %s", read.First.Format(time.RFC3339), read.Last.Format(time.RFC3339))
	}
	switch all := read.Writes + read.Snapshots; {
	case read.New == 0 && all > 0:
		sentence += "; nothing was new"
	case read.New < all:
		sentence += fmt.Sprintf("; new among them: %d", read.New)
	}
	return sentence + "."
}

func (a *app) printTotals(totals store.Totals) {
	a.out.Paragraph("", prose.StylePlain, fmt.Sprintf("%s holds %s to %s, and %s above info.",
		a.db, spell.Count(totals.Writes, "write"), spell.Count(totals.Objects, "object"), spell.Count(totals.Findings, "finding")))
}
