package object

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Equal reports whether two values are the same JSON, however their keys are
// ordered and their strings escaped.
func Equal(a, b model.Value) bool {
	a, b = present(a), present(b)
	switch {
	case a == b:
		return true
	case a == model.Absent || b == model.Absent:
		return false
	case isMap(a) && isMap(b):
		equal := true
		deduced.pairUnequal(a, b, func(_ child, a, b model.Value) { equal = equal && Equal(a, b) })
		return equal
	case isList(a) && isList(b):
		return slices.EqualFunc(elements(a), elements(b), Equal)
	}
	x, y := parse(a), parse(b)
	if x.Type == gjson.Number && y.Type == gjson.Number {
		// Two integers that differ may still round to one float.
		return x.Num == y.Num && strings.ContainsAny(x.Raw+y.Raw, ".eE")
	}
	return x.Type == gjson.String && y.Type == gjson.String && x.Str == y.Str
}

func elements(list model.Value) []model.Value {
	var values []model.Value
	for r := read(list); r.more(); {
		if isMap(list) {
			r.key()
		}
		values = append(values, r.value())
	}
	return values
}

// Same reports whether two stored values mean the same: 1024Mi is 1Gi, and empty is absent.
func (t *Type) Same(a, b model.Value) bool {
	if a == model.Absent || b == model.Absent {
		return isEmpty(a) && isEmpty(b)
	}
	return t.Satisfies(a, b) && t.Satisfies(b, a)
}

func isEmpty(v model.Value) bool { return v == model.Absent || v == "{}" || v == "[]" }

// Satisfies reports whether stored is what was asked for. The server leaves zero
// values out, and fills in the fields of a struct that were not sent.
func (t *Type) Satisfies(asked, stored model.Value) bool { return t.covers(asked, stored, false) }

// Extends reports whether stored keeps all that was asked for, whatever it adds.
func (t *Type) Extends(asked, stored model.Value) bool { return t.covers(asked, stored, true) }

func (t *Type) covers(asked, stored model.Value, mayAdd bool) bool {
	switch {
	case asked == stored:
		return true
	case stored == model.Absent:
		return isZero(asked)
	case isMap(asked) && isMap(stored):
		covered := true
		t.pair(asked, stored, func(c child, asked, stored model.Value) {
			if asked == model.Absent {
				covered = covered && (mayAdd || t.fields[c.name] != nil)
			} else if !isDirective(c) {
				covered = covered && c.typ.covers(asked, stored, mayAdd)
			}
		})
		return covered
	case isList(asked) && isList(stored):
		return t.coversItems(elements(asked), elements(stored), mayAdd)
	}
	return Equal(asked, stored) || t.respelt && t.sameAmount(parse(asked).String(), parse(stored).String())
}

func (t *Type) coversItems(asked, stored []model.Value, mayAdd bool) bool {
	items := cmp.Or(t.items, deduced)
	if !mayAdd {
		return slices.EqualFunc(asked, stored, items.Satisfies)
	}
	return !slices.ContainsFunc(asked, func(want model.Value) bool {
		return !slices.ContainsFunc(stored, func(have model.Value) bool { return items.Extends(want, have) })
	})
}

func isZero(v model.Value) bool {
	if isMap(v) {
		return !slices.ContainsFunc(elements(v), func(inner model.Value) bool { return !isZero(inner) })
	}
	return isEmpty(v) || v == "null" || v == `""` || v == "0" || v == "false"
}

func (t *Type) sameAmount(a, b string) bool {
	// Versions such as 1.2 and 1.20 are no amounts: one side must have a unit, or be whole.
	if strings.Trim(a+b, "0123456789.") == "" && strings.Contains(a, ".") && strings.Contains(b, ".") {
		return false
	}
	// An exponent can make parsing arbitrarily slow, and hashes look like one.
	if len(a) > 24 || len(b) > 24 || strings.ContainsAny(strings.ReplaceAll(a+b, "Ei", ""), "eE") && len(a)+len(b) > 12 {
		return false
	}
	if x, err := resource.ParseQuantity(a); err == nil {
		if y, err := resource.ParseQuantity(b); err == nil {
			if t.rounded && x.Cmp(y) < 0 {
				x.RoundUp(resource.Milli)
			}
			return x.Cmp(y) == 0
		}
	}
	x, errX := time.ParseDuration(a)
	y, errY := time.ParseDuration(b)
	return errX == nil && errY == nil && x == y
}

// sortedKeys spells a value the same whatever the order of its maps.
func sortedKeys(v model.Value) string {
	return gjson.Get(string(v), `@pretty:{"sortKeys":true}`).Raw
}

// LostEntries returns the items of the list old that next lacks, or Absent if there are none.
func LostEntries(old, next model.Value) model.Value { return pickEntries(old, next, false) }

// SharedEntries returns the items of the list old that next has too, or Absent if there are none.
func SharedEntries(old, next model.Value) model.Value { return pickEntries(old, next, true) }

func pickEntries(old, next model.Value, shared bool) model.Value {
	if !isList(old) {
		return model.Absent
	}
	var picked builder
	kept := elements(next)
	alike := make(map[string][]model.Value, len(kept))
	for _, item := range kept {
		key := sortedKeys(item)
		alike[key] = append(alike[key], item)
	}
	for _, item := range elements(old) {
		if shared == slices.ContainsFunc(alike[sortedKeys(item)], func(other model.Value) bool { return Equal(item, other) }) {
			picked.add("", item)
		}
	}
	if len(picked.text) == 0 {
		return model.Absent
	}
	return picked.like(old)
}
