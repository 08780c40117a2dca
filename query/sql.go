package query

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/query/internal/rules"
)

//go:embed ready/*.sql
var readyFiles embed.FS

// ReadyQuery answers a question that postmortems often ask.
type ReadyQuery struct {
	Name     string `json:"name"`
	Question string `json:"question"`
	SQL      string `json:"sql"`
}

// ReadyQueries lists the ready queries by name. Each is a file whose first line is its question.
func ReadyQueries() []ReadyQuery {
	files, _ := fs.Glob(readyFiles, "ready/*.sql") // the files are embedded, so nothing here can fail
	queries := make([]ReadyQuery, len(files))
	for i, file := range files {
		text, _ := readyFiles.ReadFile(file)
		question, sql, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(file, "ready/"), ".sql")
		queries[i] = ReadyQuery{Name: name, Question: strings.TrimPrefix(question, "-- "), SQL: sql}
	}
	return queries
}

// RunSQL runs a user's SELECT statement. The filter's cluster and namespace narrow
// every relation that it reads, and the filter's period keeps its rows by their column ts.
func RunSQL(ctx context.Context, source Source, filter Filter, sql string) (*Result, error) {
	hasPeriod := !filter.Since.IsZero() || !filter.Until.IsZero()
	if !hasPeriod && !narrowsRelations(filter) {
		return source.AdHoc(ctx, sql)
	}
	statement, err := narrowedSQL(ctx, source, filter, sql)
	if err != nil {
		return nil, err
	}
	result, err := source.Select(ctx, statement)
	if err == nil {
		return result, nil
	}
	// On its own, the statement gives an error that points into the user's text.
	plain, plainErr := source.AdHoc(ctx, sql)
	switch {
	case plainErr != nil:
		return nil, plainErr
	case hasPeriod && !slices.Contains(plain.Columns, "ts"):
		return nil, errors.New("a period keeps rows by their column ts, and this query returns none; " +
			"select ts, or put the period in its WHERE clause")
	}
	return nil, err
}

// StreamSQL is RunSQL in bounded memory. It calls use for each page of rows, and at least once unless it fails first.
func StreamSQL(ctx context.Context, source Source, filter Filter, sql string, use func(*Result) error) error {
	statement, err := narrowedSQL(ctx, source, filter, sql)
	if err != nil {
		return err
	}
	// Without rows a statement is quick to try. One that cannot be wrapped is an EXPLAIN, or has a mistake that RunSQL words best.
	if _, err := source.Select(ctx, Statement{statement.SQL + " LIMIT 0", statement.Params}); err == nil {
		if err = EachPage(ctx, source, statement, use); err != nil {
			// A failure while it runs quotes the statement that wraps the user's.
			if cause, _, quoted := strings.Cut(err.Error(), "\n\nLINE "); quoted {
				return errors.New(cause)
			}
		}
		return err
	}
	result, err := RunSQL(ctx, source, filter, sql)
	if err != nil {
		return err
	}
	return use(result)
}

func narrowsRelations(filter Filter) bool {
	namesActors := slices.ContainsFunc(filter.Rules, func(r Rule) bool { return r.Action == rules.Identify })
	return filter.Cluster != "" || len(filter.NamespaceList()) > 0 || namesActors
}

func narrowedSQL(ctx context.Context, source Source, filter Filter, sql string) (statement Statement, err error) {
	params := Params{"sql": sql}
	if narrowsRelations(filter) {
		statement.SQL, err = narrowedRelations(ctx, source, filter, params)
	}
	inPeriod := Filter{Since: filter.Since, Until: filter.Until}.Where(params, "ts")
	return Statement{statement.SQL + " FROM query($sql::VARCHAR) WHERE " + inPeriod, params}, err
}

// narrowedRelations is a WITH clause that shadows each relation by its rows in the filter's cluster and namespace,
// with its names for actors.
func narrowedRelations(ctx context.Context, source Source, filter Filter, params Params) (string, error) {
	relations, err := Relations(ctx, source)
	if err != nil {
		return "", err
	}
	var shadows []string
	for _, relation := range relations {
		var scope Filter
		var columns []string
		for _, column := range relation.Columns {
			columns = append(columns, column.Name)
			switch column.Name {
			case "cluster":
				scope.Cluster = filter.Cluster
			case "namespace":
				scope.Namespace, scope.Namespaces = filter.Namespace, filter.Namespaces
			}
		}
		name := `"` + strings.ReplaceAll(relation.Name, `"`, `""`) + `"`
		named := filter.Named(params, "main."+name, columns...)
		shadows = append(shadows, fmt.Sprintf("%s AS (FROM %s WHERE %s)", name, named, scope.Where(params, "")))
	}
	return "WITH " + strings.Join(shadows, ", "), nil
}

// Relation is a view that users can query, as the database describes it.
type Relation struct {
	Name    string           `json:"name"`
	Comment string           `json:"comment"`
	Columns []RelationColumn `json:"columns"`
}

// RelationColumn is one column of a Relation.
type RelationColumn struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment"`
}

// Relations lists the relations by name.
func Relations(ctx context.Context, source Source) ([]Relation, error) {
	return Select[Relation](ctx, source, Statement{SQL: `
		SELECT v.view_name AS name, v.comment,
			list({name: c.column_name, type: c.data_type, comment: c.comment} ORDER BY c.column_index) AS columns
		FROM duckdb_views() v JOIN duckdb_columns() c ON c.table_oid = v.view_oid AND c.database_oid = v.database_oid
		WHERE NOT v.internal AND v.schema_name = 'main' AND v.database_name = current_database()
		GROUP BY ALL ORDER BY name`})
}
