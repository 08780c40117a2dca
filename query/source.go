// Package query asks users' questions of a fieldtrail database, as SQL with
// bound parameters, and returns typed rows.
//
// It serves the fieldtrail command. The library is the packages ingest and analyze.
package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Source is where answers come from: a database in this process, or a server
// that holds one. What goes in and out of it survives a round trip through JSON,
// provided that the encoder does not escape HTML. Nothing can write through it.
type Source interface {
	// Select runs one SELECT statement with parameters.
	Select(ctx context.Context, statement Statement) (*Result, error)
	// AdHoc runs one SELECT statement as a user typed it, with errors that point into the text.
	AdHoc(ctx context.Context, sql string) (*Result, error)
	// StateAt is the object at a moment; the zero time means the end of the evidence.
	StateAt(ctx context.Context, object model.Object, at time.Time) (model.ObjectState, error)
}

// The vocabulary of a question.
type (
	// Filter narrows a question. Its zero value asks about everything.
	Filter = clause.Filter
	// Params are the values of a statement's parameters, as text.
	Params = clause.Params
)

// Statement is SQL and the values of its $named parameters.
type Statement struct {
	SQL    string `json:"sql"`
	Params Params `json:"params,omitempty"`
}

// Select runs a statement and decodes each row into a struct, matching columns to JSON tags.
// A field that JSON does not show takes the column of its sql tag or its name, and a path takes path_elements.
func Select[Row any](ctx context.Context, source Source, statement Statement) ([]Row, error) {
	result, err := source.Select(ctx, statement)
	if err != nil {
		return nil, err
	}
	return decodeRows[Row](source, result)
}

// fieldsOf gives the index of the field that takes each column, or nil. Of several that fit, the outermost does.
func fieldsOf[Row any](columns []string) [][]int {
	fields := make([][]int, len(columns))
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		name := cmp.Or(field.Tag.Get("sql"), strings.TrimPrefix(jsonName(field), "-"), strings.ToLower(field.Name))
		if field.Type == reflect.TypeFor[model.Path]() {
			name = "path_elements"
		}
		i := slices.Index(columns, name)
		if i < 0 || !field.IsExported() || field.Anonymous {
			continue
		}
		if fields[i] == nil || len(field.Index) < len(fields[i]) {
			fields[i] = field.Index
		}
	}
	return fields
}

func decodeRows[Row any](source Source, result *Result) ([]Row, error) {
	fields := fieldsOf[Row](result.Columns)
	rows := make([]Row, len(result.Rows))
	for r, cells := range result.Rows {
		row := reflect.ValueOf(&rows[r]).Elem()
		for i, cell := range cells {
			if cell == model.Absent || fields[i] == nil {
				continue
			}
			if err := decodeCell(cell, row.FieldByIndex(fields[i])); err != nil {
				return nil, fmt.Errorf("reading the column %s: %w", result.Columns[i], err)
			}
		}
	}
	_, veil := unveil(source)
	return Hide(veil, rows), nil
}

// decodeCell spares the JSON decoder the commonest cells: values, and strings without escapes.
func decodeCell(cell model.Value, field reflect.Value) error {
	switch text := string(cell); {
	case field.Type() == reflect.TypeFor[model.Value]():
		field.SetString(text)
	case field.Type() == reflect.TypeFor[model.Path]():
		var elements []string
		err := json.Unmarshal([]byte(text), &elements)
		field.SetString(string(model.PathOf(elements)))
		return err
	case field.Kind() == reflect.String && len(text) > 1 && text[0] == '"' && !strings.Contains(text, `\`):
		field.SetString(text[1 : len(text)-1])
	default:
		return json.Unmarshal([]byte(text), field.Addr().Interface())
	}
	return nil
}

// one runs a statement that returns exactly one row.
func one[Row any](ctx context.Context, source Source, statement Statement) (row Row, err error) {
	rows, err := Select[Row](ctx, source, statement)
	if err != nil {
		return row, err
	}
	return rows[0], nil
}

// Names runs a statement that returns the one column "name".
func Names(ctx context.Context, source Source, statement Statement) ([]string, error) {
	rows, err := Select[struct{ Name string }](ctx, source, statement)
	list := make([]string, len(rows))
	for i, row := range rows {
		list[i] = row.Name
	}
	return list, err
}

// count runs a statement that returns one row with the one column "count".
func count(ctx context.Context, source Source, statement Statement) (int, error) {
	row, err := one[struct{ Count int }](ctx, source, statement)
	return row.Count, err
}

// collect gathers a stream's rows. It never returns nil, which JSON would show as null.
func collect[Row any](stream iter.Seq2[Row, error]) ([]Row, error) {
	rows := []Row{}
	for row, err := range stream {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
