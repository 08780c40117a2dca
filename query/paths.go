package query

import (
	"context"
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// FieldKey names one field of one object, or the whole object if Path is empty.
type FieldKey struct {
	model.Object
	Path Text `json:"path"`
}

// within is the condition that a row's path is the given one or lies beneath it.
func within(params Params, path model.Path) string {
	if path == "" {
		return "true"
	}
	params["path"], params["path_elements"] = path.String(), clause.JSONList(path.Elements())
	return `starts_with(path, $path) AND path_elements[:` + strconv.Itoa(len(path.Elements())) + `]
		= $path_elements::VARCHAR::JSON::VARCHAR[]`
}

// FieldPaths lists every leaf that an object has had.
func FieldPaths(ctx context.Context, source Source, object model.Object) ([]model.Path, error) {
	params := Params{}
	where := Filter{Object: object}.Where(params, "")
	rows, err := Select[struct{ Path model.Path }](ctx, source, Statement{`
		SELECT path_elements FROM field_values WHERE ` + where + `
		UNION SELECT path_elements FROM ownership WHERE ` + where + ` ORDER BY ALL`, params})
	paths := make([]model.Path, len(rows))
	for i, row := range rows {
		paths[i] = row.Path
	}
	return paths, err
}
