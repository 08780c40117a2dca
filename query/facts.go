package query

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// factSource reads what the stage that joins objects needs. Its values go to no output, so they are not masked.
type factSource struct {
	ctx    context.Context
	source Source
	// within gives the cluster, and may bound the edits by a period.
	within Filter
}

// FactsOf returns the facts and the edits that a source has of one cluster.
func FactsOf(ctx context.Context, source Source, cluster string) analyze.FactSource {
	return factSource{ctx, source, Filter{Cluster: cluster}}
}

const objectAsJSON = `{cluster: cluster, api_group: api_group, resource: resource, namespace: namespace, name: name}`

func (s factSource) Facts(namespaces []string) ([]model.Fact, error) {
	type row struct {
		Object    model.Object `json:"object"`
		EmittedAt int          `json:"emitted_at"`
		Fact      model.Fact   `json:"fact"`
	}
	statement := Statement{`
		SELECT {object: ` + objectAsJSON + `, emitted_at: emitted_at, fact: fact::JSON} FROM internal.object_facts
		WHERE cluster = $cluster AND namespace IN (SELECT unnest($namespaces::VARCHAR::JSON::VARCHAR[]))`,
		Params{"cluster": s.within.Cluster, "namespaces": clause.JSONList(namespaces)}}
	var facts []model.Fact
	err := eachStruct(s, statement, func(r *row) {
		r.Fact.Object, r.Fact.EmittedAt = r.Object, r.EmittedAt
		facts = append(facts, r.Fact)
	})
	return facts, err
}

// isEdit keeps the steps in which somebody changed, or may have changed, what an object asks for.
// Deletions are left out, since facts tell them. So is a step that only narrows some writes down, since each has its own.
const isEdit = `subresource IN ('', 'scale', 'resize') AND NOT deleted AND method IS DISTINCT FROM 'delete'
	AND (outcome IN ('changed', 'accepted') OR kind IN ('gap', 'unresolved') AND candidates IS NULL)
	AND (NOT control_plane OR subresource = 'scale' OR NOT starts_with(username, 'system:'))`

const (
	// mostEdits bounds the history that is searched for a cause in an object that is rewritten all day.
	mostEdits = 5000
	// longestCompared is the longest value that is read. Of a longer one, a digest tells whether it came back.
	longestCompared = 8192
)

func (s factSource) Edits(objects []model.Object) ([]model.Edit, error) {
	params := Params{"last_applied": model.LastAppliedPath.String()}
	scope := Filter{Objects: objects, Since: s.within.Since}.Where(params, "ts")
	longest := bindNumber(params, "longest", longestCompared)
	brief := func(value string) string {
		return `if(strlen(` + value + `) > ` + longest + `, to_json(md5(` + value + `)), ` + value + `)`
	}
	statement := Statement{`
		WITH edits AS (
			FROM steps WHERE ` + isEdit + ` AND ` + scope + `
			-- For row_number, DuckDB would set aside the room of that many rows for each object.
			QUALIFY rank() OVER (PARTITION BY object_id ORDER BY seq DESC) <= ` + bindNumber(params, "most", mostEdits) + `
		), edited AS (
			SELECT object_id, seq, list({
				path: chr(31) || array_to_string(path_elements, chr(31)), "old": ` + brief("old_value") + `, "new": ` + brief("new_value") + `
			})
				-- In a WHERE, the paths of all other objects would be taken apart too.
				FILTER (path_elements[1] <> '.status' AND path <> $last_applied) AS fields
			FROM (FROM field_changes WHERE NOT companion AND ` + scope + `)
			SEMI JOIN edits USING (object_id, seq)
			GROUP BY object_id, seq
		)
		SELECT {
			object: ` + objectAsJSON + `, seq: seq, ts: strftime(ts, '%Y-%m-%dT%H:%M:%S.%fZ'), audit_id: audit_id,
			manager: manager, username: username, principal: nullif(principal, username), evidence: evidence, creates: created, fields: fields
		}
		FROM edits LEFT JOIN edited USING (object_id, seq)
		WHERE created OR fields IS NOT NULL OR outcome = 'accepted'`, params}
	edits, err := selectStructs[model.Edit](s, statement)
	for _, edit := range edits {
		slices.SortFunc(edit.Fields, func(a, b model.EditedField) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	}
	return edits, err
}

// selectStructs runs a statement that has one column, a struct.
func selectStructs[Row any](s factSource, statement Statement) (rows []Row, err error) {
	err = eachStruct(s, statement, func(row *Row) { rows = append(rows, *row) })
	return rows, err
}

// eachStruct reads in pages, so that the text of all rows is never held at once.
func eachStruct[Row any](s factSource, statement Statement, use func(*Row)) error {
	return EachPage(s.ctx, s.source, statement, func(page *Result) error {
		for _, cells := range page.Rows {
			var row Row
			if err := json.Unmarshal([]byte(cells[0]), &row); err != nil {
				return err
			}
			use(&row)
		}
		return nil
	})
}
