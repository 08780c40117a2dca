package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Options says what to fetch. The zero value fetches the last 24 hours.
type Options struct {
	// Since is where to start. If it is zero, the fetch goes on from the cursor.
	Since time.Time
	// Until is the last moment to include. Zero is now.
	Until time.Time
	// Refetch reads also what the cursor says has been read.
	Refetch bool
	// Frequent is for a fetch that is repeated every few minutes. It reads an open period again only once that has settled.
	Frequent bool
	// Read says how to read the entries.
	Read ingest.Options
	// Cursor returns the position that the stored batches last gave for a name in their Cursors, or "".
	Cursor func(ctx context.Context, name string) (string, error)
	// Progress is told how much of the log's time has been read.
	Progress func(done, total time.Duration)
	// Note is told what the fetch is doing, in whole sentences. Warnings come in the batches.
	Note func(string)
}

const (
	// ownerCursor names the cursor that says which managed cluster the fetched evidence is of.
	ownerCursor = "cluster"
	// freshEnd is the end of a log that is not called missing while it is being fetched:
	// a report that meets a routine poll would otherwise say that it is incomplete.
	freshEnd = 15 * time.Minute
)

// Fetch reads the writes of a period that the cursor does not have yet, and
// emits them oldest first. Each page's last batch has the new cursor and the
// periods that are not covered, so whoever stores whole batches in order may
// stop at any moment. A record's line is its time in the service, in Unix milliseconds.
//
// If the source has never given an entry, the error wraps ingest.ErrNothingFound.
func (s *Source) Fetch(ctx context.Context, opts Options, emit func(ingest.Batch) error) error {
	if opts.Cursor == nil {
		opts.Cursor = func(context.Context, string) (string, error) { return "", nil }
	}
	if opts.Progress == nil {
		opts.Progress = func(_, _ time.Duration) {}
	}
	if opts.Note == nil {
		opts.Note = func(string) {}
	}
	opts.Read.Format, opts.Read.FirstLine, opts.Read.Progress = "json", 0, nil
	f := fetch{Source: s, opts: opts, emit: emit, started: time.Now().UTC(), said: map[string]bool{}}
	if err := f.loadCursor(ctx); err != nil {
		return err
	}
	return f.run(ctx)
}

// fetch is one run of Fetch.
type fetch struct {
	*Source
	opts    Options
	emit    func(ingest.Batch) error
	started time.Time

	connection connection
	cursor     cursor
	// newestBefore is the cursor's Newest as the fetch began.
	newestBefore time.Time
	wanted, read periods
	// earliest is where the shortfalls begin that this fetch restates. Older ones may have been pruned.
	earliest time.Time
	entries  int
	said     map[string]bool
	// unstored is set once emit has failed, after which no cursor may follow.
	unstored bool
}

func (f *fetch) loadCursor(ctx context.Context) error {
	owner, err := f.opts.Cursor(ctx, ownerCursor)
	if err != nil {
		return err
	}
	id := f.service.clusterID()
	if owner != "" && id != "" && owner != id {
		return fmt.Errorf("the database holds the log of %s, whose objects would be mixed up with those of %s; "+
			"give each a --cluster of its own", owner, id)
	}
	position, err := f.opts.Cursor(ctx, f.String())
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(cmp.Or(position, "{}")), &f.cursor); err != nil {
		return fmt.Errorf("cannot read the cursor of %s: %w", f, err)
	}
	f.newestBefore = f.cursor.Newest
	f.cursor.Arrived = cmp.Or(f.cursor.Arrived, f.cursor.Newest, f.started)
	return nil
}

func (f *fetch) run(ctx context.Context) error {
	asked := period{f.opts.Since.UTC().Truncate(tick), f.started.Truncate(tick)}
	if !f.opts.Until.IsZero() {
		asked.Until = clock.Earlier(asked.Until, f.opts.Until.UTC().Truncate(tick).Add(tick))
	}
	delivery, reopenBefore := f.service.delivery(), asked.Until
	if f.opts.Frequent {
		reopenBefore = f.cursor.Newest.Add(-delivery.settling)
	}
	earlier := f.cursor.Settled.with(f.cursor.Open...)
	f.wanted = f.cursor.plan(asked, delivery.overlap, reopenBefore, f.opts.Refetch)
	if len(f.wanted) == 0 {
		f.opts.Note(fmt.Sprintf("Nothing is left to fetch from %s. "+
			"An earlier --since goes further back, and --refetch reads a period again.", f))
		return nil
	}
	f.earliest = f.cursor.Unread.with(f.wanted...)[0].Since
	span := describe(period{f.wanted[0].Since, f.wanted[len(f.wanted)-1].Until})
	f.opts.Note(fmt.Sprintf("Fetching %s %s.", f, span))

	// A source that has never given an entry may be misspelt, and leaves no trace.
	switch err := f.readAll(ctx); {
	case err != nil && (f.unstored || f.cursor.Newest.IsZero()):
		return fmt.Errorf("%s: %w", f, err)
	case err != nil:
		err = fmt.Errorf("%s: %w", f, err)
		if unread := f.cursor.Unread.since(f.wanted[0].Since); len(unread) > 0 {
			err = fmt.Errorf("%w\nThe log is not covered from %s on; the next fetch goes on from there", err,
				unread[0].Since.Format(time.RFC3339))
		}
		return errors.Join(err, f.emit(f.stamp(ingest.Batch{}, true)))
	case f.cursor.Newest.IsZero():
		return fmt.Errorf("%s: %w %s; %s", f, ingest.ErrNothingFound, span, f.service.whyEmpty())
	}
	if err := f.searchLate(ctx, earlier); err != nil {
		return fmt.Errorf("%s: %w\nThe search for late entries broke off; the next fetch makes it up", f, err)
	}
	if f.entries == 0 {
		return f.emit(ingest.Batch{Notes: []string{fmt.Sprintf("%s has no writes %s.", f, span)}})
	}
	return nil
}

