package query

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Lane is the values of one field through a period.
type Lane struct {
	FieldKey
	Parsed model.Path `json:"-"`
	// Spans are in storage order. Of too many, the first and the last are kept.
	Spans []LaneSpan `json:"spans"`
}

// LaneOf is a field's lane, yet without spans.
func LaneOf(object model.Object, path model.Path) Lane {
	return Lane{FieldKey{object, Text(path.String())}, path, []LaneSpan{}}
}

// LaneSpan is a stretch in which a field kept one value, or stayed removed.
type LaneSpan struct {
	Seq  int       `json:"seq"`
	From time.Time `json:"from"`
	// To is nil if the value stood to the end of the evidence.
	To    *time.Time  `json:"to"`
	Value model.Value `json:"value"`
	Op    model.Op    `json:"op"`
	// Manager and Username set the value. They are unknown for a value that was there when the evidence began.
	Manager  Text           `json:"manager"`
	Username Text           `json:"username"`
	Origin   model.Origin   `json:"origin,omitempty"`
	Webhook  Text           `json:"webhook"`
	StepKind model.StepKind `json:"step_kind,omitempty"`
	// Owners are the managers that managedFields named as the span began.
	Owners []string `json:"owners"`
	// Evidence is inferred, too, if a write of unknown effect falls within the span.
	Evidence model.Evidence `json:"evidence"`
	// Skipped counts the spans left out just before this one.
	Skipped int `json:"skipped"`

	Principal Text `json:"principal"`
}

// Actor is who set the value.
func (s LaneSpan) Actor() model.Actor { return actor(s.Manager, s.Username, s.Principal) }

const (
	mostSpans        = 1200
	mostSpansPerLane = 400
)

// SpansPerLane is how many spans each of so many lanes has room for.
func SpansPerLane(lanes int) int { return min(mostSpans/max(lanes, 1), mostSpansPerLane) }

func bindNumber[T int | int64](params Params, name string, number T) string {
	params[name] = strconv.FormatInt(int64(number), 10)
	return "$" + name + "::VARCHAR::BIGINT"
}

// laneKeys is a subquery of the columns lane, object_id and path.
func laneKeys(params Params, fields []Lane) string {
	rows := []string{"SELECT 0 AS lane, 0::BIGINT AS object_id, '' AS path WHERE false"}
	for i, field := range fields {
		n := strconv.Itoa(i)
		params["path"+n] = string(field.Path)
		rows = append(rows, "SELECT "+n+", "+bindNumber(params, "object"+n, field.ID())+", $path"+n+"::VARCHAR")
	}
	return "(" + strings.Join(rows, " UNION ALL ") + ")"
}

// clipped is SQL for a JSON column in which a huge value gives way to a string of its start.
func clipped(column string) string {
	return `if(length(` + column + `) > 4096, to_json(left(` + column + `->>'$', 4096) || '…'), ` + column + `)`
}

// fromEitherEnd numbers a window's rows 1, 2, … from the first and from the last.
func fromEitherEnd(partition string) string {
	return `least(row_number() OVER (PARTITION BY ` + partition + ` ORDER BY seq),
		row_number() OVER (PARTITION BY ` + partition + ` ORDER BY seq DESC))`
}

