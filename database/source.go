package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

// Source answers questions from a store in this process, and lets none of them write, even if the
// store is open for writing. Whether SQL can reach files and the network is up to whoever opened it.
type Source struct {
	store     *store.Store
	maxResult int
}

// NewSource is the query.Source of a store.
func NewSource(s *store.Store) Source { return Source{store: s} }

// Bounded is for a process that must survive its users: a result that
// would take more than about maxResult bytes of memory is an error.
func (s Source) Bounded(maxResult int) Source {
	s.maxResult = maxResult
	return s
}

// Select implements query.Source.
func (s Source) Select(ctx context.Context, statement query.Statement) (*query.Result, error) {
	if err := s.checkIsSelect(ctx, statement.SQL); err != nil {
		return nil, err
	}
	return s.read(ctx, "(\n"+statement.SQL+"\n)", arguments(statement)...)
}

// Spool is Select for query.Stream.
func (s Source) Spool(ctx context.Context, statement query.Statement) (io.ReadCloser, error) {
	if err := s.checkIsSelect(ctx, statement.SQL); err != nil {
		return nil, err
	}
	const diskPerMemory = 32
	file, err := s.store.Spool(ctx, asJSON("(\n"+statement.SQL+"\n)", diskPerMemory*s.maxResult), arguments(statement)...)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func arguments(statement query.Statement) (args []any) {
	for name, value := range statement.Params {
		args = append(args, sql.Named(name, value))
	}
	return args
}

// AdHoc implements query.Source.
func (s Source) AdHoc(ctx context.Context, text string) (*query.Result, error) {
	// A server vets SQL by its syntax tree, and EXPLAIN has none.
	prefix := explainPrefix.FindString(text)
	if prefix != "" && s.maxResult == 0 {
		return s.explain(ctx, prefix, text[len(prefix):])
	}
	if err := s.checkIsSelect(ctx, text); err != nil {
		return nil, err
	}
	// Prepared on its own, a mistake is reported with its place in the user's text.
	prepared, err := s.store.DB().PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	if err := prepared.Close(); err != nil {
		return nil, err
	}
	result, err := s.read(ctx, "query($1)", text)
	if err != nil {
		// A failure while it runs quotes the statement that wraps the user's.
		if cause, _, quoted := strings.Cut(err.Error(), "\n\nLINE "); quoted {
			return nil, errors.New(cause)
		}
	}
	return result, err
}

var explainPrefix = regexp.MustCompile(`(?i)^\s*EXPLAIN\s+(ANALYZE\s+)?`)

// explain gives the plan of a SELECT statement, with a row for each line.
func (s Source) explain(ctx context.Context, prefix, statement string) (*query.Result, error) {
	if err := s.checkIsSelect(ctx, statement); err != nil {
		return nil, err
	}
	var stage, plan string
	err := s.store.Ask(ctx, func(conn *sql.Conn) error { return conn.QueryRowContext(ctx, prefix+statement).Scan(&stage, &plan) })
	if err != nil {
		return nil, err
	}
	result := &query.Result{Columns: []string{stage}}
	for line := range strings.SplitSeq(strings.TrimSpace(plan), "\n") {
		cell, _ := json.Marshal(line) // a string always encodes
		result.Rows = append(result.Rows, []model.Value{model.Value(cell)})
	}
	return result, nil
}

// checkIsSelect asks DuckDB's own parser, which serialises nothing but SELECT statements.
func (s Source) checkIsSelect(ctx context.Context, text string) error {
	var (
		problem, message sql.NullString
		statements       sql.NullInt64
	)
	err := s.store.DB().QueryRowContext(ctx, `
		SELECT tree->>'error_type', tree->>'error_message', json_array_length(tree, 'statements')::BIGINT
		FROM (SELECT json_serialize_sql($1::VARCHAR) AS tree)`, text).Scan(&problem, &message, &statements)
	switch {
	case err != nil:
		return err
	case problem.String == "parser":
		return fmt.Errorf("cannot parse the SQL: %s", message.String)
	case problem.Valid:
		return errors.New("the database is read-only here: use SELECT, FROM, WITH, DESCRIBE, SUMMARIZE, SHOW, or PIVOT with an IN list")
	case statements.Int64 != 1:
		return fmt.Errorf("the SQL holds %d statements; give exactly one", statements.Int64)
	}
	return nil
}

// cellsAsJSON has DuckDB encode each cell, because the driver would round the numbers inside JSON values.
const cellsAsJSON = `SELECT CASE WHEN contains(typeof(COLUMNS(*)), 'TIMESTAMP')
	THEN regexp_replace(to_json(COLUMNS(*))::VARCHAR, '"(\d{4}-\d\d-\d\d) (\d\d:\d\d:[\d.]+)(\+00)?"', '"\1T\2Z"', 'g')
	ELSE to_json(COLUMNS(*))::VARCHAR END FROM `

// withinSize stops a query inside DuckDB, which builds a whole result, outside
// its memory limit, before it hands over the first row.
const withinSize = `FROM (%s) AS bounded_result_row QUALIFY CASE
	WHEN sum(strlen(bounded_result_row::VARCHAR) + 64) OVER (ROWS UNBOUNDED PRECEDING) <= %d THEN true
	ELSE error('` + TooLarge + `; narrow the question, or ask a copy (fieldtrail backup)') END`

// TooLarge is in the error for a result beyond a source's bound.
const TooLarge = "the result is too large for a running server"

// asJSON reads a relation's cells as JSON. A maxSize of 0 is no bound.
func asJSON(relation string, maxSize int) string {
	if maxSize == 0 {
		return cellsAsJSON + relation
	}
	return fmt.Sprintf(withinSize, cellsAsJSON+relation, maxSize)
}

func (s Source) read(ctx context.Context, relation string, args ...any) (result *query.Result, err error) {
	err = s.store.Ask(ctx, func(conn *sql.Conn) error {
		rows, err := conn.QueryContext(ctx, asJSON(relation, s.maxResult), args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		result, err = readRows(rows)
		return err
	})
	return result, err
}

func readRows(rows *sql.Rows) (*query.Result, error) {
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	result := &query.Result{Columns: columns}
	cells := make([]sql.RawBytes, len(columns))
	targets := make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]model.Value, len(cells))
		for i, cell := range cells {
			row[i] = model.CellOf(string(cell))
		}
		result.Rows = append(result.Rows, row)
	}
	return result, rows.Err()
}
