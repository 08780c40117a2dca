package fix

import (
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-openapi/jsonpointer"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string      `json:"op"`
	Path  string      `json:"path"`
	Value model.Value `json:"value,omitempty"`
}

// The operations that patches are made of.
const (
	opTest    = "test"
	opAdd     = "add"
	opReplace = "replace"
	opRemove  = "remove"
)

func test(pointer string, value model.Value) Operation { return Operation{opTest, pointer, value} }
func add(pointer string, value model.Value) Operation  { return Operation{opAdd, pointer, value} }
func replace(pointer string, value model.Value) Operation {
	return Operation{opReplace, pointer, value}
}
func remove(pointer string) Operation { return Operation{Op: opRemove, Path: pointer} }

// Patch is a JSON patch. It names list items by position, so it tests that each is still the item that is meant.
type Patch []Operation

// testsFirst puts the tests first, each once, since the changes may shift what they point to.
func (p Patch) testsFirst() Patch {
	var tests, changes Patch
	seen := map[Operation]bool{}
	for _, operation := range p {
		switch {
		case operation.Op != opTest:
			changes = append(changes, operation)
		case !seen[operation]:
			seen[operation] = true
			tests = append(tests, operation)
		}
	}
	return append(tests, changes...)
}

// body is the patch as it is sent.
func (p Patch) body() model.Value {
	var operations []string
	for _, operation := range p.testsFirst() {
		members := []string{`"op":"` + operation.Op + `"`, `"path":` + string(quoted(operation.Path))}
		if operation.Value != model.Absent {
			members = append(members, `"value":`+string(operation.Value))
		}
		operations = append(operations, string(enclose(members, false)))
	}
	return enclose(operations, true)
}

// step is the command that sends the patch.
func (p Patch) step(object model.Object, why string) Step {
	return Step{Why: why, Run: append(kubectlOn("patch", object), "--type=json", "-p", printable(p.body()))}
}

func kubectlOn(verb string, object model.Object) []string {
	resource := strings.TrimSuffix(object.Resource+"."+object.Group, ".")
	command := []string{"kubectl", verb, resource + "/" + object.Name}
	if object.Namespace != "" {
		command = append(command, "-n", object.Namespace)
	}
	return command
}

// patched is a document after one operation that was made for it.
func patched(document model.Value, operation Operation) model.Value {
	decoded, err := jsonpatch.DecodePatch([]byte(Patch{operation}.body()))
	if err != nil {
		return document
	}
	next, err := decoded.Apply([]byte(document))
	if err != nil {
		return document
	}
	return model.Value(next)
}

// guard tests that a field is as the evidence last shows it. A Secret's value cannot be spelt, so the object's version stands in.
func guard(live model.ObjectState, at place) Patch {
	value := model.Value(at.value.Raw)
	if withheld(value) {
		return append(slices.Clip(at.guards), versionGuard(live))
	}
	return append(slices.Clip(at.guards), test(at.pointer, value))
}

// versionGuard tests the most exact mark of the object's state that the evidence is sure of.
func versionGuard(live model.ObjectState) Operation {
	metadata := gjson.Get(string(live.Document), "metadata")
	version, uid := metadata.Get("resourceVersion"), metadata.Get("uid")
	switch {
	case version.Exists() && live.Evidence == model.Observed:
		return test("/metadata/resourceVersion", model.Value(version.Raw))
	case uid.Exists():
		return test("/metadata/uid", model.Value(uid.Raw))
	}
	return test("/metadata/name", quoted(live.Object.Name))
}

// removal removes a stored field, and is empty if there is none.
func removal(live model.ObjectState, path model.Path) Patch {
	at := locate(live.Document, path)
	if at.path != path {
		return nil
	}
	return append(guard(live, at), remove(at.pointer))
}

// addition adds a value to a document, with whatever maps and items lead to it.
func addition(document model.Value, path model.Path, value model.Value) Operation {
	at := locate(document, path)
	if at.path == path {
		return replace(at.pointer, value)
	}
	missing := path.Below(at.path)
	step := "-" // the end of a list
	if missing.Key() != "" {
		step = jsonpointer.Escape(missing.Key())
	}
	return add(at.pointer+"/"+step, assemble(missing, []model.Field{{Path: path, Value: value}}))
}
