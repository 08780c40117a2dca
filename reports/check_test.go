package reports

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestACommentLeadsWithDeletionsShowsTheImageAndFoldsVersions(t *testing.T) {
	changed := func(resource string, paths ...model.Path) query.Checked {
		row := query.Checked{Object: model.Object{Resource: resource, Name: "web"}, Result: model.VerdictChanged, Source: "stdin:1"}
		for _, path := range paths {
			row.Changes = append(row.Changes, query.CheckedChange{Parsed: path, Old: `"1"`, New: `"2"`})
		}
		return row
	}
	version := model.FieldPath("metadata", "labels", "app.kubernetes.io/version")
	many := []model.Path{version}
	for i := range 2 * plainChanges {
		many = append(many, model.FieldPath("spec", fmt.Sprint("a", i)))
	}
	many = append(many, model.FieldPath("spec", "image"))
	gone := query.Checked{Object: model.Object{Resource: "widgets", Name: "gone"}, Result: model.VerdictDeleted}
	comment := Check{Objects: []query.Checked{changed("gadgets", version), changed("things", many...), gone}}.Markdown()

	rest := comment
	for _, part := range []string{"widgets/gone", "things/web", "image", "more changes", "Only bookkeeping changes on 1 object"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, comment)
		}
	}
	if strings.Contains(comment, "gadgets") || strings.Count(comment, "app.kubernetes.io/version") != 1 || strings.Contains(comment, "``") {
		t.Errorf("the version is not folded into one line, or a code span is empty:\n%s", comment)
	}
}
