package query

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

// Team is an entry under teams in a rules file.
type Team = rules.Team

// ParseTeams reads the teams of a rules file.
func ParseTeams(text []byte) ([]Team, error) { return rules.Teams(text) }

// OfTeam narrows a filter to what a team owns.
func OfTeam(ctx context.Context, source Source, filter Filter, team Team) (Filter, error) {
	holdings, err := HoldingsOf(ctx, source, filter.Cluster, []Team{team})
	if err != nil {
		return filter, err
	}
	filter.Team = holdings[0]
	filter.Selection = strings.TrimSpace(filter.Selection + " --team " + team.Name)
	return filter, nil
}

// Holdings are what a team owns, with its labels looked up.
type Holdings = clause.Holdings

// HoldingsOf gives what each of some teams owns, in one question. An object that is gone goes by the labels that it last had.
func HoldingsOf(ctx context.Context, source Source, cluster string, teams []Team) ([]*Holdings, error) {
	type label struct {
		Team  int    `json:"team"`
		Path  string `json:"path"`
		Value string `json:"value"`
		// Needed is how many labels the team asks for.
		Needed int `json:"needed"`
	}
	var wanted []label
	holdings := make([]*Holdings, len(teams))
	for i, team := range teams {
		holdings[i] = &Holdings{Team: team.Name, Patterns: team.Namespaces}
		for key, value := range team.Labels {
			wanted = append(wanted, label{i, model.FieldPath("metadata", "labels", key).String(), value, len(team.Labels)})
		}
	}
	if len(wanted) == 0 {
		return holdings, nil
	}
	text, _ := json.Marshal(wanted) // strings and numbers always encode
	params := Params{"wanted": string(text)}
	owned, err := Select[struct {
		model.Object
		Team int
	}](ctx, source, Statement{`
		WITH wanted AS (
			SELECT unnest($wanted::VARCHAR::JSON::STRUCT(team INTEGER, path VARCHAR, value VARCHAR, needed INTEGER)[], recursive := true)
		), labels AS (
			SELECT cluster, api_group, resource, namespace, name, path, arg_max(coalesce(new_value ->> '$', chr(0)), seq) AS value
			FROM field_changes SEMI JOIN wanted USING (path) ANTI JOIN (FROM steps WHERE deleted) USING (object_id, seq)
			WHERE ` + Filter{Cluster: cluster}.Where(params, "") + ` GROUP BY ALL)
		SELECT team, cluster, api_group, resource, namespace, name FROM labels JOIN wanted USING (path, value)
		GROUP BY ALL HAVING count(*) = max(needed)`, params})
	for _, row := range owned {
		holdings[row.Team].Add(row.Object)
	}
	return holdings, err
}
