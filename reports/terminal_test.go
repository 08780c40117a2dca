package reports

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	result := &query.Result{Columns: []string{"=a", "b"}, Rows: [][]model.Value{
		{`"=1+1"`, `-3`}, {`" @SUM(A1)"`, `"-3"`}, {`"\t+1"`, model.Absent}, {`"two\nlines\u001b"`, `{"a":1}`},
	}}
	var out strings.Builder
	if err := WriteRowsCSV(&out, result); err != nil {
		t.Fatal(err)
	}
	want := "'=a,b\n'=1+1,-3\n' @SUM(A1),'-3\n\\t+1,\n\"two\nlines\\x1b\",\"{\"\"a\"\":1}\"\n"
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestJSONEscapesWhatATerminalWouldObey(t *testing.T) {
	var out strings.Builder
	if err := WriteRowsJSON(&out, &query.Result{Columns: []string{"a"}, Rows: [][]model.Value{{"\"<\u009b\u202e>\""}}}); err != nil {
		t.Fatal(err)
	}
	if want := "[\n  {\"a\":\"<\\u009b\\u202e>\"}\n]\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestTableFitsATerminalAndStaysWholeInAPipe(t *testing.T) {
	table := grid{Columns: []gridColumn{{Title: "N", Fixed: true}, {Title: "FIELD"}, {Title: "NOTE", Optional: true}, {Title: "ID", Wide: true}}}
	table.add("1", `.spec.containers[name="app"].image`, "", "x")
	for width, want := range map[int]string{
		0:  "N  FIELD\n1  .spec.containers[name=\"app\"].image\n",
		24: "N  FIELD\n1  .spec.containers\n   [name=\"app\"].image\n",
	} {
		var out strings.Builder
		Terminal{Writer: &out, Width: width}.table(table)
		if out.String() != want {
			t.Errorf("at width %d got\n%s\nwant\n%s", width, &out, want)
		}
	}
}

func TestWrappingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("ab .[-:日é"))).Draw(t, "text")
		width := rapid.IntRange(2, 20).Draw(t, "width")
		lines := wrapText(text, width)
		for _, line := range lines {
			if textWidth(line) > width {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
		if got, want := strings.ReplaceAll(strings.Join(lines, ""), " ", ""), strings.ReplaceAll(text, " ", ""); got != want {
			t.Fatalf("wrapped into %q", lines)
		}
	})
}

func TestBlameIsTheObjectAsYAML(t *testing.T) {
	values := []string{
		`"on"`, `"1"`, `""`, `"a: b # c"`, `"two\nlines\n"`, `"tab\tand\nline"`, `"\u001b[2J"`, "\"\u202e\u009b\"", `9007199254740993`, `null`, `{}`, `[]`,
		`"` + strings.Repeat("long words ", 20) + `end"`, `[{"host":"a","ports":[1,2]}]`, `{"a":{"b":"x\ny"}}`,
	}
	owners := []model.Owner{{ManagerKey: model.ManagerKey{Manager: "evil\n\x1b[2J"}}}
	for _, value := range values {
		leaf := func(key string) model.Field {
			return model.Field{Path: model.FieldPath(key), Key: key, Value: model.Value(value), Owners: owners}
		}
		root := model.Field{Children: []model.Field{leaf("yes"), {Key: "list", IsList: true, Children: []model.Field{
			{Children: []model.Field{leaf("a"), leaf("b c: d")}}, leaf(""),
		}}}}
		var out strings.Builder
		Terminal{Writer: &out}.Blame(model.ObjectState{Root: root, Evidence: model.Observed})

		var got, want any
		if err := json.Unmarshal([]byte(strings.ReplaceAll(`{"yes":V,"list":[{"a":V,"b c: d":V},V]}`, "V", value)), &want); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(out.String()), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads back as %v, %v, from\n%s", value, got, err, &out)
		}
		if strings.ContainsFunc(strings.ReplaceAll(out.String(), "\n", ""), spell.IsUnsafe) {
			t.Errorf("%s reached the terminal raw: %q", value, &out)
		}
	}
}

func TestYAMLStaysYAMLAndEscapesWhatATerminalWouldObey(t *testing.T) {
	var out strings.Builder
	if err := (Terminal{Writer: &out}).YAML(`{"a":"x\u202ey","b":["\u001b\t\u2028","on"],"c":"two\nlines"}`); err != nil {
		t.Fatal(err)
	}
	if want := "a: \"x\\u202ey\"\nb:\n- \"\\e\\t\\L\"\n- \"on\"\nc: |-\n  two\n  lines\n"; out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}
