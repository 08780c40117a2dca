package finding

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// operation is one of a JSON patch.
type operation struct {
	op, path string
	value    model.Value
}

type patch []operation

// body puts the tests first, each once, since the changes may shift what they point to.
func (p patch) body() model.Value {
	var tests, changes []string
	for _, o := range p {
		spelt := `{"op":"` + o.op + `","path":` + string(quoted(o.path))
		if o.value != model.Absent {
			spelt += `,"value":` + string(o.value)
		}
		if spelt += "}"; o.op != "test" {
			changes = append(changes, spelt)
		} else if !slices.Contains(tests, spelt) {
			tests = append(tests, spelt)
		}
	}
	return model.Value("[" + strings.Join(append(tests, changes...), ",") + "]")
}

func (p patch) step(object model.Object, why string) Step {
	return Step{Why: why, Run: append(kubectlOn("patch", object), "--type=json", "-p", printable(p.body()))}
}

func kubectlOn(verb string, object model.Object) []string {
	command := []string{"kubectl", verb, strings.TrimSuffix(object.Resource+"."+object.Group, ".") + "/" + object.Name}
	if object.Namespace != "" {
		command = append(command, "-n", object.Namespace)
	}
	return command
}

// guard tests that a field is as the evidence last shows it. A Secret's value cannot be spelt, so its version stands in.
func guard(live model.ObjectState, at place) patch {
	if !withheld(model.Value(at.value.Raw)) {
		return append(at.guards, operation{"test", at.pointer, model.Value(at.value.Raw)})
	}
	for _, name := range []string{"resourceVersion", "uid"} {
		if value := gjson.Get(string(live.Document), "metadata."+name); value.Exists() && (name == "uid" || live.Evidence == model.Observed) {
			return append(at.guards, operation{"test", "/metadata/" + name, model.Value(value.Raw)})
		}
	}
	return append(at.guards, operation{"test", "/metadata/name", quoted(live.Object.Name)})
}

// removal removes a stored field, and is empty if there is none.
func removal(live model.ObjectState, path model.Path) patch {
	at := locate(live.Document, path)
	if at.path != path {
		return nil
	}
	return append(guard(live, at), operation{op: "remove", path: at.pointer})
}

// addition adds a value to a document, with whatever maps and items lead to it.
func addition(document model.Value, path model.Path, value model.Value) operation {
	at := locate(document, path)
	if at.path == path {
		return operation{"replace", at.pointer, value}
	}
	next, step := path.Below(at.path), "-"
	if next.Key() != "" {
		step = jsonpointer.Escape(next.Key())
	}
	return operation{"add", at.pointer + "/" + step, assemble(next, []model.Field{{Path: path, Value: value}})}
}

func entryPointer(index int) string { return "/metadata/managedFields/" + strconv.Itoa(index) }

// entryGuard tests that managedFields still has an entry at its index. The server sorts them anew at each write.
func entryGuard(index int, key model.ManagerKey) patch {
	return patch{{"test", entryPointer(index) + "/manager", quoted(key.Manager)}, {"test", entryPointer(index) + "/operation", quoted(string(key.Operation))}}
}

// inFieldsV1 spells a path as the map keys by which an entry of managedFields holds it.
func inFieldsV1(path model.Path) model.Path {
	if path == "" {
		return ""
	}
	parent, keys := inFieldsV1(path.Parent()), keysOf(path)
	switch {
	case path.Key() != "" || len(keys) == 0:
		return parent.Field("f:" + path.Key())
	case keys[0].name == "":
		return parent.Field("v:" + string(keys[0].value))
	}
	members := make([]string, len(keys))
	for i, key := range keys {
		members[i] = string(quoted(key.name)) + ":" + string(key.value)
	}
	return parent.Field("k:{" + strings.Join(members, ",") + "}")
}

func holds(entry model.ManagedEntry, path model.Path) bool {
	return locate(entry.Fields, inFieldsV1(path)).path == inFieldsV1(path)
}

// release takes fields out of the entries that fit, and leaves their values. It also names the managers that lose any.
func release(entries []model.ManagedEntry, paths []model.Path, fits func(model.ManagerKey) bool) (p patch, losers []string) {
	for i, entry := range slices.Backward(entries) {
		var held []model.Path
		for _, path := range paths {
			if fits(entry.Key) && holds(entry, path) {
				held = append(held, inFieldsV1(path))
			}
		}
		if len(held) == 0 {
			continue
		}
		p, losers = append(p, entryGuard(i, entry.Key)...), append(losers, entry.Key.Manager)
		for _, branch := range emptied(gjson.Parse(string(entry.Fields)), "", held) {
			pointer := entryPointer(i)
			if branch != "" {
				pointer += "/fieldsV1" + locate(entry.Fields, branch).pointer
			}
			p = append(p, operation{op: "remove", path: pointer})
		}
	}
	slices.Sort(losers)
	return p, slices.Compact(losers)
}

// emptied returns the largest branches of fieldsV1 that hold nothing but the given. One that was left empty would hold its map.
func emptied(node gjson.Result, at model.Path, given []model.Path) (branches []model.Path) {
	if slices.Contains(given, at) {
		return []model.Path{at}
	}
	whole := true
	node.ForEach(func(key, child gjson.Result) bool {
		found := emptied(child, at.Field(key.Str), given)
		whole = whole && (key.Str == "." || slices.Equal(found, []model.Path{at.Field(key.Str)}))
		branches = append(branches, found...)
		return true
	})
	if whole && len(branches) > 0 {
		return []model.Path{at}
	}
	return branches
}
