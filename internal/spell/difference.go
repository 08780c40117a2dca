package spell

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Difference lists the lines of a text, or the entries of a list or map, that a change lost and added.
// Both are empty for values that have no such parts, and for a change of order alone.
func Difference(before, after model.Value) (lost, added []string) {
	was, is := partsOf(before), partsOf(after)
	if before == model.Absent || after == model.Absent || max(len(was), len(is)) < 2 && !isComposite(before) {
		return nil, nil
	}
	return without(was, is), without(is, was)
}

func isComposite(value model.Value) bool {
	return strings.HasPrefix(string(value), "[") || strings.HasPrefix(string(value), "{")
}

// partsOf takes a value apart. A map's members are followed down, and so is JSON inside a string.
func partsOf(value model.Value) (parts []string) {
	var (
		text    string
		items   []model.Value
		members map[string]model.Value
	)
	switch raw := []byte(value); {
	case json.Unmarshal(raw, &text) == nil:
		inner := model.Value(strings.TrimSpace(text))
		if isComposite(inner) && json.Valid([]byte(inner)) && !strings.Contains(string(inner), "\n") {
			return partsOf(inner)
		}
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	case json.Unmarshal(raw, &items) == nil:
		for _, item := range items {
			parts = append(parts, item.Brief(len(item)))
		}
	case json.Unmarshal(raw, &members) == nil && len(members) > 0:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			for _, part := range partsOf(members[key]) {
				parts = append(parts, key+": "+part)
			}
		}
	default:
		return []string{string(value)}
	}
	return parts
}

// without keeps the order of parts, and takes one away for each that others has.
func without(parts, others []string) (left []string) {
	spare := map[string]int{}
	for _, other := range others {
		spare[other]++
	}
	for _, part := range parts {
		if spare[part]--; spare[part] < 0 {
			left = append(left, part)
		}
	}
	return left
}