func describe(p period) string {
	return "from " + p.Since.Format(time.RFC3339) + " to " + p.Until.Format(time.RFC3339)
}

// staleError is a failure that new credentials and a new query may cure, such as an expired token.
type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }

// readAll starts over from where it is after a staleError, but not twice from the same place.
func (f *fetch) readAll(ctx context.Context) error {
	for restartedAt := time.Duration(-1); ; restartedAt = f.read.length() {
		err := f.readRest(ctx)
		_, stale := errors.AsType[staleError](err)
		if !stale || restartedAt == f.read.length() {
			return err
		}
	}
}

func (f *fetch) connect(ctx context.Context) (err error) {
	f.connection, err = f.service.connect(ctx, func(note string) {
		if f.isNews(note) {
			f.opts.Note(note)
		}
	})
	return err
}

func (f *fetch) readRest(ctx context.Context) error {
	if err := f.connect(ctx); err != nil {
		return err
	}
	for _, rest := range f.wanted.without(f.read...) {
		start := rest.Since
		err := f.connection(narrowing{})(ctx, rest, func(p page) error {
			span := period{start, p.end}
			start = p.end
			return f.take(ctx, span, p, func() {
				f.read = f.read.with(span)
				f.cursor.advance(span, p, f.read, f.service.delivery().settling)
				f.opts.Progress(f.read.length(), f.wanted.length())
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fetch) isNews(note string) bool {
	defer func() { f.said[note] = true }()
	return !f.said[note]
}

// take emits the page of a span, with the cursor as moveCursor leaves it.
func (f *fetch) take(ctx context.Context, span period, p page, moveCursor func()) error {
	batches, err := f.parse(ctx, p.entries)
	if err != nil {
		return err
	}
	f.entries += len(p.entries)
	moveCursor()
	if f.cursor.Newest.IsZero() {
		return nil
	}
	if len(batches) == 0 {
		batches = []ingest.Batch{{}}
	}
	last := &batches[len(batches)-1]
	*last = f.stamp(*last, false)
	if p.cut {
		last.Notes = append(last.Notes,
			fmt.Sprintf("%s would not give all of its entries at %s, so that moment is recorded as not covered.",
				f, span.Since.Format(time.RFC3339Nano)))
	}
	return f.send(batches...)
}

func (f *fetch) send(batches ...ingest.Batch) error {
	for _, batch := range batches {
		if err := f.emit(batch); err != nil {
			f.unstored = true
			return err
		}
	}
	return nil
}

// parse reads entries as the lines of one stream.
func (f *fetch) parse(ctx context.Context, entries []entry) (batches []ingest.Batch, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	var lines bytes.Buffer
	for _, e := range entries {
		for line := range bytes.FieldsFuncSeq(e.text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			lines.Write(line)
		}
		lines.WriteByte('\n')
	}
	locate := func(source *model.Source) {
		source.Line = entries[min(max(int(source.Line), 1), len(entries))-1].at.UnixMilli()
	}
	err = ingest.ReadStream(ctx, f.String(), &lines, f.opts.Read, func(batch ingest.Batch) error {
		for i := range batch.Observations {
			locate(&batch.Observations[i].Source)
		}
		for i := range batch.Rejects {
			locate(&batch.Rejects[i].Source)
		}
		batch.Notes = slices.DeleteFunc(batch.Notes, func(note string) bool { return !f.isNews(note) })
		batches = append(batches, batch)
		return nil
	})
	if errors.Is(err, ingest.ErrNothingFound) {
		err = nil // the batches have the rejects
	}
	return batches, err
}

// stamp gives a batch the cursor, and replaces the source's shortfalls with those that hold after it.
func (f *fetch) stamp(batch ingest.Batch, failed bool) ingest.Batch {
	position, _ := json.Marshal(f.cursor) // times and slices of them always encode
	batch.Cursors = []model.Cursor{{Source: f.String(), Position: string(position)}}
	if owner := f.service.clusterID(); owner != "" {
		batch.Cursors = append(batch.Cursors, model.Cursor{Source: ownerCursor, Position: owner})
	}

	all := model.Shortfall{Kind: model.ShortfallUnfetched, Cluster: f.opts.Read.Cluster, Source: f.String(), From: f.earliest}
	batch.Mended = append(batch.Mended, all)
	add := func(p period, cause string) {
		shortfall := all
		shortfall.From, shortfall.To, shortfall.Detail = p.Since, p.Until, cause
		batch.Shortfalls = append(batch.Shortfalls, shortfall)
	}
	for _, p := range f.cursor.Cut.since(f.earliest) {
		add(p, "the service has more entries at that moment than it gives at once; this needs a higher limit there, and --refetch")
	}
	underWay := f.wanted.since(f.started.Add(-f.service.delivery().overlap - freshEnd))
	for _, p := range f.cursor.Unread {
		if failed || len(periods{p}.without(underWay...)) > 0 {
			add(p, "the fetch has not reached its end")
		}
	}
	return batch
}
