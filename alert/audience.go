package alert

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fieldtrail/fieldtrail/query"
)

// Audience is a team, or everybody, and where its messages go.
type Audience struct {
	// Team is nil for everybody.
	Team *query.Team
	Destination
}

// Narrow keeps a filter to what the audience owns.
func (to Audience) Narrow(ctx context.Context, source query.Source, filter query.Filter) (query.Filter, error) {
	if to.Team == nil {
		return filter, nil
	}
	return query.OfTeam(ctx, source, filter, *to.Team)
}

// blame says whose message an error is about.
func (to Audience) blame(err error) error {
	if err == nil || to.Team == nil {
		return err
	}
	return fmt.Errorf("team %s: %w", to.Team.Name, err)
}

// The variable's name is not repeated, in case it is the URL itself.
var errUnsetDestination = errors.New("its notifyEnv names no variable that is set; set it to the webhook's URL")

// AudienceOf posts to a team's own webhook, if it has one, in the manner of another destination.
func AudienceOf(team query.Team, manner Destination, getenv func(string) string) (Audience, error) {
	to := Audience{Team: &team, Destination: manner}
	to.Webhooks = nil
	var url string
	switch {
	case team.NotifyFile != "":
		text, err := os.ReadFile(team.NotifyFile)
		if err != nil {
			return to, to.blame(fmt.Errorf("cannot read its notifyFile: %w", err))
		}
		url = string(text)
	case team.NotifyEnv == "":
		return to, nil
	case getenv(team.NotifyEnv) == "":
		return to, to.blame(errUnsetDestination)
	default:
		url = getenv(team.NotifyEnv)
	}
	webhook, err := NewWebhook(url)
	if err != nil {
		return to, to.blame(err)
	}
	to.Webhooks = []*Webhook{webhook}
	return to, nil
}

// Audiences lists the teams that have a webhook. One whose webhook is at fault does not keep the others from theirs.
func Audiences(teams []query.Team, manner Destination, getenv func(string) string) (all []Audience, faults error) {
	// Teams that share a channel share its pace.
	byURL := map[string]*Webhook{}
	for _, team := range teams {
		to, err := AudienceOf(team, manner, getenv)
		faults = errors.Join(faults, err)
		if len(to.Webhooks) == 0 {
			continue
		}
		url := to.Webhooks[0].url.String()
		if byURL[url] == nil {
			byURL[url] = to.Webhooks[0]
		}
		to.Webhooks[0] = byURL[url]
		all = append(all, to)
	}
	return all, faults
}
