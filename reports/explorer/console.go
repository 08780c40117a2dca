package explorer

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// mostRows is how many rows of a result the console shows.
const mostRows = 500

type consolePage struct {
	frame
	SQL, Question, Problem, Count string
	Hidden                        url.Values
	// Narrowed says what the relations are narrowed to, and leads to the same SQL on all of them.
	Narrowed *choice
	// Empty names the columns that are left out, since no row has a value in them.
	Empty     string
	Ready     []choice
	Relations []query.Relation
	Columns   []string
	Rows      [][]choice
}

func (v *visit) console(ctx context.Context) (err error) {
	if err := v.narrow(ctx); err != nil {
		return err
	}
	page := consolePage{frame: frame{Title: "SQL"}, SQL: v.param("q"), Hidden: v.hidden("q", "ready")}
	if place := strings.TrimSpace(v.filter.Cluster + " " + v.filter.Namespace); place != "" {
		page.Narrowed = &choice{Text: place, Href: v.with("sql", "namespace", "", "cluster", "")}
	}
	if page.Warning, err = v.shortfalls(ctx); err != nil {
		return err
	}
	if name := v.param("ready"); name != "" {
		ready, err := lookup.ReadyQuery(name)
		if err != nil {
			return notFound("%w", err)
		}
		coverage, err := query.CoverageOf(ctx, v.Source, v.asked())
		if err != nil {
			return err
		}
		page.SQL, page.Question, page.Warning = ready.SQL, ready.Question, say.Setting{PeriodCoverage: coverage}.Warning()
	}
	for _, ready := range query.ReadyQueries() {
		address := v.with("sql", "ready", ready.Name, "q", "")
		page.Ready = append(page.Ready, choice{ready.Name, address, ready.Question, ready.Name == v.param("ready")})
	}
	if page.Relations, err = query.Relations(ctx, v.Source); err != nil {
		return err
	}
	if page.SQL == "" {
		return show(v, "console.html", page)
	}
	result, err := query.PreviewSQL(ctx, v.Console, v.filter, page.SQL, mostRows+1)
	if err != nil {
		page.Problem, page.status = reason(ctx, err), http.StatusUnprocessableEntity
		return show(v, "console.html", page)
	}
	page.Columns, page.Count = result.Columns, spell.Count(len(result.Rows), "row")
	if len(result.Rows) > mostRows {
		result.Rows, page.Count = result.Rows[:mostRows], "The first "+spell.Count(mostRows, "row")+"; fieldtrail query gives them all"
	}
	for _, row := range result.Rows {
		page.Rows = append(page.Rows, cells(result.Columns, row))
	}
	page.dropEmptyColumns()
	return show(v, "console.html", page)
}

func (p *consolePage) dropEmptyColumns() {
	var empty []string
	for i, name := range slices.Backward(p.Columns) {
		isFilled := slices.ContainsFunc(p.Rows, func(row []choice) bool { return row[i].Text != "" })
		if isFilled || len(p.Rows) == 0 || len(p.Columns) == 1 {
			continue
		}
		empty, p.Columns = slices.Insert(empty, 0, name), slices.Delete(p.Columns, i, i+1)
		for r, row := range p.Rows {
			p.Rows[r] = slices.Delete(row, i, i+1)
		}
	}
	p.Empty = strings.Join(empty, ", ")
}

// cells links the ids and objects in a row to their pages.
func cells(columns []string, row []model.Value) []choice {
	texts := make([]string, len(row))
	for i, value := range row {
		if json.Unmarshal([]byte(value), &texts[i]) != nil {
			texts[i] = string(value)
		}
	}
	column := func(name string) string {
		if at := slices.Index(columns, name); at >= 0 {
			return texts[at]
		}
		return ""
	}
	object := model.Object{
		Cluster: column("cluster"), Group: column("api_group"), Resource: column("resource"),
		Namespace: column("namespace"), Name: column("name"),
	}
	cells := make([]choice, len(row))
	for i, text := range texts {
		cells[i].Text = spell.Sanitize(say.Clip(text, say.LongestSentence))
		switch name := columns[i]; {
		case text == "":
		case slices.Contains([]string{"audit_id", "other_audit_id", "fixed_by", "recovered_by", "trigger_id"}, name):
			cells[i].Href = link.Write(text)
		case name == "finding_id":
			cells[i].Href = link.Finding(text)
		case name == "deploy_id":
			cells[i].Href = link.Deploy(text)
		case name == "name" && object.Resource != "":
			cells[i].Href = link.Object(object)
		case name == "path" && object.Resource != "" && object.Name != "":
			cells[i].Href = link.Object(object, text)
		}
	}
	return cells
}
