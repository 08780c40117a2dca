package reports

import (
	"fmt"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// ReadyQueries writes the name and question of each ready query, and in wide output its SQL.
func (t Terminal) ReadyQueries(queries []query.ReadyQuery) {
	if t.Wide {
		for _, q := range queries {
			fmt.Fprintf(t, "-- %s: %s\n%s;\n\n", q.Name, q.Question, q.SQL)
		}
		return
	}
	table := grid{Columns: []gridColumn{{Title: "NAME", Fixed: true}, {Title: "QUESTION"}}}
	for _, q := range queries {
		table.add(q.Name, q.Question)
	}
	t.table(table)
}

// ReadyRows writes what a ready query found. On a terminal each row is headed by
// its time and its object, which every ready query returns.
func (t Terminal) ReadyRows(result *query.Result) {
	if len(result.Rows) == 0 {
		return
	}
	if !t.fitted() {
		t.Rows(result)
		return
	}
	for _, row := range result.Rows {
		var (
			object  model.Object
			when    string
			details []prose.Phrase
		)
		for i, column := range result.Columns {
			text := cellText(row[i])
			if at, err := time.Parse(time.RFC3339, text); err == nil && column == "ts" {
				when = spell.Moment(at)
				continue
			}
			switch column {
			case "cluster":
				object.Cluster = text
			case "api_group":
				object.Group = text
			case "resource":
				object.Resource = text
			case "namespace":
				object.Namespace = text
			case "name":
				object.Name = text
			case "path":
				details = append(details, prose.Strong(text))
			case "evidence":
				details = append(details, prose.Caution(grade(model.Evidence(text))))
			default:
				details = append(details, prose.Plain(labelled(column+"=", t.user(text))))
			}
		}
		t.phrases("", prose.Plain(when), prose.Code(t.objectName(object)))
		t.phrases(columnGap, details...)
	}
}
