package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// These tables list what the running prune must spare: all that is open, and all that explains it. They are empty otherwise.
var (
	_ = declare("held_findings", func(r *row, _ *struct{}) {
		r.bigint("object_id", 0)
		r.text("finding_id", "")
	})
	addHeldStep = declare("held_steps", func(r *row, step *ofObject[int]) {
		r.bigint("object_id", step.id)
		r.integer("seq", step.value)
	})
	// A field's changes are held from one on. With one of them missing, the value before it would seem to have stood for longer.
	addHeldChanges = declare("held_changes", func(r *row, c *ofObject[model.Change]) {
		r.bigint("object_id", c.id)
		r.text("path", string(c.value.Path))
		r.integer("from_seq", c.value.Seq)
	})
	// An object is held even if it is gone. So are the facts that it emitted after facts_after and up to facts_until, if those are set.
	_ = declare("held_objects", func(r *row, _ *struct{}) {
		r.bigint("object_id", 0)
		r.integer("facts_after", 0)
		r.integer("facts_until", 0)
	})
)

// ReleaseHolds ends a prune, or clears what an interrupted one left.
func (tx *Tx) ReleaseHolds(ctx context.Context) {
	for _, held := range []string{"findings", "steps", "changes", "objects"} {
		tx.exec(ctx, `DELETE FROM internal.held_`+held)
	}
}

// HoldFindings holds those that are not fixed, with the writes of both their sides, and every round of a fight that is not.
func (tx *Tx) HoldFindings(ctx context.Context) {
	tx.exec(ctx, `
		INSERT INTO internal.held_findings BY NAME
		SELECT object_id, finding_id FROM findings WHERE state <> 'fixed'
		UNION
		SELECT object_id, finding_id FROM contest_rounds SEMI JOIN (FROM contested WHERE state <> 'fixed') USING (object_id, path)
		WHERE finding_id IS NOT NULL;

		INSERT INTO internal.held_objects BY NAME
		SELECT object_id FROM internal.held_findings
		UNION SELECT object_id FROM contested WHERE state <> 'fixed'
		-- These show once the log has gone on for a while.
		UNION SELECT object_id FROM internal.findings ANTI JOIN findings USING (object_id, finding_id)`)
	// A thread that is fixed only as things stand may be open again after the next write. That is no reason to hold a deleted object.
	tx.exec(ctx, `
		INSERT INTO internal.held_findings BY NAME
		SELECT object_id, finding_id FROM internal.findings
		SEMI JOIN (FROM internal.standings WHERE emitted_at = $1 AND state = 'fixed') USING (object_id, thread)`, model.AtEnd)
	const sides = `(
		WITH held AS (FROM internal.findings SEMI JOIN internal.held_findings USING (object_id, finding_id))
		SELECT object_id, path, seq FROM held
		UNION SELECT object_id, path, seq
		FROM internal.steps JOIN (SELECT object_id, path, unnest([audit_id, other_audit_id]) AS audit_id FROM held)
		USING (object_id, audit_id))`
	tx.exec(ctx, `INSERT INTO internal.held_steps BY NAME SELECT DISTINCT object_id, seq FROM `+sides)
	tx.exec(ctx, `INSERT INTO internal.held_changes BY NAME SELECT object_id, path, min(seq) AS from_seq FROM `+sides+` GROUP BY ALL`)
}

// leadUp is how long before a symptom or its cause the history may bear on the verdict. A daily job last ran well a day ago.
const leadUp = 25 * time.Hour

// liveEffects are the effects that last until $1 or beyond, or on which the state or the advice of a remaining finding depends.
// An object's checkpoint can lie a little before $1, so those that ended just before it count too.
var liveEffects = fmt.Sprintf(`(
	WITH remaining AS (
		SELECT audit_id FROM internal.findings
		WHERE emitted_at = %d OR (object_id, finding_id) IN (SELECT (object_id, finding_id) FROM internal.held_findings)
		UNION SELECT audit_id FROM internal.joined_findings WHERE state <> 'fixed'
	)
	FROM internal.joined_effects
	LEFT JOIN (SELECT cluster, max(last_event) AS log_ends_at FROM internal.activity GROUP BY cluster) USING (cluster)
	WHERE coalesce(ended_at, if(lapses_at <= log_ends_at, lapses_at, NULL), 'infinity') >= $1::TIMESTAMP - INTERVAL 10 SECOND
		OR effect <> 'pod-deleted' AND (audit_id IN (FROM remaining) OR recovered_by IN (FROM remaining)))`, model.AtEnd)

// HeldPlace is a namespace with effects that a prune must leave as they are.
type HeldPlace struct {
	Place
	// Since is the time from which the stage that joins objects needs all that it has read for them.
	Since time.Time
	// Read lists the namespaces in which it has read.
	Read []string
}

// liveJoinedFindings are those that are not fixed, or from $1 or later. They are joined again after a prune, as effects are.
const liveJoinedFindings = `(FROM internal.joined_findings WHERE state <> 'fixed' OR ts >= $1::TIMESTAMP - INTERVAL 10 SECOND)`

