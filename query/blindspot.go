package query

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// BlindSpot says, in whole sentences, what was asked about and not seen, and how to see it.
// An answer that has one is no all-clear: no gate passes on it, and no report or message calls it complete.
type BlindSpot string

func blindSpot(format string, args ...any) BlindSpot { return BlindSpot(fmt.Sprintf(format, args...)) }

// BlindSpots lists all that could hide a finding in the scope and period.
func (c PeriodCoverage) BlindSpots() []BlindSpot {
	spots := ofShortfalls(c.Shortfalls)
	if c.NothingInScope {
		return append(spots, c.EmptyScope())
	}
	for _, log := range c.Logs {
		spots = append(spots, c.holesIn(log)...)
	}
	if c.HiddenWrites > 0 {
		spots = append(spots, blindSpot("The log does not show what %s changed. Log writes with bodies (`fieldtrail policy`), "+
			"take a snapshot (`fieldtrail snapshot`), or name the types that `fieldtrail coverage` shows whole.",
			spell.Count(c.HiddenWrites, "write")))
	}
	if len(c.Unlogged) > 0 {
		spots = append(spots, blindSpot("The log has rollouts, but not one write to the %s that made them. "+
			"Have the audit policy log those (`fieldtrail policy`).", strings.Join(c.Unlogged, " or ")))
	}
	return append(spots, ofUnfinished(c.UnfinishedWrites)...)
}

func ofUnfinished(writes int) []BlindSpot {
	if writes == 0 {
		return nil
	}
	return []BlindSpot{blindSpot("The log never shows the end of %s, nor the object since; `fieldtrail query --run gaps` says which. "+
		"Ingest the logs of every API server, or take a snapshot (`fieldtrail snapshot`).", spell.Count(writes, "write"))}
}

func ofShortfalls(shortfalls []model.Shortfall) (spots []BlindSpot) {
	for _, shortfall := range shortfalls {
		spots = append(spots, BlindSpot(shortfall.String()))
	}
	return spots
}

// EmptyScope is the blind spot of NothingInScope.
func (c PeriodCoverage) EmptyScope() BlindSpot {
	if c.Asked.Team != nil {
		return "The evidence has nothing that this team owns. Check its namespaces and labels in the rules file."
	}
	return "The evidence has no object of those asked about. Check -n and the type, " +
		"and that the audit policy logs them (`fieldtrail policy`)."
}

func (c PeriodCoverage) holesIn(cover LogCover) (spots []BlindSpot) {
	if cover.Share == 0 {
		return []BlindSpot{blindSpot("%s has no event in the period. Ingest it, or change --since and --until.", logName(cover.Cluster))}
	}
	log := cover.Log
	var silences []LogGap
	for _, gap := range cover.Gaps {
		switch {
		case gap.After.Equal(log.LastEvent):
			spots = append(spots, endedEarly(cover.Cluster, gap, "Ingest the rest, or end the period there with --until."))
		case !gap.Before.Equal(log.FirstEvent):
			silences = append(silences, gap)
		case !c.Asked.Since.IsZero(): // else the period begins with the log, whatever a snapshot or a pruning kept from before
			spots = append(spots, blindSpot("%s begins only at %s. Ingest what came before, or start the period there with --since.",
				logName(cover.Cluster), spell.Moment(gap.Before)))
		}
	}
	if len(silences) > 0 {
		spots = append(spots, fellSilent(cover.Cluster, silences, "Ingest that stretch, or start the period after it with --since."))
	}
	return spots
}

func logName(cluster string) string {
	if cluster == "" {
		return "The audit log"
	}
	return "The audit log of " + cluster
}

func endedEarly(cluster string, gap LogGap, remedy string) BlindSpot {
	lacking := spell.Duration(gap.Before.Sub(gap.After).Round(time.Second))
	return blindSpot("%s ends at %s, and so lacks the last %s. %s", logName(cluster), spell.Moment(gap.After), lacking, remedy)
}

// fellSilent tells of the last of some silences.
func fellSilent(cluster string, silences []LogGap, remedy string) BlindSpot {
	last, others := silences[len(silences)-1], ""
	if len(silences) > 1 {
		others = ", and falls silent " + spell.Times(len(silences)-1) + " before that"
	}
	return blindSpot("%s has no event from %s%s. %s", logName(cluster), spell.Span(last.After, last.Before), others, remedy)
}

// BlindSpots tells of findings that would fail a gate if they were known to be open, where only open ones were asked for.
func (t Tally) BlindSpots(threshold model.Severity) []BlindSpot {
	if t.Unsure.Rank() < threshold.Rank() {
		return nil
	}
	return []BlindSpot{blindSpot("The evidence does not show whether some findings of severity %s are open. "+
		"--state unknown lists them, and a snapshot (`fieldtrail snapshot`) may settle them.", t.Unsure)}
}

const onlyTheLogShowsReverts = "Only the audit log shows that a change is a revert, and so high. " +
	"Give --fail-on medium, or ask a database that has the log."

// LiveBlindSpots is BlindSpots for a source that holds only what was just read from a cluster.
func LiveBlindSpots(ctx context.Context, source Source, c PeriodCoverage, threshold model.Severity) ([]BlindSpot, error) {
	spots := ofShortfalls(c.Shortfalls)
	if c.NothingInScope {
		spots = append(spots, "The cluster has no object of those asked about. Check -n and --context.")
	}
	if threshold == model.High {
		spots = append(spots, onlyTheLogShowsReverts)
	}
	edited, err := unknownWishes(ctx, source)
	if len(edited) > 0 {
		spots = append(spots, blindSpot("Edited by hand, but applied server-side from a manifest that the cluster does not keep: %s. "+
			"`fieldtrail check --live -f` on the manifest says what the next deploy will do.", someObjects(edited)))
	}
	return spots, err
}

// someObjects names the first few.
func someObjects(objects []model.Object) string {
	const mostNamed = 5
	var names []string
	for _, object := range objects[:min(len(objects), mostNamed)] {
		names = append(names, strings.TrimSuffix(spell.Object(object)+" in "+object.Namespace, " in "))
	}
	if len(objects) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(objects)-mostNamed))
	}
	return strings.Join(names, ", ")
}
