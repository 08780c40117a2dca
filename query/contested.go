package query

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Contest is a field that is fought over.
type Contest struct {
	model.Object
	Path      string    `json:"path"`
	Sides     []Side    `json:"sides"`
	Rounds    int       `json:"rounds"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// Ongoing is true unless it is fixed, the object is gone, or the evidence runs on past the last round
	// for ten minutes and for three times the usual time between rounds.
	Ongoing  bool               `json:"ongoing"`
	Evidence model.Evidence     `json:"evidence"`
	State    model.FindingState `json:"state"`
	// Advice is that of the first revert.
	Advice Text `json:"advice"`
	// Acknowledged is a rule's reason, if rules acknowledge every round.
	Acknowledged Text `json:"acknowledged"`

	Parsed model.Path `json:"-"`
	// Stake is empty unless the field is one that matters more than most.
	Stake Stake `json:"-"`
}

// Field is what is fought over.
func (c Contest) Field() FieldKey { return FieldKey{c.Object, Text(c.Path)} }

// Values are those that any side stood for.
func (c Contest) Values() (values []model.Value) {
	for _, side := range c.Sides {
		values = append(values, side.Values...)
	}
	return values
}

// Side is one actor in a contest.
type Side struct {
	Manager  Text `json:"manager"`
	Username Text `json:"username"`
	// Rounds is how often it put its value back.
	Rounds int `json:"rounds"`
	// Values are the last three that it stood for, latest first. Absent means that it wants the field gone.
	Values []model.Value `json:"values"`

	Principal Text `json:"principal"`
}

// Actor is who the side is.
func (s Side) Actor() model.Actor { return actor(s.Manager, s.Username, s.Principal) }

// IsComeback reports whether a fight has one side, whose applies drop the field and bring it back.
func IsComeback(sides []Side) bool {
	return len(sides) == 1 && slices.Contains(sides[0].Values, model.Absent)
}

// contestedFields is a subquery of the columns object_id and path. It puts the test of the relation contested to the rounds under a filter.
func contestedFields(params Params, filter Filter) string {
	return `(SELECT object_id, path FROM ` + filter.RuledRounds(params) + ` GROUP BY ALL
		HAVING count(*) FILTER (cause = 'revert') >= 2 OR count(*) FILTER (cause = 'comeback') >= 2)`
}

// Contested lists the fields that were fought over within the filter's period: the open ones first, and then by rounds.
func Contested(ctx context.Context, source Source, filter Filter) ([]Contest, error) {
	return collect(StreamContested(ctx, source, filter))
}

// StreamContested is Contested in bounded memory.
func StreamContested(ctx context.Context, source Source, filter Filter) iter.Seq2[Contest, error] {
	params := Params{}
	const order = clause.Urgency + ` DESC, ` + mostRoundsFirst
	return Stream[Contest](ctx, source, contestsInOrder(params, filter, order))
}

// WorstContests is Contested with the greatest stakes first.
func WorstContests(ctx context.Context, source Source, filter Filter) ([]Contest, error) {
	params := Params{"stakes": clause.JSONList(stakes)}
	const order = `list_position($stakes::VARCHAR::JSON::VARCHAR[], coalesce(stake, '')), ` + mostRoundsFirst
	return Select[Contest](ctx, source, contestsInOrder(params, filter, order))
}

func contestsInOrder(params Params, filter Filter, order string) Statement {
	return Statement{contests(params, filter, filter.Since, order) + ` FROM described ORDER BY ` + order, params}
}

const mostRoundsFirst = `rounds DESC, last_seen DESC, object_id, path`

// contests is a WITH clause that defines described, with a row for each Contest, and the rounds of those.
// Rounds from lookBack on count towards whether a field is contested. order decides which rows the filter's Top keeps.
func contests(params Params, filter Filter, lookBack time.Time, order string) string {
	longer := filter
	longer.Since = lookBack
	params["own_since"] = filter.Since.UTC().Format(time.RFC3339Nano)
	logUntil := Filter{Until: filter.Until}.Where(params, "first_event")
	return `
		WITH rounds AS MATERIALIZED (FROM ` + longer.RuledRounds(params) + ` WHERE ts >= $own_since::VARCHAR::TIMESTAMP),
		qualified AS (
			SELECT cluster, api_group, resource, namespace, name, object_id, path, path_elements, ` + stakeOfField + ` AS stake,
				count(DISTINCT seq) AS rounds, min(ts) AS first_seen, max(ts) AS last_seen,
				arg_max(evidence, list_position(['observed', 'replayed', 'inferred'], evidence)) AS evidence,
				arg_min(finding_id, seq) AS finding_id, arg_max(state, ` + clause.Urgency + `) AS state,
				if(count(acknowledged) = count(*), min(acknowledged), NULL) AS acknowledged
			FROM rounds SEMI JOIN ` + contestedFields(params, longer) + ` USING (object_id, path)
			GROUP BY ALL
		), contests AS (
			FROM qualified WHERE ` + filter.InStates(params) + ` ORDER BY ` + order + filter.Limit() + `
		), stands AS (
			SELECT object_id, path, manager, username, principal, new_value AS value, seq, seq AS round FROM rounds
			UNION ALL
			SELECT object_id, path, other_manager, other_username, other_principal, old_value, seq, NULL FROM rounds
		), stand_values AS (
			SELECT object_id, path, manager, max(username) AS username, principal, value, max(seq) AS seq, count(DISTINCT round) AS rounds
			FROM stands SEMI JOIN contests USING (object_id, path) GROUP BY ALL
		), sides AS (
			-- An aggregate with ORDER BY holds a buffer for each group, which cannot spill.
			SELECT object_id, path, manager, max(username) AS username, principal, sum(rounds) AS rounds,
				[v.value FOR v IN list_sort(list({age: -seq, value: value}))[:3]] AS "values"
			FROM stand_values GROUP BY ALL
		), lineups AS (
			SELECT object_id, path,
				list_sort(list({place: -rounds, manager: manager, principal: principal,
					username: username, rounds: rounds, "values": "values"})) AS sides
			FROM sides GROUP BY ALL
		), log AS (
			SELECT cluster, max(last_event) AS last_event FROM activity WHERE ` + logUntil + ` GROUP BY ALL
		), described AS (
			SELECT c.*, l.sides, f.advice,
				c.state <> 'fixed' AND NOT (o.deleted AND o.last_seen <= coalesce(log.last_event, o.last_seen))
					AND epoch(coalesce(log.last_event, o.last_seen) - c.last_seen)
						<= greatest(600, 3 * epoch(c.last_seen - c.first_seen) / (c.rounds - 1)) AS ongoing
			FROM contests c
			JOIN lineups l ON l.object_id = c.object_id AND l.path = c.path
			JOIN (FROM objects WHERE ` + filter.Where(params, "") + `) o ON o.object_id = c.object_id
			LEFT JOIN (FROM findings WHERE ` + filter.Where(params, "") + `) f ON f.object_id = c.object_id AND f.finding_id = c.finding_id
			LEFT JOIN log ON log.cluster = c.cluster
		)`
}

// QuietedContests counts the fields that would be contested but for the filter's rules.
func QuietedContests(ctx context.Context, source Source, filter Filter) (int, error) {
	if len(filter.Rules) == 0 {
		return 0, nil
	}
	params, unruled := Params{}, filter
	unruled.Rules = nil
	return count(ctx, source, Statement{`
		SELECT count(*) AS count FROM ` + contestedFields(params, unruled) + `
		ANTI JOIN ` + contestedFields(params, filter) + ` USING (object_id, path)`, params})
}
