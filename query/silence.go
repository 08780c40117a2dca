package query

import (
	"context"
	"fmt"
	"time"
)

// ShortestSilence is how long any log must be without an event for that to be a hole.
const ShortestSilence = 15 * time.Minute

// In a log that is otherwise steady, a shorter pause is a hole too: one of shortestSteadySilence
// or more that is steadyFactor times as long as most of the pauses in the minutes around it.
const (
	shortestSteadySilence = time.Minute
	steadyFactor          = 6
	minutesAround         = 15
)

// LogPeriod is what one cluster's audit log covers of a period.
type LogPeriod struct {
	Cluster    string    `json:"cluster"`
	FirstEvent time.Time `json:"first_event"`
	LastEvent  time.Time `json:"last_event"`
	// Silences are the holes between the two, which have no event at all, not even a read.
	Silences []LogGap `json:"silences"`
	// StartsInHole and EndsInHole say that a hole lies across that end of the period.
	StartsInHole bool `json:"-" sql:"starts_in_hole"`
	EndsInHole   bool `json:"-" sql:"ends_in_hole"`
}

// LogGap runs from one event to the next.
type LogGap struct {
	After  time.Time `json:"after"`
	Before time.Time `json:"before"`
}

// LogPeriods says what the audit log covers of the filter's period, to the minute.
// A cluster without any event in the period has no row.
func LogPeriods(ctx context.Context, source Source, filter Filter) ([]LogPeriod, error) {
	params := Params{}
	cluster := Filter{Cluster: filter.Cluster}.Where(params, "")
	if filter.Object.Name != "" {
		cluster, params["cluster"] = "cluster = $cluster", filter.Object.Cluster
	} else if len(filter.Objects) > 0 {
		ofObjects := Filter{Cluster: filter.Cluster, Objects: filter.Objects}.Where(params, "")
		cluster = "cluster IN (SELECT cluster FROM objects WHERE " + ofObjects + ")"
	}
	// The minutes just outside the period show the log's pace too.
	margin := fmt.Sprintf("INTERVAL %d MINUTE", 2*minutesAround)
	within := func(last, first string) string {
		return Filter{Since: filter.Since}.Where(params, last) + ` AND ` + Filter{Until: filter.Until}.Where(params, first)
	}
	isHole := fmt.Sprintf(`pause >= %v OR pause >= greatest(%v, %d * quantile_cont(pause, 0.75) OVER around) AND count(pause) OVER around > 1`,
		ShortestSilence.Seconds(), shortestSteadySilence.Seconds(), steadyFactor)
	return Select[LogPeriod](ctx, source, Statement{`
		WITH paused AS (
			SELECT *, lag(last_event) OVER (PARTITION BY cluster ORDER BY minute) AS previous, epoch(first_event - previous) AS pause
			FROM activity WHERE ` + cluster + ` AND ` + within("last_event + "+margin, "first_event - "+margin) + `
		), judged AS (
			SELECT *, coalesce(` + isHole + `, false) AS after_hole FROM paused
			WINDOW around AS (PARTITION BY cluster ORDER BY minute
				ROWS BETWEEN ` + fmt.Sprintf("%d PRECEDING AND %[1]d FOLLOWING", minutesAround) + ` EXCLUDE CURRENT ROW)
		), minutes AS (
			SELECT *, lead(after_hole, 1, false) OVER (PARTITION BY cluster ORDER BY minute) AS before_hole FROM judged
			QUALIFY ` + within("last_event", "first_event") + `
		)
		SELECT cluster, min(first_event) AS first_event, max(last_event) AS last_event,
			coalesce(list({after: previous, before: first_event} ORDER BY minute)
				FILTER (after_hole AND ` + Filter{Since: filter.Since}.Where(params, "previous") + `), []) AS silences,
			arg_min(after_hole, minute) AS starts_in_hole, arg_max(before_hole, minute) AS ends_in_hole
		FROM minutes GROUP BY cluster ORDER BY cluster`, params})
}
