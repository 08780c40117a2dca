package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// noAuditData is the exitNoData error. It says what period the database does cover.
func noAuditData(ctx context.Context, source query.Source, filter query.Filter) error {
	filter.Since, filter.Until = time.Time{}, time.Time{}
	logs, err := query.LogPeriods(ctx, source, filter)
	if err != nil {
		return err
	}
	if len(logs) == 0 {
		return exitError{exitNoData, errors.New("the database has no audit log for this, so nothing can be ruled out; " +
			"add one with `fieldtrail ingest`")}
	}
	return exitError{exitNoData, fmt.Errorf("no audit data for the period asked about, so nothing can be ruled out\n"+
		"The log runs from %s; ingest more, or change --since and --until", spell.Span(query.Extent(logs)))}
}

// checkPeriod keeps an answer from reading as more than it is. It fails with exitNoData if nothing
// was found in a period that has no audit data, and otherwise says what parts of the period have none.
func (a *app) checkPeriod(ctx context.Context, source query.Source, filter query.Filter, found bool) (query.PeriodCoverage, error) {
	coverage, err := query.CoverageOf(ctx, source, a.untilNow(filter))
	if len(coverage.Shortfalls) == 0 {
		coverage.Shortfalls = a.shortfalls // a server may have caught up since the rows were read
	}
	switch {
	case err != nil:
		return coverage, err
	case a.live:
		return coverage, nil
	case !coverage.HasLog() && !found:
		return coverage, noAuditData(ctx, source, filter)
	case !coverage.HasLog():
		a.sayf("There is no audit log for this period: the answer rests on snapshots alone.")
		return coverage, nil
	}
	for _, cover := range coverage.Logs {
		name, log := "The audit log", cover.Log
		if len(coverage.Logs) > 1 && cover.Cluster != "" {
			name += " of " + cover.Cluster
		}
		if cover.Share == 0 {
			a.sayf("%s has no event in this period.", name)
		} else if len(cover.Gaps) > len(log.Silences) {
			a.sayf("%s covers only %s of this period.", name, spell.Span(log.FirstEvent, log.LastEvent))
		}
		if len(log.Silences) > 0 {
			a.sayf("%s falls silent %s in this period; %s says when.", name, spell.Times(len(log.Silences)), a.suggest("coverage"))
		}
	}
	return coverage, nil
}

// untilNow is query.UntilNow. A gate, moreover, asks about the present unless it is told otherwise, and never about the future.
func (a *app) untilNow(filter query.Filter) query.Filter {
	now := a.now().UTC()
	isOpen := filter.Until.IsZero() || filter.Until.After(now)
	if a.failOn != "" && !a.live && isOpen && now.After(filter.Since) {
		filter.Until = now
	}
	return query.UntilNow(filter, now)
}

// conclude follows a list with the caveats on it, and with a sentence if it is empty.
func (a *app) conclude(
	ctx context.Context, source query.Source, filter query.Filter, rows int, things string,
) (query.PeriodCoverage, error) {
	coverage, err := a.checkPeriod(ctx, source, filter, rows > 0)
	if err != nil {
		return coverage, err
	}
	switch {
	case rows > 0:
	case coverage.UnseenWrites > 0 || len(coverage.Shortfalls) > 0 || !a.live && len(coverage.BlindSpots()) > 0:
		a.sayf("The evidence shows no %s, but cannot rule them out.", things)
	case a.live:
		a.sayf("The objects as they stand show no %s.", things)
	default:
		a.sayf("No %s.", things)
	}
	if coverage.UnseenWrites > 0 {
		a.sayf("This may be incomplete: the log does not show what %s changed. %s says how to see more.",
			spell.Count(coverage.UnseenWrites, "write"), a.suggest("coverage"))
	}
	return coverage, nil
}

// finish concludes a list that has no --fail-on.
func (a *app) finish(ctx context.Context, source query.Source, filter query.Filter, rows int, things string) error {
	coverage, err := a.conclude(ctx, source, filter, rows, things)
	return cmp.Or(err, checkAnalyzed(coverage))
}

// sayShortfalls tells of evidence that is known to be missing, and reports whether some only waits to be analyzed.
func (a *app) sayShortfalls(ctx context.Context, source query.Source, filter query.Filter) (bool, error) {
	const mostSaid = 5
	shortfalls, err := query.Shortfalls(ctx, source, filter)
	for _, shortfall := range shortfalls[:min(len(shortfalls), mostSaid)] {
		a.sayf("%s", shortfall)
	}
	if len(shortfalls) > mostSaid {
		a.sayf("`fieldtrail query 'FROM shortfalls'` lists %d more.", len(shortfalls)-mostSaid)
	}
	a.shortfalls = slices.DeleteFunc(shortfalls, func(s model.Shortfall) bool { return s.Kind == model.ShortfallOutdated })
	return slices.ContainsFunc(a.shortfalls, isUnanalyzed), err
}

func isUnanalyzed(s model.Shortfall) bool { return s.Kind == model.ShortfallUnanalyzed }

// checkAnalyzed fails an answer that does not reflect all of the evidence yet.
func checkAnalyzed(coverage query.PeriodCoverage) error {
	if slices.ContainsFunc(coverage.Shortfalls, isUnanalyzed) {
		return exitError{exitNoData, errors.New("some of the evidence is not yet analyzed, so this answer is incomplete")}
	}
	return nil
}

// noFields is the exitNoData error for an object of which only the writes are known.
func noFields(filter query.Filter) error {
	object, when := filter.Object, ""
	if !filter.Until.IsZero() {
		when = " at that time"
	}
	snapshot := []string{"fieldtrail", "snapshot", strings.TrimSuffix(object.Resource+"."+object.Group, ".")}
	if object.Namespace != "" {
		snapshot = append(snapshot, "-n", object.Namespace)
	}
	return exitError{exitNoData, fmt.Errorf("the log has writes to %s, but no body that shows its fields%s\n"+
		"`%s` records them as they are now, and `fieldtrail history` without a field lists the writes",
		spell.Object(object), when, spell.ShellLine(snapshot...))}
}

// checkClusterName warns of a --cluster that was given for the log and not for new evidence, or the other way round.
func (a *app) checkClusterName(ctx context.Context, source query.Source) error {
	logs, err := query.LogPeriods(ctx, source, query.Filter{})
	switch {
	case len(logs) > 0 && logs[0].Cluster != "" && a.cluster == "":
		a.notef("The database's audit log is under --cluster %s. Evidence without a cluster's name does not join it.", logs[0].Cluster)
	case len(logs) == 1 && logs[0].Cluster == "" && a.cluster != "":
		a.notef("The database's audit log was ingested without --cluster. Evidence under --cluster %s does not join it.", a.cluster)
	}
	return err
}
