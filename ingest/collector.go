package ingest

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/snapshotfile"
)

const (
	// batchSize is below what a chunk of writes yields, so that its observations need no copying.
	batchSize = 3 << 19
	// maxDoubtful bounds the rejects that are held while a file may yet turn out to be a stray.
	maxDoubtful = 100_000
	// maxUnread is how many records that are no evidence any file may hold, however small it is packed.
	maxUnread = 500_000
)

// collector takes parsed chunks in order, makes the decisions that need a whole
// file or the whole input, and emits batches.
type collector struct {
	opts *Options
	emit func(Batch) error

	batch    Batch
	activity activity
	size     int

	file     *fileState
	plurals  plurals
	unplaced spool[snapshot] // custom objects whose CRD has not been seen
	split    splitEntries
	answers  []*fileState // the files that say whether they are whole
	logs     []*fileState // the files of audit events

	undated      spool[undatedSnapshot]
	undatedFiles []*fileState
	gathers      map[string]time.Time // when the must-gather in each folder began

	clusters        clusterNames
	waiting         spool[waitingRequest]
	waitingActivity activity

	foundAny, rejected bool
	sawBinary          bool
	strays             []string // each file that held nothing, and what it looked like
	remarks            remarks
}

// fileState is what the chunks of one input have shown so far.
type fileState struct {
	*input
	events, objects, unmanaged int
	dated                      int // the objects that came with their time
	foreign, emptyLists        int
	unread                     int // those and the rejects
	newest                     time.Time
	extent                     extent
	lost                       losses
	// doubtful holds the rejects until the file shows that it is meant for us.
	doubtful []model.Reject
	dropped  int
	reasons  map[reject.Reason]int
	warnings []string
}

func newCollector(opts *Options, emit func(Batch) error) *collector {
	known := map[string]string{}
	if opts.KnownClusters != nil {
		maps.Copy(known, opts.KnownClusters())
	}
	return &collector{
		opts: opts, emit: emit, activity: activity{}, waitingActivity: activity{},
		split: splitEntries{byID: map[string]*splitEntry{}}, gathers: map[string]time.Time{},
		clusters: clusterNames{given: opts.Cluster, known: known, decided: map[string]string{}},
		plurals:  plurals{learnt: map[schema.GroupKind]string{}, known: opts.Plural},
	}
}

func (c *collector) close() {
	c.undated.close()
	c.unplaced.close()
	c.waiting.close()
}

// weigh estimates the memory that an observation holds.
func weigh(o *Observation) int { return 512 + len(o.Request) + len(o.Response) }

func (c *collector) collect(chunk *chunk) error {
	if c.file == nil {
		c.file = &fileState{input: chunk.input, reasons: map[reject.Reason]int{}, extent: extent{ids: map[string]bool{}}}
		if c.file.opens {
			c.batch.Opened = append(c.batch.Opened, c.file.name)
		}
	}
	f, y := c.file, &chunk.yield
	f.events, f.objects = f.events+y.events+len(y.parts), f.objects+len(y.snapshots)
	f.foreign, f.emptyLists = f.foreign+y.foreign, f.emptyLists+y.emptyLists
	for _, warning := range y.warnings {
		if !slices.Contains(f.warnings, warning) {
			f.warnings = append(f.warnings, warning)
		}
	}
	c.collectRejects(y.rejects)
	c.batch.Shortfalls = append(c.batch.Shortfalls, y.undiscovered...)
	f.objects, f.dated = f.objects+len(y.undiscovered), f.dated+len(y.undiscovered)
	f.unread += len(y.rejects) + y.foreign + y.emptyLists
	if int64(f.unread) > maxUnread+chunk.done {
		return fmt.Errorf("%s: unpacks to more records than it has bytes, and they are no audit events; leave it out", f.name)
	}
	f.extent.add(y)
	f.lost.add(y.lost)
	if err := errors.Join(c.collectEvents(y), c.collectParts(y.parts)); err != nil {
		return err
	}
	for _, s := range y.snapshots {
		if err := c.collectSnapshot(s); err != nil {
			return err
		}
	}
	if chunk.last {
		c.endFile()
	}
	if c.opts.Progress != nil {
		if chunk.total > 0 {
			chunk.done = min(chunk.done, chunk.total) // a log may grow while it is read
		}
		c.opts.Progress(chunk.done, chunk.total)
	}
	c.size += chunk.size / 16 // so that a long run of reads is reported too
	return c.flushIfFull()
}

func (c *collector) collectEvents(y *yield) error {
	c.batch.Events += y.events
	for _, span := range y.activity {
		c.activity.add(span)
	}
	for i := range y.requests {
		c.plurals.learn(&y.requests[i])
		c.size += weigh(&y.requests[i])
	}
	if c.batch.Observations == nil {
		c.batch.Observations = y.requests
	} else {
		c.batch.Observations = append(c.batch.Observations, y.requests...)
	}
	return c.collectNamed(y.named)
}

