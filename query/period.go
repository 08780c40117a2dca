package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// PeriodCoverage is what an answer is about, and how much evidence it rests on. Every caveat is worded from it.
type PeriodCoverage struct {
	Cluster   Text `json:"cluster"`
	Namespace Text `json:"namespace"`
	// Namespaces takes the place of Namespace if there are several.
	Namespaces []string `json:"namespaces,omitempty"`
	// Object is one object, or every object of a resource if it has no Name.
	Object *model.Object `json:"object"`
	// Selection says how the objects were chosen, if there are several.
	Selection string `json:"selection,omitempty"`
	// Asked is the filter as it was given.
	Asked Filter `json:"-"`
	// Since and Until are the period. An end that was left open is that of the evidence.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`

	// Logs has an entry for each cluster in scope, even one that logged nothing.
	Logs []LogCover `json:"logs"`
	// UnseenWrites succeeded with an unknown effect, so that a finding could hide in them.
	UnseenWrites int `json:"unseen_writes"`
	// HiddenWrites are those of them that no good policy hides, as it does a Secret's.
	HiddenWrites int `json:"-"`
	// UnfinishedWrites were never seen to complete, and nothing shows their objects since.
	UnfinishedWrites int `json:"unfinished_writes"`
	// Unlogged are resources that must have been written, as their controllers show, and of which the log has no write at all.
	Unlogged []string `json:"-"`
	// NothingInScope is set if the evidence has no object in the scope, at any time.
	NothingInScope bool `json:"nothing_in_scope"`
	// NoBodies is set if every write is unseen, so that no override could show.
	NoBodies bool `json:"blind"`
	// Shortfalls are evidence that is known to be missing, or is not yet analyzed.
	Shortfalls []model.Shortfall `json:"shortfalls"`
}

// LogCover is how much of a period one cluster's audit log covers.
type LogCover struct {
	Cluster string `json:"cluster"`
	// Share is 0 if the log has no event in the period, and 1 if it has no gaps.
	Share float64  `json:"share"`
	Gaps  []LogGap `json:"gaps"`
	// Log is zero if there is no event in the period.
	Log LogPeriod `json:"-"`
}

// EndsEarly reports whether the log stops well before the period does.
func (c LogCover) EndsEarly() bool {
	return slices.ContainsFunc(c.Gaps, func(gap LogGap) bool { return gap.After.Equal(c.Log.LastEvent) })
}

// Share is the part of the period that the logs cover, averaged over the clusters.
func (c PeriodCoverage) Share() float64 {
	var sum float64
	for _, log := range c.Logs {
		sum += log.Share
	}
	return sum / float64(max(len(c.Logs), 1))
}

// HasLog reports whether there is any audit event in the period.
func (c PeriodCoverage) HasLog() bool { return c.Share() > 0 }

// Complete reports whether a finding could hide nowhere.
func (c PeriodCoverage) Complete() bool {
	return c.Share() == 1 && c.UnseenWrites == 0 && len(c.BlindSpots()) == 0
}

// CoverageOf says how much the evidence shows of the filter's scope and period.
func CoverageOf(ctx context.Context, source Source, filter Filter) (PeriodCoverage, error) {
	c := PeriodCoverage{Cluster: Text(filter.Cluster), Namespace: Text(filter.Namespace), Namespaces: filter.Namespaces,
		Selection: filter.Selection, Asked: filter, Since: filter.Since, Until: filter.Until}
	if filter.Object.Resource != "" {
		c.Object = &filter.Object
	}
	shortfalls, err := Shortfalls(ctx, source, filter)
	if err != nil {
		return c, err
	}
	// Rows that an earlier release derived lack only details.
	c.Shortfalls = slices.DeleteFunc(shortfalls, func(s model.Shortfall) bool { return s.Kind == model.ShortfallOutdated })
	periods, err := LogPeriods(ctx, source, filter)
	if err != nil {
		return c, err
	}
	params := Params{}
	steps, err := one[struct {
		First, Last time.Time
		Unfinished  int
		Rollouts    int
	}](ctx, source, Statement{`
		SELECT min(ts) AS first, max(ts) AS last, count(*) FILTER (outcome = 'unknown') AS unfinished,
			count(*) FILTER (` + beginsRollout + `) AS rollouts
		FROM steps WHERE ` + clause.HasHistory + ` AND ` + filter.Where(params, "ts"), params})
	if err == nil && steps.Unfinished > 0 {
		c.UnfinishedWrites, err = countUnfinished(ctx, source, filter)
	}
	if err == nil && steps.Rollouts > 0 {
		c.Unlogged, err = unloggedOwners(ctx, source, filter)
	}
	if err == nil && steps.First.IsZero() {
		c.NothingInScope, err = isEmptyScope(ctx, source, filter)
	}
	if err != nil {
		return c, err
	}
	moments := []time.Time{steps.First, steps.Last}
	for _, period := range periods {
		moments = append(moments, period.FirstEvent, period.LastEvent)
	}
	moments = slices.DeleteFunc(moments, time.Time.IsZero)
	if len(moments) > 0 {
		c.Since = cmp.Or(c.Since, slices.MinFunc(moments, time.Time.Compare))
		c.Until = cmp.Or(c.Until, slices.MaxFunc(moments, time.Time.Compare))
	}
	clusters, err := clustersInScope(ctx, source, filter)
	if c.NothingInScope { // the logs still say whether anything was ingested
		clusters, err = clustersInScope(ctx, source, Filter{Cluster: filter.Cluster})
	}
	if err != nil {
		return c, err
	}
	c.Logs = c.logCovers(clusters, periods)
	return c, c.addUnseen(ctx, source, filter)
}

