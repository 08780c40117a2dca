// Package ingest turns audit logs and object snapshots, in whatever envelope a
// platform exported them, into normalised and redacted observations.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/frame"
	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
	"github.com/fieldtrail/fieldtrail/ingest/internal/source"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// The vocabulary that reading takes and gives.
type (
	// Batch is what a stretch of input yields.
	Batch = model.Batch
	// Observation is one write or snapshot of one object.
	Observation = model.Observation
	// Object names a Kubernetes object across deletes and recreates.
	Object = model.Object
	// Source is the file and line at which a record was read.
	Source = model.Source
	// Reject is a record that was skipped, and why.
	Reject = model.Reject
)

// ErrNothingFound is wrapped by the error for input that holds neither audit
// events nor objects.
var ErrNothingFound = errors.New("no audit events or Kubernetes objects found")

// Options says how to read. The zero value detects everything from content.
type Options struct {
	// Cluster names the cluster that the input came from. Input that
	// holds several keeps them apart under the names that it gives them.
	Cluster string
	// KnownClusters returns what Batch.Clusters held for earlier input, so that a cluster keeps its name.
	KnownClusters func() map[string]string
	// SecretKey keys the HMACs that replace Secrets' values. Without one, a
	// random key is used for the life of the process.
	SecretKey []byte
	// TakenAt is when the snapshots were taken. If it is zero, each file is
	// dated by its content, and a note says how.
	TakenAt time.Time
	// Format is one of Formats, or empty to detect it.
	Format string
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Exclude lists files that are never opened, such as a database that lies
	// in a folder of logs: closing it would release the process's lock on it.
	Exclude []string
	// FirstLine is the number of the line at which ReadStream's input starts.
	// Only 1 marks the file as opened, which forgets its earlier rejects.
	FirstLine int64
	// Progress is told how many bytes have been read, as stored. The total is
	// 0 when it is unknown. It is called from the goroutine that calls emit.
	Progress func(done, total int64)
	// Keep selects the objects to observe; nil keeps all. It is called from
	// several goroutines at once.
	Keep func(Object) bool
	// KeepBodies selects the objects whose requests keep their bodies; nil keeps all. It is called as Keep is.
	KeepBodies func(Object) bool
	// Plural names the resource of a custom kind whose CRD is not in the
	// input. It is called from the goroutine that calls emit.
	Plural func(group, kind string) (string, bool)
}

// Formats lists the values of Options.Format: envelopes, and then the syntaxes
// that any of them may come in.
func Formats() []string {
	return append(envelope.Formats(), string(frame.JSON), string(frame.YAML), string(frame.CSV))
}

// format splits Format into the syntax or the envelope that it names.
func (o *Options) format() (syntax frame.Syntax, envelopeName string) {
	if slices.Contains(envelope.Formats(), o.Format) {
		return "", o.Format
	}
	return frame.Syntax(o.Format), ""
}

func (o *Options) keeps(object Object) bool { return o.Keep == nil || o.Keep(object) }

func (o *Options) validate() error {
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		return fmt.Errorf("unknown format %q; use one of %s", o.Format, strings.Join(Formats(), ", "))
	}
	return nil
}

// Read reads files, folders, globs and "-" on all cores. It calls emit from the
// caller's goroutine with a few megabytes at a time, in the order of the input,
// except that snapshots wait for their date or their CRD, and the events of
// a new cluster that an export names wait to see whether it names another.
//
// Damaged records become rejects, and files about something else become a
// note. If that leaves nothing, the error wraps ErrNothingFound.
func Read(ctx context.Context, paths []string, opts Options, emit func(Batch) error) error {
	if err := opts.validate(); err != nil {
		return err
	}
	files, err := source.Find(paths, opts.Exclude)
	if err != nil {
		return err
	}
	if opts.Stdin == nil && slices.Contains(paths, source.Stdin) {
		return errors.New("there is no standard input to read; name a file instead of -")
	}
	collector := newCollector(&opts, emit)
	defer collector.close()
	if err := parseInParallel(ctx, files, &opts, collector.collect); err != nil {
		return err
	}
	if err := collector.finish(); err != nil {
		return err
	}
	if !collector.foundAny {
		return collector.nothingFound(strings.Join(paths, ", "))
	}
	return nil
}

// ReadStream reads one stream, such as a webhook's body or the new lines of a
// log, on the caller's goroutine. A stream that holds nothing but rejects emits
// them and returns an error that wraps ErrNothingFound. So does binary data.
// An empty list is no error.
func ReadStream(ctx context.Context, name string, r io.Reader, opts Options, emit func(Batch) error) error {
	if err := opts.validate(); err != nil {
		return err
	}
	collector := newCollector(&opts, emit)
	defer collector.close()
	parser := newParser(&opts, new(helm.Memo))
	chunker := newChunker(&opts, func(c *chunk) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		parser.parse(c)
		return collector.collect(c)
	})
	chunker.template = input{named: true, live: true, firstLine: max(opts.FirstLine, 1), opens: opts.FirstLine == 1}
	if err := chunker.unpacker.Reader(name, r); err != nil {
		return err
	}
	if err := collector.finish(); err != nil {
		return err
	}
	if !collector.foundAny && (collector.rejected || collector.sawBinary) {
		return collector.nothingFound(name)
	}
	return nil
}