// Lanes follows the fields of some lanes through the filter's period.
func Lanes(ctx context.Context, source Source, filter Filter, fields []Lane) ([]Lane, error) {
	lanes := append([]Lane{}, fields...)
	if len(fields) == 0 {
		return lanes, nil
	}
	params := Params{}
	// Constants, unlike a join, let DuckDB skip the other objects before it evaluates the views.
	ids := make([]string, len(fields))
	for i, field := range fields {
		ids[i] = bindNumber(params, "object"+strconv.Itoa(i), field.ID())
	}
	objects := "object_id IN (" + strings.Join(ids, ", ") + ")"
	// A span does not know its field, so the veil goes over the lanes once they are put together.
	source, veil := unveil(source)
	rows, err := Select[struct {
		LaneSpan
		Lane int `json:"lane"`
	}](ctx, source, Statement{`
		WITH lanes AS ` + laneKeys(params, fields) + `, deletions AS (
			SELECT object_id, seq, ts FROM steps WHERE deleted AND ` + objects + `
		), events AS (
			SELECT lane, object_id, path, seq, ts, op, ` + clipped("new_value") + ` AS value,
				manager, username, principal, origin, webhook, step_kind, evidence
			FROM ` + filter.Named(params, "field_changes", "principal") + ` JOIN lanes USING (object_id, path)
			ANTI JOIN deletions USING (object_id, seq) WHERE ` + objects + `
			UNION ALL BY NAME
			SELECT lane, object_id, path, from_seq AS seq, valid_from AS ts, op, ` + clipped("value") + ` AS value, evidence
			FROM field_values JOIN lanes USING (object_id, path) WHERE op = 'baseline' AND ` + objects + `
			UNION ALL BY NAME
			SELECT lane, seq, ts, 'delete' AS op FROM deletions JOIN lanes USING (object_id)
		), spans AS (
			SELECT *, lead(seq) OVER field AS to_seq, lead(ts) OVER field AS "to"
			FROM events WINDOW field AS (PARTITION BY lane ORDER BY seq, op <> 'baseline', op = 'delete')
		), kept AS (
			SELECT *, row_number() OVER (PARTITION BY lane ORDER BY seq, op <> 'baseline') AS place
			FROM spans
			WHERE op <> 'delete' AND ` + Filter{Until: filter.Until}.Where(params, "ts") + `
				AND ("to" IS NULL OR ` + Filter{Since: filter.Since}.Where(params, `"to"`) + `)
			QUALIFY ` + fromEitherEnd("lane") + ` <= ` + bindNumber(params, "half", SpansPerLane(len(fields))/2) + `
		), unseen AS (
			SELECT object_id, seq FROM steps WHERE ` + objects + ` AND ` + clause.UnseenWrite(objects) + `
		)
		SELECT lane, seq, ts AS "from", "to", value, op, manager, username, principal, origin, webhook, step_kind,
			if(EXISTS (FROM unseen u WHERE u.object_id = k.object_id AND u.seq > k.seq AND u.seq < coalesce(k.to_seq, u.seq + 1)),
				'inferred', evidence) AS evidence,
			coalesce((SELECT list_sort(list(DISTINCT o.manager)) FROM (FROM ownership WHERE ` + objects + `) o
				WHERE o.object_id = k.object_id AND o.path = k.path
					AND o.from_seq <= k.seq AND k.seq < coalesce(o.to_seq, k.seq + 1)), []) AS owners,
			place - 1 - lag(place, 1, 0) OVER (PARTITION BY lane ORDER BY place) AS skipped
		FROM kept k ORDER BY lane, place`, params})
	for _, row := range rows {
		lanes[row.Lane].Spans = append(lanes[row.Lane].Spans, row.LaneSpan)
	}
	return Hide(veil, lanes), err
}

// ChangedFields gives some lanes their context: at most n other fields that changed, above all on the same objects.
func ChangedFields(ctx context.Context, source Source, filter Filter, fields []Lane, n int) ([]Lane, error) {
	if n <= 0 {
		return nil, nil
	}
	params := Params{}
	scope := filter.Where(params, "ts")
	changed, err := Select[Lane](ctx, source, Statement{`
		WITH lanes AS ` + laneKeys(params, fields) + `
		SELECT cluster, api_group, resource, namespace, name, path, path_elements, [] AS spans
		FROM field_changes c
		ANTI JOIN lanes USING (object_id, path)
		SEMI JOIN (FROM steps WHERE NOT created AND NOT ` + clause.ByControlPlane + ` AND ` + scope + `) USING (object_id, seq)
		WHERE quieted_by IS NULL AND NOT companion AND step_kind <> 'correction' AND ` + scope + `
		GROUP BY cluster, api_group, resource, namespace, name, path, path_elements, object_id
		ORDER BY object_id IN (SELECT object_id FROM lanes) DESC, count(*) DESC, object_id, path
		LIMIT ` + bindNumber(params, "room", n), params})
	return changed, err
}
