package cmd

import (
	"errors"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/alert"
	"github.com/fieldtrail/fieldtrail/query"
)

func loadTeams(rulesFile string) (teams []query.Team, _ error) {
	err := parseRulesFile(rulesFile, func(text []byte) (err error) {
		teams, err = query.ParseTeams(text)
		return err
	})
	if err != nil {
		return nil, err
	}
	return teams, nil
}

// teamNamed is the audience of --team. --notify takes the place of the team's own destination.
// FIELDTRAIL_NOTIFY_URL, which is everybody's, does not.
func (a *app) teamNamed(name, rulesFile string, flags alert.Destination, flagGiven bool) (alert.Audience, error) {
	teams, err := loadTeams(rulesFile)
	if err != nil {
		return alert.Audience{}, err
	}
	var names []string
	for _, team := range teams {
		names = append(names, team.Name)
	}
	switch i := slices.Index(names, name); {
	case len(teams) == 0:
		return alert.Audience{}, usagef("--team needs a rules file that has `teams:`; name one with --rules")
	case i < 0:
		return alert.Audience{}, usagef("%s has no team %q; it has %s", rulesFile, name, strings.Join(names, ", "))
	case flagGiven:
		return alert.Audience{Team: &teams[i], Destination: flags}, nil
	default:
		return alert.AudienceOf(teams[i], flags, a.getenv)
	}
}

// teamAudiences lists the teams of a rules file that have a destination, along with the faults of the others.
func (a *app) teamAudiences(rulesFile string, flags alert.Destination) ([]alert.Audience, error) {
	teams, unreadable := loadTeams(rulesFile)
	audiences, faults := alert.Audiences(teams, flags, a.getenv)
	return audiences, errors.Join(unreadable, faults)
}
