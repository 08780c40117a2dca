package finding

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func quoted(text string) model.Value {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return model.Value(strings.TrimSuffix(out.String(), "\n"))
}

func text(value model.Value) string { return gjson.Parse(string(value)).String() }

// withheld recognises what stands in for a value that is never stored.
func withheld(value model.Value) bool {
	return strings.Contains(string(value), model.RedactedPrefix) || strings.Contains(string(value), `"secret#`) || value == `"(in the release)"`
}

// itemKey is a field that identifies a list item. An item of a set has one without a name.
type itemKey struct {
	name  string
	value model.Value
}

var keyInPath = regexp.MustCompile(`[\[,]([^=,\[]*)=("(?:[^"\\]|\\.)*"|[^,\]]*)`)

// keysOf reads the keys of the list item that a path ends in.
func keysOf(item model.Path) (keys []itemKey) {
	for _, match := range keyInPath.FindAllStringSubmatch(item.Last(), -1) {
		key := itemKey{match[1], model.Value(match[2])}
		if plain, err := strconv.Unquote(match[2]); err == nil {
			key.value = quoted(plain)
		}
		keys = append(keys, key)
	}
	return keys
}

// assemble builds the value at root from leaves beneath it. Each list item gets its keys.
func assemble(root model.Path, leaves []model.Field) model.Value {
	if len(leaves) == 0 {
		return model.Absent
	}
	if leaves[0].Path == root {
		return leaves[0].Value
	}
	var children []model.Path
	beneath := map[model.Path][]model.Field{}
	if root != "" && root.Key() == "" {
		for _, key := range keysOf(root) {
			leaves = append(slices.Clip(leaves), model.Field{Path: root.Field(key.name), Value: key.value})
		}
	}
	for _, leaf := range leaves {
		child := leaf.Path.Below(root)
		if beneath[child] == nil {
			children = append(children, child)
		}
		beneath[child] = append(beneath[child], leaf)
	}
	members := make([]string, len(children))
	for i, child := range children {
		if members[i] = string(assemble(child, beneath[child])); child.Key() != "" {
			members[i] = string(quoted(child.Key())) + ":" + members[i]
		}
	}
	if children[0].Key() == "" {
		return model.Value("[" + strings.Join(members, ",") + "]")
	}
	return model.Value("{" + strings.Join(members, ",") + "}")
}

// place is where a path leads in a JSON document, or as far towards it as the document goes.
type place struct {
	path    model.Path
	pointer string
	value   gjson.Result
	// guards test that each list on the way still has the same item at that index.
	guards []operation
}

func locate(document model.Value, path model.Path) place {
	at := place{value: gjson.Parse(string(document))}
	for at.path != path {
		next := path.Below(at.path)
		step, child := jsonpointer.Escape(next.Key()), at.value.Map()[next.Key()]
		if next.Key() == "" {
			items, keys := at.value.Array(), keysOf(next)
			i := slices.IndexFunc(items, func(item gjson.Result) bool { return hasKeys(item, keys) })
			if i < 0 {
				break
			}
			step, child = strconv.Itoa(i), items[i]
			for _, key := range keys {
				if key.name != "" && child.Map()[key.name].Exists() {
					at.guards = append(at.guards, operation{"test", at.pointer + "/" + step + "/" + key.name, key.value})
				}
			}
		}
		if !child.Exists() {
			break
		}
		at.path, at.pointer, at.value = next, at.pointer+"/"+step, child
	}
	return at
}

// hasKeys allows for a manifest that leaves a port's protocol to its default.
func hasKeys(item gjson.Result, keys []itemKey) bool {
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key itemKey) bool {
		has := item
		if key.name != "" {
			has = item.Map()[key.name]
		}
		return has.String() != text(key.value) && (has.Exists() || key.value != `"TCP"`)
	})
}
