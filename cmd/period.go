package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
)

// period holds --since, --until and --around.
type period struct{ since, until, around timeFlag }

func (a *app) periodFlags(command *cobra.Command, p *period) {
	p.since.ofLog, p.until.ofLog, p.around.ofLog = true, true, true
	a.timeVar(command, &p.since, "since", `start of the period: 15:47, "2026-03-04 14:30", RFC 3339, a date, or 2h, 7d ago`)
	a.timeVar(command, &p.until, "until", "end of the period, in the same forms")
	a.timeVar(command, &p.around, "around", "half an hour either side of this `time`, unless --since or --until sets that end")
}

// filter starts a filter from the global --cluster and a period.
func (a *app) filter(ctx context.Context, source query.Source, p *period) (query.Filter, error) {
	asked := lookup.Period{Since: &p.since.Moment, Until: &p.until.Moment, Around: &p.around.Moment}
	filter, err := asked.Narrow(ctx, source, query.Filter{Cluster: a.cluster})
	for _, flag := range []*timeFlag{&p.around, &p.since, &p.until} {
		a.sayClock(flag)
	}
	if errors.Is(err, lookup.ErrBackwards) {
		return filter, usagef("%w", err)
	}
	return filter, err
}
