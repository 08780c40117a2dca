package spell

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Contrast shortens two values to limit characters each, so that where they differ still shows.
func Contrast(a, b model.Value, limit int) (string, string) {
	return Among(a, []model.Value{b}, limit), Among(b, []model.Value{a}, limit)
}

// Among shortens a value to limit characters, so that it still shows where it differs from the others that are shown with it.
// A list gives only the count of the entries that they all have. Any other value begins shortly before the first difference.
func Among(value model.Value, others []model.Value, limit int) string {
	all := []model.Value{value}
	for _, other := range others {
		if other != model.Absent && !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	tooLong := func(v model.Value) bool { return len(v) > limit }
	if value == model.Absent || len(all) == 1 || !slices.ContainsFunc(all, tooLong) {
		return value.Brief(limit)
	}
	all = withoutCommonEntries(all)
	value = all[0]
	shared := 0
	for _, other := range all[1:] {
		shared = max(shared, sharedStart(value, other))
	}
	if shared >= limit*3/4 && slices.ContainsFunc(all, tooLong) {
		start := shared - max(limit/3, 1)
		for start > 0 && !utf8.RuneStart(value[start]) {
			start--
		}
		value = "…" + value[start:]
	}
	return value.Brief(limit)
}

func sharedStart(a, b model.Value) int {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return shared
}

// withoutCommonEntries spells lists as `[2 same,"x"]`. It leaves alone values that are not all lists, or differ only in order.
func withoutCommonEntries(lists []model.Value) []model.Value {
	entries, listedIn := make([][]gjson.Result, len(lists)), map[string]int{}
	for i, list := range lists {
		if list[0] != '[' || !gjson.Valid(string(list)) {
			return lists
		}
		entries[i] = gjson.Parse(string(list)).Array()
		for _, entry := range entries[i] {
			if listedIn[entry.Raw] == i {
				listedIn[entry.Raw]++
			}
		}
	}
	shortened, differ := make([]model.Value, len(lists)), false
	for i := range lists {
		var own []string
		for _, entry := range entries[i] {
			if listedIn[entry.Raw] < len(lists) {
				own = append(own, entry.Raw)
			}
		}
		differ = differ || len(own) > 0
		if common := len(entries[i]) - len(own); common > 0 {
			own = slices.Insert(own, 0, strconv.Itoa(common)+" same")
		}
		shortened[i] = model.Value("[" + strings.Join(own, ",") + "]")
	}
	if !differ {
		return lists
	}
	return shortened
}
