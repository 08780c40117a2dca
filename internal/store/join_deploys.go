package store

import (
	"context"
	"database/sql"
	"time"
)

// The results of the views deploy_writes_from and deploys_from, and a digest of each day's rows that they were joined from.
var (
	_ = declare("joined_deploy_writes", func(r *row, _ *struct{}) {
		r.bigint("object_id", 0)
		r.integer("seq", 0)
		r.text("audit_id", "")
		r.timestamp("ts", time.Time{})
		r.text("deploy_id", "")
	})
	_ = declare("joined_deploys", func(r *row, _ *struct{}) {
		for _, column := range []string{"cluster", "namespace", "name", "deploy_id", "tool", "revision", "action", "status", "chart"} {
			r.text(column, "")
		}
		r.text("username", "")
		r.text("initiated_by", "")
		r.timestamp("started_at", time.Time{})
		r.timestamp("ended_at", time.Time{})
		r.text("evidence", "")
		r.text("principal", "")
		r.text("requested_by", "")
		r.integer("rollback_to", 0)
		r.text("change_cause", "")
		r.bigint("writes", 0)
	})
	_ = declare("joined_days", func(r *row, _ *struct{}) {
		r.timestamp("day", time.Time{})
		r.version("digest", 0)
	})
)

// longestDeploy is how far one deploy reaches, so a changed row can alter no deploy that began longer before it.
const longestDeploy = 24 * time.Hour

// digestsByDay counts a run on the day on which it began and on the day on which it ended. A run that
// only grows longer thus leaves its first day as it was.
const digestsByDay = `
	SELECT date_trunc('day', ts) AS day, bit_xor(digest) AS digest FROM (
		SELECT ts, hash(w) AS digest FROM (SELECT * EXCLUDE (emitted_at) FROM internal.tool_writes) w
		UNION ALL SELECT started_at, hash(r) FROM (SELECT * EXCLUDE (emitted_at, ended_at) FROM internal.runs) r
		UNION ALL SELECT ended_at, hash(r) FROM (SELECT * EXCLUDE (emitted_at) FROM internal.runs) r
	) WHERE ts IS NOT NULL GROUP BY day`

// JoinDeploys brings the stored deploys up to date, from the first day whose writes or runs have changed.
func (tx *Tx) JoinDeploys(ctx context.Context) error {
	tx.exec(ctx, `CREATE TEMPORARY TABLE present_days AS `+digestsByDay)
	defer tx.exec(ctx, `DROP TABLE present_days`)
	var firstChanged sql.NullTime
	tx.fail(tx.conn.QueryRowContext(ctx, `
		SELECT min(day) FROM present_days present FULL JOIN internal.joined_days joined USING (day)
		WHERE present.digest IS DISTINCT FROM joined.digest`).Scan(&firstChanged))
	if tx.err != nil || !firstChanged.Valid {
		return tx.err
	}

	replaceFrom := firstChanged.Time.Add(-longestDeploy)
	readFrom := replaceFrom.Add(-longestDeploy)
	tx.exec(ctx, `DELETE FROM internal.joined_deploy_writes WHERE ts >= $1 AND NOT `+isSettled, replaceFrom)
	tx.exec(ctx, `INSERT INTO internal.joined_deploy_writes BY NAME
		FROM internal.deploy_writes_from($2::TIMESTAMP) ANTI JOIN internal.joined_deploy_writes USING (object_id, seq)
		WHERE ts >= $1 AND NOT `+isSettled, replaceFrom, readFrom)
	tx.exec(ctx, `DELETE FROM internal.joined_deploys WHERE started_at >= $1 AND NOT `+isSettled, replaceFrom)
	tx.exec(ctx, `INSERT INTO internal.joined_deploys BY NAME
		FROM internal.deploys_from($2::TIMESTAMP) WHERE started_at >= $1 AND NOT `+isSettled, replaceFrom, readFrom)
	tx.exec(ctx, `DELETE FROM internal.joined_days`)
	tx.exec(ctx, `INSERT INTO internal.joined_days BY NAME FROM present_days`)
	return tx.err
}
