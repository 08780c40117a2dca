package query

import (
	"context"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Entry is one step of a postmortem's timeline: a write, or a change that no write explains.
type Entry struct {
	model.Object
	Seq      int            `json:"seq"`
	At       time.Time      `json:"ts"`
	StepKind model.StepKind `json:"step_kind"`
	// NotBefore is set where the step is only known to lie between then and At.
	NotBefore *time.Time `json:"not_before"`

	Manager      Text              `json:"manager"`
	Username     Text              `json:"username"`
	Impersonator Text              `json:"impersonator"`
	Candidates   []model.Candidate `json:"candidates"`
	Method       Text              `json:"method"`
	Forced       *bool             `json:"forced"`
	Subresource  string            `json:"subresource"`
	Outcome      Text              `json:"outcome"`
	Created      bool              `json:"created"`
	Deleted      bool              `json:"deleted"`
	// WentWith is as in Change.
	WentWith *string `json:"went_with,omitempty"`
	// Rollout is how the rollout ended that the step set off, if it set one off.
	Rollout Text `json:"rollout"`

	SourceIP  Text           `json:"source_ip"`
	UserAgent Text           `json:"user_agent"`
	AuditID   Text           `json:"audit_id"`
	Source    Text           `json:"source"`
	Evidence  model.Evidence `json:"evidence"`

	// Changes and Findings are cut short if there are many; those on a lane come first.
	Changes         []EntryChange `json:"changes"`
	Findings        []Finding     `json:"findings"`
	OmittedChanges  int           `json:"omitted_changes"`
	OmittedFindings int           `json:"omitted_findings"`

	Principal Text `json:"principal"`
	// Deploy is nil unless the write was part of a notable one.
	Deploy *Deploy `json:"deploy"`
}

// Actor is who made the step.
func (e Entry) Actor() model.Actor { return actor(e.Manager, e.Username, e.Principal) }

// EntryChange is one leaf that a step changed.
type EntryChange struct {
	Path     Text           `json:"path"`
	Parsed   model.Path     `json:"-"`
	Op       model.Op       `json:"op"`
	Old      model.Value    `json:"old_value"`
	New      model.Value    `json:"new_value"`
	Origin   model.Origin   `json:"origin,omitempty"`
	Webhook  Text           `json:"webhook"`
	Evidence model.Evidence `json:"evidence"`
}

const (
	// MostEntries is how many entries Entries has room for.
	MostEntries = 1500
	// mostPerEntry bounds the changes and findings of one entry, except for those on a lane.
	mostPerEntry = 6
)

type stepKey struct {
	model.Object
	Seq int `json:"seq"`
}

// stepKeys is a subquery of the columns object_id and seq.
func stepKeys(params Params, steps []stepKey) string {
	keys := make([]string, len(steps))
	for i, step := range steps {
		keys[i] = strconv.FormatInt(step.ID(), 10) + " " + strconv.Itoa(step.Seq)
	}
	params["steps"] = clause.JSONList(keys)
	return `(SELECT split_part(key, ' ', 1)::BIGINT AS object_id, split_part(key, ' ', 2)::INTEGER AS seq
		FROM unnest($steps::VARCHAR::JSON::VARCHAR[]) keys(key))`
}

// Entries picks the steps that tell most of the filter's period, oldest first, and counts those that it had no room for.
func Entries(ctx context.Context, source Source, filter Filter, lanes []Lane) (entries []Entry, omitted int, err error) {
	var drawn []stepKey
	for _, lane := range lanes {
		for _, span := range lane.Spans {
			if span.Op != model.OpBaseline {
				drawn = append(drawn, stepKey{lane.Object, span.Seq})
			}
		}
	}
	picked, err := pickEntries(ctx, source, filter, lanes, drawn)
	entries = make([]Entry, len(picked))
	if err != nil || len(picked) == 0 {
		return entries, 0, err
	}
	how := detail{lanes: lanes, most: mostPerEntry, noFindings: true}
	for i, row := range picked {
		entries[i] = row.Entry
		how.noFindings = how.noFindings && !row.HasFindings
	}
	return entries, picked[0].Total - len(picked), describe(ctx, source, filter, entries, how)
}

// detail says how much an entry tells of its changes and findings.
type detail struct {
	// lanes are the fields that are always told of, and most is how many others are.
	lanes []Lane
	most  int
	// whole includes routine changes, and all of a create's.
	whole bool
	// noFindings says that the entries are known to have none, which spares the dearest question.
	noFindings bool
}

// describe gives entries their changes and findings.
func describe(ctx context.Context, source Source, filter Filter, entries []Entry, how detail) error {
	picked := make([]stepKey, len(entries))
	byStep := make(map[stepKey]*Entry, len(entries))
	for i := range entries {
		entries[i].Changes, entries[i].Findings = []EntryChange{}, []Finding{}
		picked[i] = stepKey{entries[i].Object, entries[i].Seq}
		byStep[picked[i]] = &entries[i]
	}
	if err := addChanges(ctx, source, filter, how, picked, byStep); err != nil || how.noFindings {
		return err
	}
	return addFindings(ctx, source, filter, how, picked, byStep)
}

type pickedEntry struct {
	Entry
	HasFindings bool `json:"has_findings"`
	// Total counts the steps that there were to pick from.
	Total int `json:"total"`
}

// pickEntries prefers the steps that a lane draws, then those with findings, then the rest of
// what is not routine. Within each class it keeps the first and the last of every object.
func pickEntries(ctx context.Context, source Source, filter Filter, lanes []Lane, drawn []stepKey) ([]pickedEntry, error) {
	params := Params{}
	scope := filter.Where(params, "ts")
	return Select[pickedEntry](ctx, source, Statement{`
		WITH lanes AS ` + laneKeys(params, lanes) + `, wanted AS (
			SELECT object_id, seq, min(class) AS class, bool_or(class BETWEEN 2 AND 6) AS has_findings FROM (
				SELECT object_id, seq, 1 AS class FROM ` + stepKeys(params, drawn) + `
				UNION ALL
				SELECT f.object_id, seq, if(lane IS NULL, 7 - ` + clause.SeverityRank + `, 2)
				FROM ` + filter.RuledFindings(params) + ` f
				LEFT JOIN lanes l ON l.object_id = f.object_id AND l.path = coalesce(f.path, '')
				WHERE ` + filter.SevereEnough(params) + `
				UNION ALL
				SELECT object_id, seq, 7 FROM ` + clause.Changes + `
				ANTI JOIN (FROM steps WHERE (created OR deleted) AND ` + scope + `) USING (object_id, seq)
				WHERE quieted_by IS NULL AND NOT companion AND step_kind <> 'correction' AND ` + scope + `
				UNION ALL
				SELECT object_id, seq, 7 FROM internal.charged_steps
				WHERE (created OR deleted OR outcome = 'unknown' OR ` + clause.UnseenWrite(scope) + `)
					AND ` + clause.HasHistory + ` AND ` + scope + `
					AND (object_id IN (SELECT object_id FROM lanes)
						OR NOT ` + clause.ByControlPlane + ` AND NOT ` + clause.IsHelmRelease + `)
			) GROUP BY ALL
		), picked AS (
			SELECT *, count(*) OVER () AS total
			FROM (FROM ` + filter.ChargedSteps(params) + ` WHERE ` + scope + `) JOIN wanted USING (object_id, seq)
			ORDER BY class, ` + fromEitherEnd("object_id, class") + `, ts DESC, object_id, seq
			LIMIT ` + bindNumber(params, "most", MostEntries) + `
		)
		SELECT p.* EXCLUDE (kind), p.kind AS step_kind, r.outcome AS rollout, deploy
		FROM picked p LEFT JOIN (FROM rollouts WHERE ` + scope + `) r
			ON r.object_id = p.object_id AND r.seq = p.seq` + filter.JoinDeploy("p") + `
		ORDER BY max(p.ts) OVER (PARTITION BY p.object_id ORDER BY p.seq), p.object_id, p.seq`, params})
}

// addChanges shows of a create only the leaves that have a lane, and of a delete none.
func addChanges(ctx context.Context, source Source, filter Filter, how detail, picked []stepKey, byStep map[stepKey]*Entry) error {
	params := Params{}
	scope := filter.Where(params, "ts")
	rows, err := Select[struct {
		stepKey
		EntryChange
		Total int `json:"total"`
	}](ctx, source, Statement{`
		SELECT cluster, api_group, resource, namespace, name, seq, path, path_elements, op, origin, webhook, evidence,
			` + clipped("old_value") + ` AS old_value, ` + clipped("new_value") + ` AS new_value,
			count(*) OVER (PARTITION BY object_id, seq) AS total
		FROM ` + clause.Changes + `
		SEMI JOIN ` + stepKeys(params, picked) + ` USING (object_id, seq)
		JOIN (SELECT object_id, seq, created FROM steps WHERE NOT deleted AND ` + scope + `) USING (object_id, seq)
		LEFT JOIN ` + laneKeys(params, how.lanes) + ` USING (object_id, path)
		WHERE (` + strconv.FormatBool(how.whole) + ` OR lane IS NOT NULL OR quieted_by IS NULL AND NOT companion AND NOT created)
			AND ` + scope + `
		QUALIFY lane IS NOT NULL
			OR row_number() OVER (PARTITION BY object_id, seq ORDER BY lane, path) <= ` + bindNumber(params, "most", how.most) + `
		ORDER BY lane, path`, params})
	for _, row := range rows {
		entry := byStep[row.stepKey]
		entry.Changes = append(entry.Changes, row.EntryChange)
		entry.OmittedChanges = row.Total - len(entry.Changes)
	}
	return err
}

func addFindings(ctx context.Context, source Source, filter Filter, how detail, picked []stepKey, byStep map[stepKey]*Entry) error {
	params := Params{}
	rows, err := Select[struct {
		Finding
		Seq   int `json:"seq"`
		Total int `json:"total"`
	}](ctx, source, Statement{`
		WITH found AS (
			SELECT f.* REPLACE (` + clipped("old_value") + ` AS old_value, ` + clipped("new_value") + ` AS new_value),
				count(*) OVER (PARTITION BY f.object_id, seq) AS total,
				row_number() OVER (PARTITION BY f.object_id, seq ORDER BY lane, ` + clause.SeverityRank + ` DESC, f.path, finding_id) AS place
			FROM ` + filter.RuledFindings(params) + ` f
			SEMI JOIN ` + stepKeys(params, picked) + ` USING (object_id, seq)
			LEFT JOIN ` + laneKeys(params, how.lanes) + ` l ON l.object_id = f.object_id AND l.path = coalesce(f.path, '')
			WHERE ` + filter.SevereEnough(params) + `
			QUALIFY lane IS NOT NULL OR place <= ` + bindNumber(params, "most", how.most) + `
		)` + filter.WithFindingContext() + `
		ORDER BY place`, params})
	for _, row := range rows {
		entry := byStep[stepKey{row.Object, row.Seq}]
		entry.Findings = append(entry.Findings, row.Finding)
		entry.OmittedFindings = row.Total - len(entry.Findings)
	}
	return err
}