func (c *collector) collectRejects(rejects []model.Reject) {
	f := c.file
	for _, r := range rejects {
		f.reasons[reject.Reason(r.Reason)]++
	}
	f.doubtful = append(f.doubtful, rejects...)
	if f.live || f.events+f.objects > 0 {
		c.reject(f.doubtful)
		f.doubtful = nil
	} else if excess := len(f.doubtful) - maxDoubtful; excess > 0 {
		f.doubtful, f.dropped = f.doubtful[:maxDoubtful], f.dropped+excess
	}
}

func (c *collector) reject(rejects []model.Reject) {
	c.batch.Rejects = append(c.batch.Rejects, rejects...)
	c.size += 128 * len(rejects)
	c.rejected = c.rejected || len(rejects) > 0
}

func (c *collector) collectSnapshot(s snapshot) error {
	c.plurals.learn(&s.Observation)
	if !s.Observation.Received.IsZero() {
		c.file.dated++
		c.batch.Mended = snapshotfile.AppendMended(c.batch.Mended, &s.Observation)
		return c.add(s)
	}
	c.file.newest = clock.Later(c.file.newest, s.newest)
	if !s.hasManaged {
		c.file.unmanaged++
	}
	if c.opts.TakenAt.IsZero() {
		return c.undated.add(undatedSnapshot{s, len(c.undatedFiles)}, weigh(&s.Observation))
	}
	return c.place(s, c.opts.TakenAt)
}

// place emits a snapshot whose time is known, unless it must wait for its CRD.
func (c *collector) place(s snapshot, takenAt time.Time) error {
	s.Observation.Received = takenAt.UTC()
	if !c.plurals.resolve(&s) {
		return c.unplaced.add(s, weigh(&s.Observation))
	}
	return c.add(s)
}

func (c *collector) add(s snapshot) error {
	if c.opts.keeps(s.Observation.Object) {
		c.batch.Observations = append(c.batch.Observations, s.Observation)
		c.size += weigh(&s.Observation)
		c.batch.Observations = appendManifests(c.batch.Observations, &s.Observation, c.opts.keeps)
	}
	return c.flushIfFull()
}

func (c *collector) endFile() {
	f := c.file
	c.file = nil
	if !f.gatherBegan.IsZero() {
		c.gathers[filepath.Dir(asPath(f.name))] = f.gatherBegan
		return
	}
	if f.extent.partial != "" || f.extent.whole {
		c.answers = append(c.answers, f)
	}
	if f.isLog() {
		c.logs = append(c.logs, f)
	}
	if f.events+f.objects == 0 {
		if f.isDamaged() {
			c.reject(f.doubtful)
		}
		c.sawBinary = c.sawBinary || f.binary != ""
		c.strays = append(c.strays, f.name+" "+f.appearance(c.opts.Format))
		return
	}
	c.foundAny = true
	c.remarks.onFile(f, c.opts.TakenAt)
	if f.objects > f.dated && c.opts.TakenAt.IsZero() {
		c.undatedFiles = append(c.undatedFiles, f)
	}
}

// finish emits what is left once every file has ended.
func (c *collector) finish() error {
	if err := errors.Join(c.giveUpOnParts(0), c.finishClusters(), c.placeUndated()); err != nil {
		return err
	}
	c.reportExtents()
	c.reportLosses()
	guessed := map[string]bool{}
	err := c.unplaced.drain(func(s snapshot) error {
		if !c.plurals.resolve(&s) {
			guessed[s.Observation.Object.Resource+"."+s.Observation.Object.Group] = true
		}
		return c.add(s)
	})
	if err != nil {
		return err
	}
	c.remarks.onGuesses(slices.Sorted(maps.Keys(guessed)))
	if c.foundAny {
		c.remarks.onStrays(c.strays)
	} else if !c.rejected && len(c.batch.Shortfalls) == 0 {
		return nil
	}
	c.batch.Notes = c.remarks.notes()
	return c.flush()
}

func (c *collector) flushIfFull() error {
	if c.size < batchSize {
		return nil
	}
	return c.flush()
}

func (c *collector) flush() error {
	batch := c.batch
	batch.Activity = c.activity.spans()
	c.batch, c.size = Batch{}, 0
	clear(c.activity)
	records := batch.Events + len(batch.Observations) + len(batch.Rejects) + len(batch.Activity)
	remarks := len(batch.Opened) + len(batch.Notes) + len(batch.Shortfalls) + len(batch.Mended)
	if records+remarks == 0 {
		return nil
	}
	return c.emit(batch)
}