func (c *PeriodCoverage) addUnseen(ctx context.Context, source Source, filter Filter) error {
	writes, err := countUnseen(ctx, source, filter)
	c.UnseenWrites, c.HiddenWrites = writes.Writes, writes.Hidden
	if c.HiddenWrites == 0 {
		return err
	}
	params := Params{}
	anyChange, err := hasAny(ctx, source, "field_changes", filter.Where(params, "ts"), params)
	c.NoBodies = !anyChange
	return err
}

// beginsRollout picks the steps that only a write to the object's controller brings about.
const beginsRollout = `created AND resource = 'replicasets'`

func unloggedOwners(ctx context.Context, source Source, filter Filter) ([]string, error) {
	params := Params{}
	return Names(ctx, source, Statement{`
		SELECT DISTINCT owner_resource AS name FROM internal.controller_facts
		SEMI JOIN (FROM steps WHERE ` + beginsRollout + ` AND ` + filter.Where(params, "ts") + `) USING (object_id)
		ANTI JOIN (SELECT DISTINCT cluster, resource AS owner_resource FROM writes) USING (cluster, owner_resource)
		ORDER BY 1`, params})
}

func isEmptyScope(ctx context.Context, source Source, filter Filter) (bool, error) {
	params := Params{}
	anyStep, err := hasAny(ctx, source, "steps", filter.Where(params, ""), params)
	return !anyStep, err
}

// clustersInScope ignores the period, so that a cluster whose log has stopped is missed by name.
func clustersInScope(ctx context.Context, source Source, filter Filter) ([]string, error) {
	switch {
	case filter.Cluster != "":
		return []string{filter.Cluster}, nil
	case len(filter.NamespaceList()) == 0 && len(filter.Objects) == 0 && filter.Object.Resource == "":
		return Clusters(ctx, source)
	}
	params := Params{}
	return Names(ctx, source, Statement{`
		SELECT DISTINCT cluster AS name FROM steps WHERE ` + filter.Where(params, "") + ` ORDER BY 1`, params})
}

func (c PeriodCoverage) logCovers(clusters []string, periods []LogPeriod) []LogCover {
	covers := make([]LogCover, len(clusters))
	for i, cluster := range clusters {
		covers[i] = LogCover{Cluster: cluster, Gaps: []LogGap{{After: c.Since, Before: c.Until}}}
		if at := slices.IndexFunc(periods, func(p LogPeriod) bool { return p.Cluster == cluster }); at >= 0 {
			covers[i] = c.logCover(periods[at])
		}
	}
	return covers
}

// logCover counts a late start and an early end as gaps too.
func (c PeriodCoverage) logCover(log LogPeriod) LogCover {
	since, until := c.Since, c.Until
	length, slack := until.Sub(since), ShortestSilence
	if !c.Asked.Since.IsZero() { // a short period was asked for with more care
		slack = min(ShortestSilence, max(length/10, time.Minute))
	}
	cover := LogCover{Cluster: log.Cluster, Log: log, Share: 1, Gaps: []LogGap{}}
	miss := func(gap LogGap, isHole bool) {
		missing := gap.Before.Sub(gap.After)
		if missing >= slack || isHole && missing > 0 {
			cover.Gaps = append(cover.Gaps, gap)
			cover.Share -= float64(missing) / float64(length)
		}
	}
	miss(LogGap{After: since, Before: log.FirstEvent}, log.StartsInHole)
	for _, silence := range log.Silences {
		miss(silence, true)
	}
	miss(LogGap{After: log.LastEvent, Before: until}, log.EndsInHole)
	const oneEvent = 1e-9 // covers no time, but is not nothing
	cover.Share = max(cover.Share, oneEvent)
	return cover
}

// Clusters lists the clusters in the database.
func Clusters(ctx context.Context, source Source) ([]string, error) {
	return Names(ctx, source, Statement{SQL: `SELECT cluster AS name FROM steps UNION SELECT cluster FROM activity ORDER BY 1`})
}

// Namespaces lists the namespaces in a cluster, or in all if cluster is empty.
func Namespaces(ctx context.Context, source Source, cluster string) ([]string, error) {
	params := Params{}
	return Names(ctx, source, Statement{`
		SELECT DISTINCT namespace AS name FROM steps
		WHERE namespace <> '' AND ` + Filter{Cluster: cluster}.Where(params, "") + ` ORDER BY 1`, params})
}

// Extent is the first and the last event of some logs.
func Extent(logs []LogPeriod) (first, last time.Time) {
	first = slices.MinFunc(logs, func(a, b LogPeriod) int { return a.FirstEvent.Compare(b.FirstEvent) }).FirstEvent
	last = slices.MaxFunc(logs, func(a, b LogPeriod) int { return a.LastEvent.Compare(b.LastEvent) }).LastEvent
	return first, last
}

// UntilNow ends at the present a period that has only a start, so that a log which has stopped shows as a gap.
func UntilNow(filter Filter, now time.Time) Filter {
	if filter.Until.IsZero() && !filter.Since.IsZero() && now.After(filter.Since) {
		filter.Until = now.UTC()
	}
	return filter
}
