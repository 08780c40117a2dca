package query

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Manager is a field manager's name, and how it is used.
type Manager struct {
	Manager Text `json:"manager"`
	// Users, Agents and Methods come most used first. An agent is the first word of a User-Agent.
	Users   []string `json:"users"`
	Agents  []string `json:"agents"`
	Methods []string `json:"methods"`
	// Writes leaves dry runs out. Of them Applies were server-side, Forced used force, and Conflicts were refused with 409.
	Writes    int `json:"writes"`
	Applies   int `json:"applies"`
	Forced    int `json:"forced"`
	Conflicts int `json:"conflicts"`
	// Overrides counts its writes that overrode another actor, above info.
	Overrides int       `json:"overrides"`
	Objects   int       `json:"objects"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
}

// Managers lists the field managers that wrote under the filter, the busiest first.
func Managers(ctx context.Context, source Source, filter Filter) ([]Manager, error) {
	params := Params{}
	where := filter.Where(params, "ts", "username", "manager")
	mostUsed := func(expression string) string {
		return `coalesce([used.key FOR used IN list_sort([{n: -e.value::BIGINT, key: e.key}
		FOR e IN map_entries(histogram(` + expression + `))])], [])`
	}
	return Select[Manager](ctx, source, Statement{`
		SELECT manager, ` + mostUsed("principal") + ` AS users, ` + mostUsed("split_part(user_agent, ' ', 1)") + ` AS agents,
			` + mostUsed("method") + ` AS methods,
			count(*) AS writes, count(*) FILTER (method = 'apply') AS applies, count(*) FILTER (forced) AS forced,
			count(*) FILTER (outcome = 'conflict') AS conflicts, count(overrode) AS overrides,
			count(DISTINCT object_id) FILTER (name <> '') AS objects, min(ts) AS first_seen, max(ts) AS last_seen
		FROM (FROM steps WHERE kind = 'write' AND outcome <> 'dry-run' AND verb IN ('create', 'update', 'patch')
			AND ` + clause.HasHistory + ` AND ` + where + `)
		LEFT JOIN (SELECT DISTINCT object_id, seq, true AS overrode FROM overrides
			WHERE severity <> 'info' AND ` + where + `) USING (object_id, seq)
		GROUP BY manager ORDER BY writes DESC, manager`, params})
}
