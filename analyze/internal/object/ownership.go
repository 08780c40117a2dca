package object

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// OwnershipChange is a holder gaining or losing a leaf.
type OwnershipChange struct {
	Path model.Path
	model.ManagerKey
	Gained bool
}

// OwnershipChanges returns the gains and losses that lead from one managedFields to another.
func OwnershipChanges(before, after []Entry) []OwnershipChange {
	var moves []OwnershipChange
	seen := make([]model.ManagerKey, 0, few)
	for _, entries := range [][]Entry{after, before} {
		for _, entry := range entries {
			if key := entry.ManagerKey; !slices.Contains(seen, key) {
				seen = append(seen, key)
				diffFields(OwnershipChange{ManagerKey: key}, Held(before, key), Held(after, key), &moves)
			}
		}
	}
	slices.SortFunc(moves, func(a, b OwnershipChange) int {
		if a.Path != b.Path {
			return cmp.Compare(a.Path, b.Path)
		}
		return cmp.Or(cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Subresource, b.Subresource))
	})
	return moves
}

// OwnedFields returns every leaf that the entries hold, as gains sorted by path.
func OwnedFields(entries ...Entry) []OwnershipChange { return OwnershipChanges(nil, entries) }

// FieldsOf returns the leaves of one holder.
func FieldsOf(entries []Entry, holder model.ManagerKey) []OwnershipChange {
	return OwnedFields(Entry{ManagerKey: holder, Fields: Held(entries, holder)})
}

// Held returns a holder's fieldsV1, or Absent. An updater has an entry for each API version that it wrote.
func Held(entries []Entry, holder model.ManagerKey) model.Value {
	held := model.Absent
	for _, entry := range entries {
		if entry.ManagerKey == holder {
			held = union(held, entry.Fields)
		}
	}
	return held
}

// Reassign gives what a manager holds to another holder.
func Reassign(entries []Entry, manager string, to model.ManagerKey) []Entry {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Manager == manager })
	if i < 0 {
		return entries
	}
	merged := entries[i]
	merged.ManagerKey, merged.Fields = to, union(Held(entries, to), merged.Fields)
	return append(slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		return e.Manager == manager || e.ManagerKey == to
	}), merged)
}

// Repeats reports whether two entries have one identity, which the server's next write will mend.
func Repeats(entries []Entry) bool {
	for i, entry := range entries {
		if slices.ContainsFunc(entries[:i], func(e Entry) bool {
			return e.ManagerKey == entry.ManagerKey && e.APIVersion == entry.APIVersion
		}) {
			return true
		}
	}
	return false
}

func union(a, b model.Value) model.Value {
	if a == model.Absent {
		return b
	}
	var x, y fieldpath.Set
	if x.FromJSON(strings.NewReader(string(a))) != nil || y.FromJSON(strings.NewReader(string(b))) != nil {
		return a
	}
	text, err := x.Union(&y).ToJSON()
	if err != nil {
		return a
	}
	return model.Value(text)
}

// diffFields compares two nodes of fieldsV1. A member without children is a leaf.
func diffFields(at OwnershipChange, before, after model.Value, moves *[]OwnershipChange) {
	if before == after {
		return
	}
	if at.Path != "" {
		// A map whose entries were all taken stays behind as a member, but was not gained.
		gained := after == "{}" && before == model.Absent
		if gained || before == "{}" {
			*moves = append(*moves, OwnershipChange{Path: at.Path, ManagerKey: at.ManagerKey, Gained: gained})
		}
	}
	if len(before) <= len("{}") && len(after) <= len("{}") {
		return
	}
	deduced.pairUnequal(before, after, func(c child, before, after model.Value) {
		if before != after && c.name != itself {
			diffFields(OwnershipChange{Path: memberPath(at.Path, c.name), ManagerKey: at.ManagerKey}, before, after, moves)
		}
	})
}

func memberPath(parent model.Path, name string) model.Path {
	kind, text, _ := strings.Cut(name, ":")
	switch kind {
	case "k":
		item := make([]byte, 0, 64)
		gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
			item = appendSpelt(append(append(append(item, ','), key.Str...), '='), model.Value(value.Raw)) // the server writes them sorted
			return true
		})
		return parent.Item("[" + strings.TrimPrefix(string(item), ",") + "]")
	case "v":
		return parent.Item("[=" + string(appendSpelt(nil, model.Value(text))) + "]")
	case "i":
		return parent.Item("[" + text + "]")
	default:
		return parent.Field(text)
	}
}

// InServerOrder sorts entries as the server stores them, which a replayed write need not.
func InServerOrder(entries []Entry) []Entry {
	return slices.SortedStableFunc(slices.Values(entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Manager, b.Manager),
			cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource))
	})
}
