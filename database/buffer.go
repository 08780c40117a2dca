package database

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// buffer gathers batches by object until they are stored.
type buffer struct {
	// objects is in the order in which the objects first appeared.
	objects  []*objectBatch
	byObject map[model.Object]*objectBatch
	// first and last bound the times at which the observations were received.
	first, last time.Time
	// hasHashes is kept only until the database knows its key.
	hasHashes bool

	activity   map[minute]model.Activity
	rejects    []model.Reject
	opened     []string
	shortfalls []shortfallNews
	cursors    map[string]string
	// size estimates the memory held, in bytes.
	size int
}

// objectBatch is one object's share of a buffer.
type objectBatch struct {
	id           int64
	object       model.Object
	observations []*model.Observation
}

type minute struct {
	cluster string
	number  int64
}

func newBuffer() *buffer {
	return &buffer{byObject: map[model.Object]*objectBatch{}, activity: map[minute]model.Activity{}, cursors: map[string]string{}}
}

func (b *buffer) add(batch *model.Batch, options *Options) {
	const observationSize, rowSize = 1024, 128 // apart from bodies

	for _, o := range batch.Observations {
		if !options.Shard.Needs(o.Object) {
			continue
		}
		if !options.TrackEphemeral && !o.Object.HasHistory() {
			if o.Kind != model.Request && o.Kind != model.Named {
				continue
			}
			o.Bodies = model.Bodies{}
		}
		// DuckDB keeps microseconds, and a time must mean the same inside and outside a chunk.
		o.Received, o.Completed = o.Received.UTC().Truncate(time.Microsecond), o.Completed.UTC().Truncate(time.Microsecond)
		b.addObservation(&o)
		b.size += observationSize + len(o.Request) + len(o.Response)
	}
	for _, activity := range batch.Activity {
		key := minute{activity.Cluster, activity.First.Unix() / 60}
		if seen, ok := b.activity[key]; ok {
			activity.First, activity.Last = clock.Earlier(seen.First, activity.First), clock.Later(seen.Last, activity.Last)
		}
		b.activity[key] = activity
	}
	for _, file := range batch.Opened {
		b.rejects = slices.DeleteFunc(b.rejects, func(r model.Reject) bool { return r.Source.File == file })
	}
	b.opened = append(b.opened, batch.Opened...)
	b.rejects = append(b.rejects, batch.Rejects...)
	for _, cursor := range batch.Cursors {
		b.cursors[cursor.Source] = cursor.Position
	}
	news := len(batch.Opened) + len(batch.Mended) + len(batch.Shortfalls)
	if news > 0 {
		b.shortfalls = append(b.shortfalls, shortfallNews{opened: batch.Opened, mended: batch.Mended, added: batch.Shortfalls})
	}
	b.size += rowSize * (len(batch.Activity) + len(batch.Rejects) + len(batch.Cursors) + news)
}

func (b *buffer) addObservation(o *model.Observation) {
	if len(b.objects) == 0 {
		b.first, b.last = o.Received, o.Received
	}
	b.first, b.last = clock.Earlier(b.first, o.Received), clock.Later(b.last, o.Received)

	a := b.byObject[o.Object]
	if a == nil {
		a = &objectBatch{id: o.Object.ID(), object: o.Object}
		b.byObject[o.Object], b.objects = a, append(b.objects, a)
	}
	a.observations = append(a.observations, o)
}

// dropOvertaken leaves out the first stage of each request whose completion is at hand.
func dropOvertaken(observations []*model.Observation) []*model.Observation {
	type request struct {
		auditID  string
		received int64
	}
	isFirstStage := func(o *model.Observation) bool { return o.Kind == model.Request && o.Completed.IsZero() }
	if !slices.ContainsFunc(observations, isFirstStage) {
		return observations
	}
	completed := map[request]bool{}
	for _, o := range observations {
		if o.Kind == model.Named || o.Kind == model.Request && !o.Completed.IsZero() {
			completed[request{o.AuditID, o.Received.UnixMicro()}] = true
		}
	}
	return slices.DeleteFunc(observations, func(o *model.Observation) bool {
		return isFirstStage(o) && completed[request{o.AuditID, o.Received.UnixMicro()}]
	})
}
