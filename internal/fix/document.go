package fix

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-openapi/jsonpointer"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func quoted(text string) model.Value { return model.Quote(text) }

func text(value model.Value) string { return gjson.Parse(string(value)).String() }

// standIn matches a Secret's ordinal or hash, also inside a manifest that an annotation holds.
var standIn = regexp.MustCompile(`"(secret#\d+|` + model.RedactedPrefix + `[0-9a-f]+)\\*"`)

// withheld recognises what stands in for a value that is never stored.
func withheld(value model.Value) bool {
	return standIn.MatchString(string(value)) || value == `"(in the release)"`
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
		for _, key := range root.ItemKeys() {
			leaves = append(slices.Clip(leaves), model.Field{Path: root.Field(key.Name), Value: key.Value})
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
		members[i] = string(assemble(child, beneath[child]))
		if child.Key() != "" {
			members[i] = string(quoted(child.Key())) + ":" + members[i]
		}
	}
	return enclose(members, children[0].Key() == "")
}

// place is where a path leads in a JSON document, or as far towards it as the document goes.
type place struct {
	path    model.Path
	pointer string
	value   gjson.Result
	// guards test that each list on the way still has the same item at that index.
	guards Patch
}

func locate(document model.Value, path model.Path) place {
	at := place{value: gjson.Parse(string(document))}
	for at.path != path {
		next, found := at.descend(path.Below(at.path))
		if !found {
			break
		}
		at = next
	}
	return at
}

// descend goes one step further, to a map's key or a list's item.
func (at place) descend(child model.Path) (_ place, found bool) {
	if child.Key() != "" {
		value := at.value.Map()[child.Key()]
		return place{child, at.pointer + "/" + jsonpointer.Escape(child.Key()), value, at.guards}, value.Exists()
	}
	items, keys := at.value.Array(), child.ItemKeys()
	index := slices.IndexFunc(items, func(item gjson.Result) bool { return hasKeys(item, keys) })
	if index < 0 {
		return at, false
	}
	next := place{child, at.pointer + "/" + strconv.Itoa(index), items[index], at.guards}
	for _, key := range keys {
		if key.Name != "" && next.value.Map()[key.Name].Exists() {
			next.guards = append(next.guards, test(next.pointer+"/"+key.Name, key.Value))
		}
	}
	return next, true
}

// pointerTo spells a path as a JSON pointer. Where the document lacks a list's item, it takes the first place.
func pointerTo(document model.Value, path model.Path) string {
	at := locate(document, path)
	for at.path != path {
		at.path = path.Below(at.path)
		at.pointer += "/" + cmp.Or(jsonpointer.Escape(at.path.Key()), "0")
	}
	return at.pointer
}

func hasKeys(item gjson.Result, keys []model.ItemKey) bool {
	for _, key := range keys {
		has := item
		if key.Name != "" {
			has = item.Map()[key.Name]
		}
		leftToDefault := !has.Exists() && key.Value == `"TCP"` // a manifest need not give a port's protocol
		if has.String() != text(key.Value) && !leftToDefault {
			return false
		}
	}
	return len(keys) > 0
}

// filter returns a new list of the items that fit.
func filter[Item any](items []Item, fits func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !fits(item) })
}
