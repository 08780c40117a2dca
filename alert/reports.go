package alert

import (
	"context"
	"errors"
	"sync"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/contested"
)

// Ask lends the database to some questions.
type Ask func(ctx context.Context, questions func(context.Context, query.Source) error) error

// SendReports posts the whole report to everybody, and each team its own with the top fights.
// A report is on its way while the next is made, so a slow webhook holds up no other.
func SendReports(ctx context.Context, ask Ask, filter query.Filter, top int, whole Message, everybody Destination, teams []Audience) error {
	var (
		posts      sync.WaitGroup
		ofEveryone error
		ofTeams    = make([]error, len(teams))
	)
	posts.Go(func() { ofEveryone = everybody.Post(ctx, whole) })
	for i, to := range teams {
		report, err := to.report(ctx, ask, filter, top)
		if err != nil {
			ofTeams[i] = to.blame(err)
			continue
		}
		posts.Go(func() { ofTeams[i] = to.blame(to.Post(ctx, report)) })
	}
	posts.Wait()
	return errors.Join(ofEveryone, errors.Join(ofTeams...))
}

func (to Audience) report(ctx context.Context, ask Ask, filter query.Filter, top int) (report *contested.Report, _ error) {
	err := ask(ctx, func(ctx context.Context, source query.Source) error {
		own, err := to.Narrow(ctx, source, filter)
		if err != nil {
			return err
		}
		report, err = contested.Build(ctx, source, own, top)
		return err
	})
	return report, err
}
