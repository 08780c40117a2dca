package store

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// News sums up the evidence that an object's rows do not reflect yet.
type News struct {
	// Earliest is when the first of it was received. Zero means that all must be derived again.
	Earliest time.Time
	// ResourceVersion is the lowest that it shows, or 0.
	ResourceVersion uint64
	// NeverDerived says that the object has no rows to replace.
	NeverDerived bool
}

// Spares reports whether a checkpoint still holds.
func (n News) Spares(c *Checkpoint) bool {
	return c.Settled || c.Survives(&model.Observation{Received: n.Earliest, ResourceVersion: n.ResourceVersion})
}

// NewsOf sums up observations. It is nil if there are none.
func NewsOf(observations []*model.Observation) *News {
	if len(observations) == 0 {
		return nil
	}
	news := &News{Earliest: observations[0].Received}
	for _, o := range observations {
		if o.ResourceVersion != 0 && (news.ResourceVersion == 0 || o.ResourceVersion < news.ResourceVersion) {
			news.ResourceVersion = o.ResourceVersion
		}
		news.Earliest = clock.Earlier(news.Earliest, o.Received)
	}
	return news
}

// Mark makes an object pending.
func (tx *Tx) Mark(id int64, news News) { addPending(tx, &mark{id, tx.store.lastFrame.Load(), news}) }

type mark struct {
	objectID, arrival int64
	News
}

var addPending = declare("pending", func(r *row, m *mark) {
	r.bigint("object_id", m.objectID)
	r.bigint("arrival", m.arrival)
	r.timestamp("earliest", m.Earliest)
	r.version("resource_version", m.ResourceVersion)
	r.boolean("never_derived", m.NeverDerived)
	r.timestamp("marked_at", time.Now())
})

// MarkMembers makes the stored objects of collections pending. An empty namespace covers all.
func (tx *Tx) MarkMembers(ctx context.Context, collections map[model.Object]News) {
	if len(collections) == 0 {
		return
	}
	type sweep struct {
		model.Object
		Earliest int64  `json:"earliest"`
		Version  uint64 `json:"version"`
	}
	var marks []sweep
	for collection, news := range collections {
		marks = append(marks, sweep{collection, news.Earliest.UnixMicro(), news.ResourceVersion})
	}
	tx.exec(ctx, `
		INSERT INTO internal.pending (object_id, arrival, earliest, resource_version, never_derived, marked_at)
		SELECT object_id, ?, make_timestamp(earliest), nullif(version, 0), false, now()
		FROM (SELECT object_id, cluster, api_group, resource, unnest([namespace, '']) AS namespace FROM internal.objects WHERE name <> '')
		JOIN (SELECT unnest(from_json(?, '[{"cluster": "VARCHAR", "api_group": "VARCHAR", "resource": "VARCHAR",
			"namespace": "VARCHAR", "earliest": "BIGINT", "version": "UBIGINT"}]'), recursive := true))
		USING (cluster, api_group, resource, namespace)`, tx.store.lastFrame.Load(), jsonText(marks))
}

// MarkAll makes every object pending from its start.
func (tx *Tx) MarkAll(ctx context.Context) {
	tx.outdateEffects(ctx)
	tx.exec(ctx, `INSERT INTO internal.pending (object_id, arrival, never_derived) SELECT object_id, rowid, false FROM internal.objects`)
}

// Queue lists the pending objects in order of arrival: either the CRDs, or all.
func (tx *Tx) Queue(ctx context.Context, onlyCRDs bool) ([]int64, error) {
	condition := "true"
	if onlyCRDs {
		condition = "object_id IN (SELECT object_id FROM internal.objects WHERE " + isCRD + ")"
	}
	return tx.ids(ctx, `SELECT object_id FROM internal.pending WHERE `+condition+` GROUP BY object_id ORDER BY min(arrival), object_id`)
}

// isCRD is model.Object.IsCRD in SQL.
const isCRD = "api_group = 'apiextensions.k8s.io' AND resource = 'customresourcedefinitions'"

func (tx *Tx) ids(ctx context.Context, query string, args ...any) (ids []int64, err error) {
	var id int64
	err = scan(ctx, tx.conn, query, args, []any{&id}, func() { ids = append(ids, id) })
	return ids, err
}

// News returns what is new for those of the objects that are pending.
func (tx *Tx) News(ctx context.Context, ids []int64) (map[int64]News, error) {
	pending := map[int64]News{}
	var (
		id   int64
		news News
	)
	err := scan(ctx, tx.conn, `
		SELECT object_id, min(coalesce(earliest, TIMESTAMP '0001-01-01')), coalesce(min(resource_version), 0), bool_or(never_derived)
		FROM internal.pending WHERE `+amongObjects+` GROUP BY object_id`,
		[]any{idList(ids)}, []any{&id, &news.Earliest, &news.ResourceVersion, &news.NeverDerived}, func() { pending[id] = news })
	return pending, err
}

// Unmark says that the objects' rows reflect all their evidence, and are yet to be joined.
func (tx *Tx) Unmark(ctx context.Context, ids []int64) {
	tx.MarkUnjoined(ctx, ids)
	tx.exec(ctx, `DELETE FROM internal.pending WHERE `+amongObjects, idList(ids))
}