// HoldEffects holds the writes that live effects and joined findings name, and lists the effects' places in order.
// Call HoldFindings first.
func (tx *Tx) HoldEffects(ctx context.Context, before time.Time) (places []HeldPlace, _ error) {
	named := `FROM internal.steps WHERE audit_id IN (
		SELECT unnest([audit_id, trigger_id, recovered_by] || coalesce(suspects::JSON ->> '$[*].audit_id', [])) FROM ` + liveEffects + `
		UNION SELECT unnest([audit_id, other_audit_id]) FROM ` + liveJoinedFindings + `)`
	tx.exec(ctx, `INSERT INTO internal.held_steps BY NAME SELECT object_id, seq `+named, before)
	tx.exec(ctx, `INSERT INTO internal.held_objects BY NAME SELECT DISTINCT object_id `+named, before)
	var (
		place HeldPlace
		read  string
	)
	err := scan(ctx, tx.conn, `
		SELECT cluster, namespace, min(least(started_at, (cause::JSON ->> 'ts')::TIMESTAMP)), min(read)
		FROM `+liveEffects+` JOIN internal.joined_places USING (cluster, namespace) GROUP BY ALL ORDER BY ALL`,
		[]any{before}, []any{&place.Cluster, &place.Namespace, &place.Since, &read}, func() {
			held := HeldPlace{Place: place.Place, Since: place.Since.Add(-leadUp)}
			tx.fail(json.Unmarshal([]byte(read), &held.Read))
			places = append(places, held)
		})
	return places, err
}

// HoldFacts holds the facts that the objects of each place have emitted since a time, and
// those around each live joined finding. It holds their objects too.
func (tx *Tx) HoldFacts(ctx context.Context, since map[Place]time.Time, before time.Time) {
	type bound struct {
		Place
		Since int64 `json:"since"`
	}
	bounds := []bound{}
	for place, start := range since {
		bounds = append(bounds, bound{place, start.UnixMicro()})
	}
	tx.exec(ctx, `
		INSERT INTO internal.held_objects BY NAME
		WITH windows AS (
			SELECT cluster, namespace, make_timestamp(since) AS since, 'infinity'::TIMESTAMP AS until
			FROM (SELECT unnest(from_json($2, '[{"cluster": "VARCHAR", "namespace": "VARCHAR", "since": "BIGINT"}]'), recursive := true))
			UNION
			SELECT cluster, unnest(read::JSON::VARCHAR[]), day - INTERVAL 1 DAY, day + INTERVAL 2 DAY
			FROM (SELECT DISTINCT cluster, namespace, date_trunc('day', ts) AS day FROM `+liveJoinedFindings+`)
			JOIN internal.joined_places USING (cluster, namespace)
		)
		SELECT object_id, coalesce(max(seq) FILTER (ts < since), -1) AS facts_after,
			coalesce(min(seq) FILTER (ts > until), max(seq)) AS facts_until
		FROM internal.steps JOIN internal.objects USING (object_id) JOIN windows USING (cluster, namespace)
		WHERE object_id IN (SELECT object_id FROM internal.facts)
		GROUP BY object_id, since, until HAVING bool_or(ts BETWEEN since AND until)`, before, jsonText(bounds))
}

// HoldEdit holds an edit's step and the changes of its fields, unless its object is gone and not held.
func (tx *Tx) HoldEdit(edit model.Edit) {
	id := edit.Object.ID()
	addHeldStep(tx, &ofObject[int]{id, edit.Seq})
	for _, field := range edit.Fields {
		addHeldChanges(tx, &ofObject[model.Change]{id, model.Change{Path: field.Path, Seq: edit.Seq}})
	}
}

// HoldAllJoinable is for a shard, which cannot tell what the stage that joins objects will need of it.
func (tx *Tx) HoldAllJoinable(ctx context.Context) {
	tx.exec(ctx, `
		INSERT INTO internal.held_objects BY NAME
		SELECT object_id, -1 AS facts_after, `+strconv.Itoa(model.AtEnd)+` AS facts_until FROM (
			SELECT object_id FROM internal.facts UNION SELECT object_id FROM internal.runs UNION SELECT object_id
			FROM internal.tool_writes);

		INSERT INTO internal.held_steps BY NAME
		SELECT object_id, seq FROM internal.steps SEMI JOIN internal.facts USING (object_id)
		WHERE subresource IS DISTINCT FROM 'status'
		AND (NOT control_plane OR subresource = 'scale' OR NOT starts_with(username, 'system:'));

		INSERT INTO internal.held_changes BY NAME
		SELECT object_id, path, min(seq) AS from_seq FROM internal.changes SEMI JOIN internal.held_steps USING (object_id, seq)
		WHERE NOT starts_with(path, chr(31) || '.status') GROUP BY ALL`)
}

// HeldObjects lists the objects that must stay even if they are gone.
func (tx *Tx) HeldObjects(ctx context.Context) ([]int64, error) {
	return tx.ids(ctx, `SELECT DISTINCT object_id FROM internal.held_objects`)
}
