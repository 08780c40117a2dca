package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

// Prunable lists, in order of arrival, either the objects or the collections
// that have evidence from before a time. CRDs are never listed: their objects need every schema.
// An empty cluster stands for all.
func (tx *Tx) Prunable(ctx context.Context, cluster string, before time.Time, collections bool) ([]int64, error) {
	return tx.ids(ctx, `
		SELECT object_id FROM internal.objects
		JOIN (
			SELECT object_id, frame_id FROM internal.chunks WHERE first_received < $1
			UNION ALL SELECT object_id, frame_id FROM internal.checkpoints WHERE settled AND cut < $1
		) USING (object_id)
		WHERE $3 IN ('', cluster) AND (name = '') = $2 AND (name = '' OR NOT (`+isCRD+`))
		GROUP BY object_id ORDER BY min(frame_id)`, before, collections, cluster)
}

// spared says, by table, which of the rows from before a checkpoint outlive a prune. The row is called t.
// $3 is the time from which runs and tools' writes are needed to join the deploys.
var spared = map[string]string{
	"findings": `EXISTS (FROM internal.held_findings h WHERE h.object_id = t.object_id AND h.finding_id = t.finding_id)`,
	"comebacks": `EXISTS (FROM internal.standings s WHERE s.object_id = t.object_id AND s.thread = t.path AND s.state <> 'fixed')
		OR EXISTS (FROM internal.findings f SEMI JOIN internal.held_findings USING (object_id, finding_id)
			WHERE f.object_id = t.object_id AND f.path = t.path)`,
	"standings": `EXISTS (FROM internal.findings f WHERE f.object_id = t.object_id AND f.thread = t.thread)
		OR EXISTS (FROM internal.comebacks c WHERE c.object_id = t.object_id AND c.path = t.thread)`,
	"rollouts": `EXISTS (FROM internal.held_steps h WHERE h.object_id = t.object_id AND h.seq = t.seq)`,
	// A pod that runs may be of one of its workload's last few templates.
	"facts": `EXISTS (
			FROM internal.held_objects h WHERE h.object_id = t.object_id AND t.emitted_at > h.facts_after AND t.emitted_at <= h.facts_until)
		OR t.rowid IN (SELECT rowid FROM internal.facts WHERE starts_with(fact, '{"Revision"')
			QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY emitted_at DESC) <= 10)`,
	"runs":        runMayGoOn,
	"tool_writes": writeIsUnsettled,
	// A value that still stands keeps the change that set it.
	"changes": `t.rowid IN (
		SELECT c.rowid FROM internal.changes c
		JOIN (SELECT object_id, path, min(from_seq) AS from_seq FROM internal.held_changes GROUP BY ALL) USING (object_id, path)
		WHERE c.seq >= from_seq
	) OR t.rowid IN (
		SELECT c.rowid FROM internal.changes c JOIN ` + positions + ` USING (object_id) WHERE c.emitted_at <= p.seq
		QUALIFY c.op <> 'remove' AND row_number() OVER (PARTITION BY object_id, c.path ORDER BY c.seq DESC, c.op = 'baseline') = 1)`,
}

// DropSettledRows deletes the rows that each object emitted up to its position, unless they are spared.
// It keeps the steps that remaining rows name. deploysFrom is what SettleDeploys returned, or zero to spare all of deploys.
func (tx *Tx) DropSettledRows(ctx context.Context, upTo Positions, deploysFrom time.Time) {
	if len(upTo) == 0 {
		return
	}
	tx.fail(tx.store.allowForDeletes(ctx, tx.conn))
	tx.outdateEffects(ctx)
	// Standings go after the findings and comebacks that refer to them, and steps after all.
	var order []string
	stepsNamed := ""
	for _, t := range derivedTables() {
		if t.name != "steps" && t.name != "standings" {
			order = append(order, t.name)
		}
		for _, c := range t.columns {
			if c.namesStep {
				stepsNamed += fmt.Sprintf(" UNION ALL SELECT object_id, %s FROM internal.%s", c.column, t.name)
			}
		}
	}
	for _, table := range append(order, "standings") {
		isSpared, args := cmp.Or(spared[table], "false"), upTo.args()
		if strings.Contains(isSpared, "$3") {
			args = append(args, deploysFrom)
		}
		tx.exec(ctx, fmt.Sprintf(`DELETE FROM internal.%s WHERE rowid IN (
			SELECT t.rowid FROM internal.%[1]s t JOIN %s USING (object_id) WHERE t.emitted_at <= p.seq AND NOT (%s))`, table, positions,
			isSpared),
			args...)
	}
	// The last step keeps a quiet object listed, and the last ends of its lives tell whether it exists.
	tx.exec(ctx, `DELETE FROM internal.steps WHERE rowid IN (
		WITH old AS (
			SELECT s.rowid AS id, object_id, s.seq, s.deleted,
				s.created OR s.kind = 'snapshot' OR coalesce(s.outcome = 'changed', false) AS alive
			FROM internal.steps s JOIN `+positions+` USING (object_id) WHERE s.seq <= p.seq
		), needed AS (
			SELECT object_id, unnest([max(seq), max(seq) FILTER (deleted), max(seq) FILTER (alive)]) AS seq FROM old GROUP BY object_id
			UNION ALL FROM internal.held_steps
			UNION ALL SELECT object_id, seq FROM internal.tool_writes
			`+stepsNamed+`
		)
		SELECT id FROM old ANTI JOIN needed USING (object_id, seq))`, upTo.args()...)
}

// DropObjects deletes objects and their derived rows. Their frames are for DropFrames.
func (tx *Tx) DropObjects(ctx context.Context, ids []int64) {
	if len(ids) == 0 {
		return
	}
	tx.fail(tx.store.allowForDeletes(ctx, tx.conn))
	list := idList(ids)
	for _, table := range derivedTables() {
		tx.exec(ctx, "DELETE FROM internal."+table.name+" WHERE "+amongObjects, list)
	}
	tx.exec(ctx, "DELETE FROM internal.objects WHERE "+amongObjects, list)
}

// DropActivity forgets that the log covered the time before a moment, and what it lacked then. An empty cluster stands for all.
// A log's last minute stays, since whether a symptom or a finding has lasted depends on how far the log goes.
func (tx *Tx) DropActivity(ctx context.Context, cluster string, before time.Time) {
	tx.exec(ctx, `DELETE FROM internal.shortfalls WHERE until < $1 AND $2 IN ('', cluster)`, before, cluster)
	tx.exec(ctx, `DELETE FROM internal.activity a WHERE last_event < $1 AND $2 IN ('', cluster)
		AND last_event < (SELECT max(last_event) FROM internal.activity b WHERE b.cluster = a.cluster)`, before, cluster)
	tx.exec(ctx, `UPDATE internal.activity SET first_event = least($1, last_event) WHERE first_event < $1 AND $2 IN ('', cluster)`,
		before, cluster)
}
