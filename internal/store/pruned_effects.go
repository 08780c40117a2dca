package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// A prune leaves some facts without those that explained them: a planned scale-down would be joined as an outage. So of
// the effects that began before a cluster's horizon, only those that were there at the prune are ever stored again.
var (
	_ = declare("prune_horizons", func(r *row, _ *struct{}) {
		r.name("cluster", "")
		r.timestamp("horizon", time.Time{})
	})
	_ = declare("spared_effects", func(r *row, _ *struct{}) {
		r.name("cluster", "")
		r.bigint("object_id", 0)
		r.text("effect", "")
		r.timestamp("started_at", time.Time{})
	})
)

// SpareEffects moves the horizon to a time, and spares the live effects from before it. Call HoldFindings first.
// An empty cluster stands for all.
func (tx *Tx) SpareEffects(ctx context.Context, cluster string, before time.Time) {
	// What began in the log's last seconds may yet turn out to be a symptom.
	tx.exec(ctx, `
		INSERT INTO internal.prune_horizons BY NAME
		SELECT cluster, least($1::TIMESTAMP, max(ts) - INTERVAL 10 SECOND) AS horizon
		FROM internal.steps JOIN internal.objects USING (object_id) WHERE $2 IN ('', cluster) GROUP BY cluster`, before, cluster)
	tx.exec(ctx, `DELETE FROM internal.prune_horizons WHERE rowid NOT IN (
		SELECT arg_max(rowid, horizon) FROM internal.prune_horizons GROUP BY cluster)`)
	tx.exec(ctx, `DELETE FROM internal.spared_effects WHERE $1 IN ('', cluster)`, cluster)
	tx.exec(ctx, `
		INSERT INTO internal.spared_effects BY NAME
		SELECT cluster, object_id, effect, started_at FROM `+liveEffects+` JOIN internal.prune_horizons USING (cluster)
		WHERE started_at < horizon AND $2 IN ('', cluster)`, before, cluster)
}

// PrunedEffects says which of one cluster's effects the prunes have left.
type PrunedEffects struct {
	horizon time.Time
	spared  map[effectKey]bool
	// unpruned holds the objects that have evidence from before the horizon, as those of an old log do that was ingested since.
	unpruned map[int64]bool
}

type effectKey struct {
	object    int64
	effect    model.Effect
	startedAt int64
}

// PrunedEffects reads what the prunes of a cluster have left.
func (tx *Tx) PrunedEffects(ctx context.Context, cluster string) (p PrunedEffects, _ error) {
	args := []any{cluster}
	err := scan(ctx, tx.conn, `SELECT horizon FROM internal.prune_horizons WHERE cluster = ?`, args, []any{&p.horizon}, func() {})
	if err != nil || p.horizon.IsZero() {
		return p, err
	}
	p.spared, p.unpruned = map[effectKey]bool{}, map[int64]bool{}
	var key effectKey
	err = scan(ctx, tx.conn, `SELECT object_id, effect, epoch_us(started_at) FROM internal.spared_effects WHERE cluster = ?`,
		args, []any{&key.object, &key.effect, &key.startedAt}, func() { p.spared[key] = true })
	if err != nil {
		return p, err
	}
	unpruned, err := tx.ids(ctx, `
		SELECT DISTINCT object_id FROM internal.chunks ANTI JOIN (FROM internal.checkpoints WHERE settled) USING (object_id)
		WHERE first_received < ?`, p.horizon)
	for _, id := range unpruned {
		p.unpruned[id] = true
	}
	return p, err
}

// Sift leaves out the damage that was pruned, and the judgements that rest on that alone.
func (p PrunedEffects) Sift(damage []model.Damage, judgements []model.Judgement) ([]model.Damage, []model.Judgement) {
	if p.horizon.IsZero() {
		return damage, judgements
	}
	damage = slices.DeleteFunc(damage, func(d model.Damage) bool {
		id := d.Object.ID()
		return d.StartedAt.Before(p.horizon) && !p.unpruned[id] && !p.spared[effectKey{id, d.Effect, d.StartedAt.UnixMicro()}]
	})
	named := map[string]bool{}
	for _, d := range damage {
		named[d.Recovery] = true
		if d.Cause != nil {
			named[d.Cause.AuditID] = true
		}
	}
	return damage, slices.DeleteFunc(judgements, func(j model.Judgement) bool { return !named[cmp.Or(j.AlongWith, j.AuditID)] })
}
