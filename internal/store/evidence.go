package store

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// AddObject records an object that is not yet stored.
func (tx *Tx) AddObject(id int64, o model.Object) { addObject(tx, &ofObject[model.Object]{id, o}) }

var addObject = declare("objects", func(r *row, o *ofObject[model.Object]) {
	r.bigint("object_id", o.id)
	r.name("cluster", o.value.Cluster)
	r.name("api_group", o.value.Group)
	r.name("resource", o.value.Resource)
	r.name("namespace", o.value.Namespace)
	r.name("name", o.value.Name)
})

// Objects returns those of the objects that are stored.
func (tx *Tx) Objects(ctx context.Context, ids []int64) (map[int64]model.Object, error) {
	objects := map[int64]model.Object{}
	var (
		id int64
		o  model.Object
	)
	err := scan(ctx, tx.conn, `SELECT object_id, cluster, api_group, resource, namespace, name FROM internal.objects WHERE `+amongObjects,
		[]any{idList(ids)}, []any{&id, &o.Cluster, &o.Group, &o.Resource, &o.Namespace, &o.Name}, func() { objects[id] = o })
	return objects, err
}

// AllObjects lists the stored objects in order of arrival.
func (tx *Tx) AllObjects(ctx context.Context) ([]int64, error) {
	return tx.ids(ctx, `SELECT object_id FROM internal.objects ORDER BY rowid`)
}

// AddChunk stores a packed chunk, and gives it its ID.
func (tx *Tx) AddChunk(c *Chunk) {
	tx.addFrame(&c.Frame)
	addChunk(tx, c)
}

var addChunk = declare("chunks", func(r *row, c *Chunk) {
	r.bigint("frame_id", c.ID)
	r.bigint("object_id", c.ObjectID)
	r.timestamp("first_received", c.First)
	r.timestamp("last_received", c.Last)
	r.boolean("sweeps", c.Sweeps)
	r.bigint("raw_size", int64(c.RawSize))
	r.bigint("stored_size", int64(c.Size))
	r.blob("digests", c.digests)
})

// Chunks lists the objects' chunks in order of arrival, without loading them.
func (tx *Tx) Chunks(ctx context.Context, ids []int64) (map[int64][]*Chunk, error) {
	return tx.chunks(ctx, ids, "")
}

// SweepChunks lists the chunks of collections that speak for all their objects.
func (tx *Tx) SweepChunks(ctx context.Context, ids []int64) (map[int64][]*Chunk, error) {
	return tx.chunks(ctx, ids, "AND sweeps")
}

// SmallChunks lists the small chunks of those objects that have enough of them to be
// worth merging. It takes the objects with the most first, up to a stored size.
func (tx *Tx) SmallChunks(ctx context.Context, ids []int64, size int) (map[int64][]*Chunk, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	const isSmall = "raw_size < 128 * 1024 AND NOT sweeps"
	crowded, err := tx.ids(ctx, `
		SELECT object_id FROM internal.chunks WHERE `+isSmall+` AND `+amongObjects+`
		GROUP BY object_id HAVING count(*) >= 16
		QUALIFY sum(sum(stored_size)) OVER (ORDER BY count(*) DESC, min(frame_id)) - sum(stored_size) < ?`, idList(ids), size)
	if err != nil {
		return nil, err
	}
	return tx.chunks(ctx, crowded, "AND "+isSmall)
}

func (tx *Tx) chunks(ctx context.Context, ids []int64, clauses string) (map[int64][]*Chunk, error) {
	chunks := map[int64][]*Chunk{}
	if len(ids) == 0 {
		return chunks, nil
	}
	var c Chunk
	err := scan(ctx, tx.conn, `
		SELECT frame_id, object_id, first_received, last_received, sweeps, raw_size, stored_size, octet_length(digests) // 8
		FROM internal.chunks WHERE `+amongObjects+" "+clauses+" ORDER BY frame_id",
		[]any{idList(ids)}, []any{&c.ID, &c.ObjectID, &c.First, &c.Last, &c.Sweeps, &c.RawSize, &c.Size, &c.count}, func() {
			chunk := c
			chunks[c.ObjectID] = append(chunks[c.ObjectID], &chunk)
		})
	return chunks, err
}

// Digests identifies at least those stored observations of the objects that were received within a period.
func (tx *Tx) Digests(ctx context.Context, ids []int64, first, last time.Time) (map[int64]Digests, error) {
	known := map[int64]Digests{}
	if len(ids) == 0 {
		return known, nil
	}
	var (
		id      int64
		digests []byte
	)
	err := scan(ctx, tx.conn, `SELECT object_id, digests FROM internal.chunks WHERE last_received >= ? AND first_received <= ?
		AND `+amongObjects,
		[]any{first, last, idList(ids)}, []any{&id, &digests}, func() {
			if known[id] == nil {
				known[id] = Digests{}
			}
			for ; len(digests) >= 8; digests = digests[8:] {
				known[id][binary.LittleEndian.Uint64(digests)] = struct{}{}
			}
		})
	return known, err
}

// AddActivity records that the log covers a stretch of one minute.
func (tx *Tx) AddActivity(a model.Activity) { addActivity(tx, &a) }

var addActivity = declare("activity", func(r *row, a *model.Activity) {
	r.name("cluster", a.Cluster)
	r.timestamp("first_event", a.First)
	r.timestamp("last_event", a.Last)
})

// AddReject records a skipped record.
func (tx *Tx) AddReject(r model.Reject) { addReject(tx, &r) }

var addReject = declare("rejects", func(r *row, reject *model.Reject) {
	r.name("file", reject.Source.File)
	r.bigint("line", reject.Source.Line)
	r.name("reason", reject.Reason)
})

// ForgetRejects deletes what was recorded as skipped from the files.
func (tx *Tx) ForgetRejects(ctx context.Context, files []string) {
	if len(files) == 0 {
		return
	}
	tx.exec(ctx, `DELETE FROM internal.rejects WHERE file IN (SELECT unnest(?::JSON::VARCHAR[]))`, jsonText(files))
}
