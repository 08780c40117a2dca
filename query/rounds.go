package query

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// FieldRounds is a Contest, and how its rounds went.
type FieldRounds struct {
	Contest
	Reverted bool `json:"reverted"`
	Rollouts int  `json:"rollouts"`
	// Writes is a checksum of the steps that made the rounds.
	Writes uint64 `json:"writes"`
	Trend  []struct {
		Bucket int `json:"key"`
		Rounds int `json:"value"`
	} `json:"trend"`
}

// Rounds sums up each contested field's rounds under the filter, the most first, with a trend over equal parts of since to until.
// Rounds from lookBack on count towards whether a field is contested.
func Rounds(ctx context.Context, source Source, filter Filter, lookBack, since, until time.Time, parts int) iter.Seq2[FieldRounds, error] {
	params := Params{}
	bucket := `least((epoch_us(ts) - ` + bindNumber(params, "start", since.UnixMicro()) + `) // ` +
		bindNumber(params, "width", (until.UnixMicro()-since.UnixMicro())/int64(parts)+1) + `, ` + strconv.Itoa(parts-1) + `)`
	return Stream[FieldRounds](ctx, source, Statement{contests(params, filter, lookBack, mostRoundsFirst) + `, courses AS (
			SELECT object_id, path, bool_or(reverted) AS reverted, count(rolled) FILTER (in_template) AS rollouts,
				bit_xor(md5_number_lower(object_id || ' ' || seq)) AS writes, map_entries(histogram(greatest(` + bucket + `, 0))) AS trend
			FROM (SELECT object_id, path, seq, ts, ` + clause.InPodTemplate + ` AS in_template, bool_or(cause = 'revert') AS reverted
				FROM rounds GROUP BY ALL)
			LEFT JOIN (SELECT object_id, seq, true AS rolled FROM rollouts) USING (object_id, seq)
			GROUP BY ALL
		)
		FROM described JOIN courses USING (object_id, path)
		ORDER BY rounds DESC, cluster, namespace, name, path, resource, api_group`, params})
}
