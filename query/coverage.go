package query

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// ResourceCoverage is how much the evidence shows of one resource.
type ResourceCoverage struct {
	Cluster   string    `json:"cluster"`
	Group     string    `json:"api_group"`
	Resource  string    `json:"resource"`
	Objects   int       `json:"objects"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Snapshots int       `json:"snapshots"`
	Levels    []string  `json:"levels"`

	// Writes are the creates, updates and patches that succeeded, of which the next five are shares.
	Writes       int `json:"writes"`
	WithBody     int `json:"with_body"`
	WithRequest  int `json:"with_request"`
	WithResponse int `json:"with_response"`
	Truncated    int `json:"truncated"`
	// EffectUnknown writes succeeded, but the evidence does not show what they changed.
	EffectUnknown int `json:"effect_unknown"`

	// Gaps are changes that no completed write explains, and writes never seen to complete. A pair of them counts once.
	Gaps int `json:"gaps"`
	// ReplaysChecked is how often the truth showed after a replay, and ReplaysAgreed how often the two were the same.
	ReplaysChecked int `json:"replays_checked"`
	ReplaysAgreed  int `json:"replays_agreed"`
	// Advice is what the user could do to know more.
	Advice Text `json:"advice"`
}

// Coverage says, for each resource, how much the evidence shows of the filter's period.
func Coverage(ctx context.Context, source Source, filter Filter) ([]ResourceCoverage, error) {
	params := Params{}
	rows, err := Select[ResourceCoverage](ctx, source, Statement{`
		SELECT cluster, api_group, resource, count(DISTINCT object_id) FILTER (name <> '') AS objects,
			min(ts) AS first_seen, max(ts) AS last_seen, count(*) FILTER (kind = 'snapshot') AS snapshots,
			list_sort(coalesce(list(DISTINCT level) FILTER (stored AND level IS NOT NULL), [])) AS levels,
			count(*) FILTER (stored) AS writes,
			count(*) FILTER (stored AND (has_request OR has_response)) AS with_body,
			count(*) FILTER (stored AND has_request) AS with_request,
			count(*) FILTER (stored AND has_response) AS with_response,
			count(*) FILTER (stored AND truncated) AS truncated,
			count(*) FILTER (stored AND outcome = 'accepted') AS effect_unknown,
			count(DISTINCT concat(object_id, coalesce(audit_id, seq::VARCHAR))) FILTER (kind = 'gap' OR outcome = 'unknown') AS gaps,
			count(replay_agreed) AS replays_checked, count(*) FILTER (replay_agreed) AS replays_agreed
		FROM (
			SELECT *, kind = 'write' AND ` + clause.StoresFields + ` AS stored
			FROM steps WHERE ` + clause.HasHistory + ` AND ` + filter.Where(params, "ts") + `)
		GROUP BY ALL ORDER BY cluster, writes DESC, resource, api_group`, params})
	for i := range rows {
		rows[i].Advice = rows[i].advice()
	}
	return rows, err
}

func (c ResourceCoverage) advice() Text {
	switch isSecret := c.Group == "" && c.Resource == "secrets"; {
	case c.Writes == 0 && c.Snapshots > 0:
		return "Only snapshots show these. Ingest the audit log to put users to the managers."
	case c.Truncated > 0:
		return "Some events were truncated. Raise the API server's --audit-log-truncate-max-event-size, or take snapshots."
	case c.WithBody < c.Writes && isSecret:
		return "Keep Secrets at Metadata level, and take snapshots (fieldtrail snapshot) to see which keys change."
	case c.WithBody < c.Writes && c.Snapshots == 0:
		return "Writes have no bodies and there is no snapshot. " +
			"Take one (fieldtrail snapshot), and log these at RequestResponse (fieldtrail policy)."
	case c.WithBody < c.Writes:
		return "Writes have no bodies. Log these at RequestResponse (fieldtrail policy), or take snapshots more often."
	case c.WithResponse < c.Writes:
		return "Results are replayed from requests. Log these at RequestResponse (fieldtrail policy), or check the replay with a snapshot."
	case c.Gaps > 0:
		return "Some writes are missing from the log. Ingest the logs of every API server; `fieldtrail query --run gaps` lists the holes."
	}
	return ""
}

var resultUnknown = `outcome = 'accepted' AND NOT has_response AND name <> '' AND subresource <> 'status' AND ` +
	clause.StoresFields + ` AND ` + clause.HasHistory + ` AND NOT ` + clause.IsHelmRelease

// unseen counts the writes under a filter in which a finding could hide.
type unseen struct {
	// Writes succeeded, but the log lacks their result and the analysis could not work it out.
	Writes int
	// Hidden leaves out those to Secrets unless they were asked about or cut short, since a good policy logs them without bodies.
	Hidden int
}

func countUnseen(ctx context.Context, source Source, filter Filter) (unseen, error) {
	params := Params{}
	counted := "truncated OR NOT (api_group = '' AND resource = 'secrets')"
	if filter.Object.IsSecret() {
		counted = "true"
	}
	return one[unseen](ctx, source, Statement{`
		SELECT count(*) AS writes, count(*) FILTER (` + counted + `) AS hidden
		FROM steps WHERE kind = 'write' AND ` + resultUnknown + ` AND ` + filter.Where(params, "ts"), params})
}

// countUnfinished counts the writes that were never seen to complete, to an object that was not seen since.
// One of the last minute before the log's end was most likely still running.
func countUnfinished(ctx context.Context, source Source, filter Filter) (int, error) {
	params := Params{}
	return count(ctx, source, Statement{`
		WITH begun AS (
			SELECT cluster, object_id, ts FROM steps
			WHERE kind = 'write' AND outcome = 'unknown' AND name <> '' AND subresource IN ('', 'scale')
				AND ` + clause.HasHistory + ` AND ` + filter.Where(params, "ts") + `
		), seen AS (
			SELECT object_id, max(ts) AS last_seen FROM steps SEMI JOIN begun USING (object_id)
			WHERE kind IN ('snapshot', 'gap') OR deleted OR has_response AND outcome IN ('changed', 'no-op') GROUP BY ALL
		), log AS (SELECT cluster, max(last_event) AS last_event FROM activity GROUP BY ALL)
		SELECT count(*) AS count FROM begun JOIN log USING (cluster) LEFT JOIN seen USING (object_id)
		WHERE ts < last_event - INTERVAL 1 MINUTE AND (last_seen IS NULL OR last_seen < ts)`, params})
}

// hasAny reports whether a relation has a row that meets a condition.
func hasAny(ctx context.Context, source Source, relation, condition string, params Params) (bool, error) {
	n, err := count(ctx, source, Statement{`SELECT count(*) AS count FROM (FROM ` + relation + ` WHERE ` + condition + ` LIMIT 1)`, params})
	return n > 0, err
}

// FirstSeen is when the evidence of an object begins.
func FirstSeen(ctx context.Context, source Source, object model.Object) (time.Time, error) {
	params := Params{}
	row, err := one[struct{ First time.Time }](ctx, source, Statement{
		`SELECT min(ts) AS first FROM steps WHERE ` + Filter{Object: object}.Where(params, ""), params})
	return row.First, err
}
