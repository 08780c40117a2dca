package fix

import (
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func variable(name string) model.Path { return model.FieldPath("env").Item(`[name="` + name + `"]`) }

// send applies a patch as the server would.
func send(t *testing.T, patch Patch, document string) (string, error) {
	t.Helper()
	decoded, err := jsonpatch.DecodePatch([]byte(patch.body()))
	if err != nil {
		t.Fatal(err)
	}
	result, err := decoded.Apply([]byte(document))
	return string(result), err
}

func TestTestsComeFirstAndOnce(t *testing.T) {
	got := Patch{test("/a", "1"), remove("/a"), test("/b", "2"), test("/a", "1"), remove("/b")}.testsFirst()
	if want := (Patch{test("/a", "1"), test("/b", "2"), remove("/a"), remove("/b")}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARemovalIsRefusedOnceItsListHasMoved(t *testing.T) {
	const stored = `{"env":[{"name":"A","value":"1"},{"name":"B","value":"1"}]}`
	patch := removal(stateOf(web, stored), variable("B").Field("value"))
	if want := (Patch{test("/env/1/name", `"B"`), test("/env/1/value", `"1"`), remove("/env/1/value")}); !slices.Equal(patch, want) {
		t.Fatalf("got %v, want %v", patch, want)
	}
	if _, err := send(t, patch, `{"env":[{"name":"B","value":"1"},{"name":"A","value":"1"}]}`); err == nil {
		t.Error("the patch removed another variable's value")
	}
	if patch := removal(stateOf(web, stored), variable("C")); patch != nil {
		t.Errorf("what is not stored is removed by %v", patch)
	}
}

func TestAnAdditionBringsWhatLeadsToIt(t *testing.T) {
	const stored = `{"env":[{"name":"A","value":"1"}]}`
	for path, want := range map[model.Path]Operation{
		variable("A").Field("value"):  replace("/env/0/value", `"2"`),
		variable("B").Field("value"):  add("/env/-", `{"value":"2","name":"B"}`),
		model.FieldPath("a/b", "c~d"): add("/a~1b", `{"c~d":"2"}`),
	} {
		if got := addition(stored, path, `"2"`); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestAnUndoLeadsBackWhateverItMoves(t *testing.T) {
	const (
		was = `{"env":[{"name":"A","value":"1"},{"name":"B","value":"1"},{"name":"C","value":"1"}]}`
		now = `{"env":[{"name":"X","value":"9"},{"name":"C","value":"2"},{"name":"Y","value":"9"}],"limits":{"cpu":"1"}}`
	)
	undo := NewUndo(stateOf(web, was).Root, stateOf(web, now).Root)
	for path, values := range map[model.Path][2]model.Value{
		variable("A").Field("value"): {`"1"`, model.Absent}, variable("B").Field("value"): {`"1"`, model.Absent},
		variable("X").Field("value"): {model.Absent, `"9"`}, variable("Y").Field("value"): {model.Absent, `"9"`},
		variable("C").Field("value"): {`"1"`, `"2"`}, model.FieldPath("limits", "cpu"): {model.Absent, `"1"`},
	} {
		if err := undo.Leaf(path, values[0], values[1]); err != nil {
			t.Fatal(path, err)
		}
	}
	if got, err := send(t, undo.Patch(), now); err != nil || got != was {
		t.Errorf("got %s, %v\nwant %s", got, err, was)
	}
	if _, err := send(t, undo.Patch(), was); err == nil {
		t.Error("the patch is accepted a second time")
	}
}

func TestAnUndoSaysWhatItLeaves(t *testing.T) {
	undo := NewUndo(stateOf(web, `{"a":1,"b":1,"c":"secret#1"}`).Root, stateOf(web, `{"a":1,"b":3,"c":"secret#2"}`).Root)
	for _, c := range []struct {
		key           string
		before, after model.Value
		want          string
	}{
		{"a", "1", "2", "has been put back since"},
		{"b", "1", "2", "has changed again since, and is left alone"},
		{"c", `"secret#1"`, `"secret#2"`, "holds a secret value, which is never stored"},
		{"d", "1", model.Absent, "is not in the object as it stood before"},
	} {
		if err := undo.Leaf(model.FieldPath(c.key), c.before, c.after); err == nil || err.Error() != c.want {
			t.Errorf("%s: got %v, want %s", c.key, err, c.want)
		}
	}
	if patch := undo.Patch(); len(patch) > 0 {
		t.Errorf("got %v, want no patch", patch)
	}
}
