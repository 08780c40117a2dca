package store

import (
	"context"
	"time"
)

// A settled deploy ended before a prune. The rows that it was joined from are gone, so it is never joined again.
var _ = declare("settled_deploys", func(r *row, _ *struct{}) { r.text("deploy_id", "") })

const (
	isSettled = `deploy_id IN (SELECT deploy_id FROM internal.settled_deploys)`
	// runEnds allows a run whose end is not known as long as run_windows does.
	runEnds = `coalesce(ended_at, started_at + INTERVAL 1 HOUR)`

	// These are conditions on a row t of runs or tool_writes, where $3 is what SettleDeploys returned.
	runMayGoOn       = `coalesce(` + runEnds + ` >= $3, true)`
	writeIsUnsettled = `t.ts >= $3 AND NOT EXISTS (
		FROM internal.joined_deploy_writes w WHERE w.object_id = t.object_id AND w.seq = t.seq AND ` + isSettled + `)`
)

// unbrokenUntil is the tools' writes from $1 on, with those of the day before that lead up to them without a pause.
// A client that does not pause has its runs told apart by counting from the start, so they are settled together.
const unbrokenUntil = `(
	WITH paused AS (
		SELECT series, ts, object_id, seq, ts - lag(ts) OVER (PARTITION BY series ORDER BY ts) > INTERVAL 1 MINUTE AS is_after_pause
		FROM internal.tool_writes WHERE ts >= $1::TIMESTAMP - INTERVAL 1 DAY
	), bursts AS (
		SELECT *, count(*) FILTER (is_after_pause) OVER (PARTITION BY series ORDER BY ts) AS burst FROM paused
	)
	SELECT object_id, seq FROM bursts QUALIFY max(ts) OVER (PARTITION BY series, burst) >= $1)`

// SettleDeploys settles the deploys that ended before a time, and holds the objects of the others. It returns
// when the first of those began: runs and writes are needed from then on. An empty cluster stands for all.
func (tx *Tx) SettleDeploys(ctx context.Context, cluster string, before time.Time) (neededFrom time.Time, _ error) {
	tx.exec(ctx, `
		INSERT INTO internal.settled_deploys
		SELECT deploy_id FROM internal.joined_deploys
		ANTI JOIN (FROM internal.joined_deploy_writes SEMI JOIN `+unbrokenUntil+` USING (object_id, seq)) USING (deploy_id)
		WHERE `+runEnds+` < $1 AND $2 IN ('', cluster) AND NOT `+isSettled, before, cluster)
	tx.fail(tx.conn.QueryRowContext(ctx, `
		SELECT least(min(started_at), $1::TIMESTAMP) FROM internal.joined_deploys WHERE $2 IN ('', cluster) AND NOT `+isSettled,
		before, cluster).Scan(&neededFrom))
	tx.exec(ctx, `
		INSERT INTO internal.held_objects BY NAME
		SELECT object_id FROM internal.joined_deploy_writes WHERE NOT `+isSettled+`
		UNION SELECT object_id FROM internal.runs WHERE `+runEnds+` >= $1`, neededFrom)
	return neededFrom, tx.err
}

// DropSettledDeploys deletes those of which no write is left, and that no object still tells of.
func (tx *Tx) DropSettledDeploys(ctx context.Context) {
	tx.fail(tx.store.allowForDeletes(ctx, tx.conn))
	tx.exec(ctx, `
		DELETE FROM internal.joined_deploy_writes w WHERE `+isSettled+`
			AND NOT EXISTS (FROM internal.steps s WHERE s.object_id = w.object_id AND s.seq = w.seq);

		DELETE FROM internal.joined_deploys d WHERE `+isSettled+`
			AND NOT EXISTS (FROM internal.joined_deploy_writes w WHERE w.deploy_id = d.deploy_id)
			AND NOT EXISTS (FROM internal.run_windows r WHERE r.deploy_id = d.deploy_id);

		DELETE FROM internal.settled_deploys WHERE deploy_id NOT IN (SELECT deploy_id FROM internal.joined_deploys)`)
}
