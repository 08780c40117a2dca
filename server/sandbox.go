package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/query"
)

// sandbox refuses the SELECT statements that could harm the process which
// stores the events. DuckDB's own switches do not suffice: without external
// access SQL can still open the database's own files, which releases the lock on
// them; table functions change settings; and scalars escape the memory limit.
type sandbox struct{ query.Source }

// harmlessTables are the table functions that read nothing but their arguments, the catalog and the relations.
var harmlessTables = []string{
	"unnest", "range", "generate_series", "json_each", "json_tree",
	"duckdb_columns", "duckdb_constraints", "duckdb_functions", "duckdb_keywords", "duckdb_schemas", "duckdb_settings",
	"duckdb_tables", "duckdb_types", "duckdb_views", "pragma_database_size", "pragma_table_info", "pragma_version",
}

// harmfulScalars stall, change state, or bind further SQL.
var harmfulScalars = []string{"sleep_ms", "pg_sleep", "write_log", "setseed", "json_serialize_plan"}

// sizeArguments gives the positions of the arguments that say how large a scalar's result is.
var sizeArguments = map[string][]int{
	"repeat": {1}, "lpad": {1}, "rpad": {1}, "bitstring": {1}, "list_resize": {1}, "array_resize": {1},
	"range": {0, 1}, "generate_series": {0, 1},
}

const largestSize = 10_000

func (s sandbox) Select(ctx context.Context, statement query.Statement) (*query.Result, error) {
	if err := s.check(ctx, statement); err != nil {
		return nil, err
	}
	return s.Source.Select(ctx, statement)
}

func (s sandbox) AdHoc(ctx context.Context, sql string) (*query.Result, error) {
	if err := s.check(ctx, query.Statement{SQL: sql}); err != nil {
		return nil, err
	}
	return s.Source.AdHoc(ctx, sql)
}

// check walks the tree of DuckDB's own parser. What is no SELECT has no tree, and DuckDB or the source refuses it.
func (s sandbox) check(ctx context.Context, statement query.Statement) error {
	parsed, err := s.Source.Select(ctx,
		query.Statement{SQL: "SELECT json_serialize_sql($sql::VARCHAR)", Params: query.Params{"sql": statement.SQL}})
	if err != nil {
		return err
	}
	tree := gjson.Parse(string(parsed.Rows[0][0]))
	if !tree.IsObject() {
		return errors.New("a running server cannot check this SQL; look for a number that is out of range")
	}
	return walk(tree, func(call gjson.Result) error {
		// The one form of query() whose text is known beforehand, with which fieldtrail wraps a user's SQL.
		argument := call.Get("children.0")
		text, isParameter := statement.Params[argument.Get("child.identifier").Str]
		if !isParameter || argument.Get("cast_type.id").Str != "VARCHAR" || call.Get("children.#").Int() != 1 ||
			!plainNames(statement.Params) {
			return notAllowed("query()")
		}
		return s.check(ctx, query.Statement{SQL: text})
	})
}

// plainNames is false if DuckDB, which ignores their case, could take one parameter for another.
func plainNames(params query.Params) bool {
	for name := range params {
		if name == "" || name != strings.ToLower(name) {
			return false
		}
	}
	return true
}

func notAllowed(what string) error {
	return fmt.Errorf("a running server does not allow %s; rewrite the SQL, or stop the server and query the file", what)
}

// walk refuses the first thing in a tree that is not allowed, and leaves calls of query() to nested.
func walk(node gjson.Result, nested func(call gjson.Result) error) (err error) {
	switch node.Get("type").Str {
	case "TABLE_FUNCTION":
		call := node.Get("function")
		if name := functionName(call); name == "query" {
			return nested(call)
		} else if !slices.Contains(harmlessTables, name) {
			return notAllowed(name + "()")
		}
		node = call.Get("children")
	case "BASE_TABLE", "SHOW_REF":
		// DuckDB takes a table that it does not know for the name of a file.
		name := node.Get("catalog_name").Str + node.Get("schema_name").Str + node.Get("table_name").Str
		if strings.ContainsAny(name, `/\`) {
			return notAllowed("reading the file " + name)
		}
	case "FUNCTION":
		if err := checkScalar(node); err != nil {
			return err
		}
	}
	node.ForEach(func(_, child gjson.Result) bool {
		if child.Type == gjson.JSON {
			err = walk(child, nested)
		}
		return err == nil
	})
	return err
}

func checkScalar(call gjson.Result) error {
	name := functionName(call)
	if slices.Contains(harmfulScalars, name) {
		return notAllowed(name + "()")
	}
	positions, sized := sizeArguments[name]
	arguments := call.Get("children").Array()
	// In x.repeat(n) the parser takes x for a schema, and the arguments move up by one.
	ok := !sized || call.Get("schema").Str == ""
	for _, position := range positions {
		ok = ok && (position >= len(arguments) || isSmallConstant(arguments[position]))
	}
	if !ok {
		return notAllowed(fmt.Sprintf("%s() with a size other than a constant up to %d", name, largestSize))
	}
	return nil
}

func functionName(call gjson.Result) string { return strings.ToLower(call.Get("function_name").Str) }

func isSmallConstant(argument gjson.Result) bool {
	value := argument.Get("value.value")
	return argument.Get("class").Str == "CONSTANT" && value.Type == gjson.Number && max(value.Num, -value.Num) <= largestSize
}
