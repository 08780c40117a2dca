package fix

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// This file builds the patches of managedFields, which change who owns a field and leave its value.

func entryPointer(index int) string { return "/metadata/managedFields/" + strconv.Itoa(index) }

// entryGuard tests that managedFields still has an entry at its index. The server sorts them anew at each write.
func entryGuard(index int, key model.ManagerKey) Patch {
	return Patch{
		test(entryPointer(index)+"/manager", quoted(key.Manager)),
		test(entryPointer(index)+"/operation", quoted(string(key.Operation))),
	}
}

// inFieldsV1 spells a path as the map keys by which an entry of managedFields holds it.
func inFieldsV1(path model.Path) model.Path {
	if path == "" {
		return ""
	}
	parent, keys := inFieldsV1(path.Parent()), path.ItemKeys()
	switch {
	case path.Key() != "" || len(keys) == 0:
		return parent.Field("f:" + path.Key())
	case keys[0].Name == "":
		return parent.Field("v:" + string(keys[0].Value))
	}
	members := make([]string, len(keys))
	for i, key := range keys {
		members[i] = string(quoted(key.Name)) + ":" + string(key.Value)
	}
	return parent.Field("k:{" + strings.Join(members, ",") + "}")
}

func holds(entry model.ManagedEntry, path model.Path) bool {
	spelt := inFieldsV1(path)
	return locate(entry.Fields, spelt).path == spelt
}

// release takes fields out of the entries that fit, and leaves their values. It also names the managers that lose any.
func release(entries []model.ManagedEntry, paths []model.Path, fits func(model.ManagerKey) bool) (patch Patch, losers []string) {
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
		losers = append(losers, entry.Key.Manager)
		patch = append(patch, entryGuard(i, entry.Key)...)
		for _, branch := range emptied(gjson.Parse(string(entry.Fields)), "", held) {
			pointer := entryPointer(i)
			if branch != "" {
				pointer += "/fieldsV1" + locate(entry.Fields, branch).pointer
			}
			patch = append(patch, remove(pointer))
		}
	}
	slices.Sort(losers)
	return patch, slices.Compact(losers)
}

// emptied returns the largest branches of fieldsV1 that hold nothing but the given. One that was left empty would hold its map.
func emptied(node gjson.Result, at model.Path, given []model.Path) (branches []model.Path) {
	if slices.Contains(given, at) {
		return []model.Path{at}
	}
	keepsSomething := false
	for key, child := range node.ForEach {
		childPath := at.Field(key.Str)
		found := emptied(child, childPath, given)
		if key.Str != "." && !slices.Equal(found, []model.Path{childPath}) {
			keepsSomething = true
		}
		branches = append(branches, found...)
	}
	if !keepsSomething && len(branches) > 0 {
		return []model.Path{at}
	}
	return branches
}
