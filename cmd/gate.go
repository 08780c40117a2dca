package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

// gate is the error that --fail-on asks for, given the worst severity found ("" for none).
// Every command that has the flag ends here, so that exit 0 always means that all that was asked about was seen.
func (a *app) gate(worst model.Severity, spots []query.BlindSpot) error {
	switch {
	case a.failOn == "":
		return nil
	case worst.Rank() >= a.failOn.Rank():
		return exitError{exitFindings, fmt.Errorf("there are findings of severity %s (--fail-on %s)", worst, a.failOn)}
	case len(spots) == 0:
		return nil
	}
	lines := append([]string{"the evidence is incomplete, so --fail-on can rule nothing out"}, a.unsaid(spots)...)
	return exitError{exitNoData, errors.New(strings.Join(lines, "\n"))}
}

// unsaid leaves out the shortfalls, which were said when the question began, and cuts a long list short.
func (a *app) unsaid(spots []query.BlindSpot) []string {
	const mostSaid = 8
	lines := slices.DeleteFunc(words(spots), func(line string) bool {
		return slices.ContainsFunc(a.shortfalls, func(s model.Shortfall) bool { return s.String() == line })
	})
	if len(lines) > mostSaid {
		return append(lines[:mostSaid], fmt.Sprintf("There are %d more such reasons.", len(lines)-mostSaid))
	}
	return lines
}

// gateFindings is the gate on the findings of a scope and period. Evidence that is not yet analyzed fails even without --fail-on.
func (a *app) gateFindings(ctx context.Context, source query.Source, coverage query.PeriodCoverage, tally query.Tally) (err error) {
	spots := coverage.BlindSpots()
	if a.live {
		if spots, err = query.LiveBlindSpots(ctx, source, coverage, a.failOn); err != nil {
			return err
		}
	}
	if a.failOn != "" {
		return a.gate(tally.Worst, append(spots, tally.BlindSpots(a.failOn)...))
	}
	if a.live {
		for _, spot := range a.unsaid(spots) {
			a.sayf("%s", spot)
		}
	}
	return checkAnalyzed(coverage)
}
