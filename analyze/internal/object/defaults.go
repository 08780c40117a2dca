package object

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/analyze/internal/apiserver"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// The server defaults whole objects, but a diff asks of every leaf whether it is a default. So the server's
// code is run on small examples of each struct, to learn which fields it fills in and which siblings decide how.

// site is where a struct first occurs in the objects of a built-in kind.
type site struct {
	kind schema.GroupVersionKind
	typ  *Type
	// steps lead there from the root. An empty one enters a list.
	steps []string
}

// learnDefaults has each struct of a kind learn its defaults when it is first asked for one.
func learnDefaults(kind schema.GroupVersionKind, root *Type) {
	if !apiserver.Knows(kind) {
		return
	}
	seen := map[*Type]bool{root.fields["metadata"]: true, root.fields["status"]: true}
	for queue := []site{{kind: kind, typ: root}}; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		if seen[here.typ] {
			continue
		}
		seen[here.typ] = true
		if len(here.typ.fields) > 0 {
			here.typ.defaults = sync.OnceValue(here.learn)
		}
		if here.typ.items != nil {
			queue = append(queue, here.inner("", here.typ.items))
		}
		for _, name := range here.fieldNames() {
			queue = append(queue, here.inner(name, here.typ.fields[name]))
		}
	}
}

func (s site) inner(step string, typ *Type) site {
	return site{kind: s.kind, typ: typ, steps: append(slices.Clip(s.steps), step)}
}

func (s site) fieldNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.typ.fields)), func(name string) bool { return s.typ.fields[name].bookkeeping })
}

func (s site) learn() (defaults []fieldDefault) {
	names, alone := s.fieldNames(), s.filledIn("{}")
	// No example can guess the words that select a struct's variant, so any field may depend on those.
	selectors := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != "type" && name != "kind" })
	if len(alone)+len(selectors) == 0 {
		return nil
	}
	beside := map[string]map[string]model.Value{}
	for _, name := range names {
		beside[name] = s.filledIn(WithMember("{}", name, s.typ.fields[name].example))
		if len(selectors) > 0 && parse(alone[name]).Str != "" {
			selectors = append(selectors, name)
		}
	}
	for _, name := range names {
		deciders := slices.DeleteFunc(slices.Clone(names), func(sibling string) bool {
			matters := beside[sibling] != nil && beside[sibling][name] != alone[name]
			return sibling == name || !matters && !slices.Contains(selectors, sibling)
		})
		switch {
		case len(deciders) > 0:
			defaults = append(defaults, s.decidedBy(name, deciders))
		case alone[name] != model.Absent:
			defaults = append(defaults, always(name, alone[name]))
		}
	}
	return defaults
}

// decidedBy asks the server's code once for each combination of the siblings that decide a field's default.
func (s site) decidedBy(name string, deciders []string) fieldDefault {
	const mostBytesKept = 256 << 10
	var (
		mutex sync.Mutex
		known = map[model.Value]model.Value{}
		size  int
	)
	return fieldDefault{name, func(parent model.Value) model.Value {
		var members builder
		for _, sibling := range deciders {
			members.add(strconv.Quote(sibling), member(parent, sibling))
		}
		example := members.like("{}")
		mutex.Lock()
		defer mutex.Unlock()
		filled, isKnown := known[example]
		if isKnown {
			return filled
		}
		size += len(example)
		if size > mostBytesKept {
			known, size = map[model.Value]model.Value{}, 0
		}
		known[example] = s.filledIn(example)[name]
		return known[example]
	}}
}

// filledIn returns the fields that the server adds to an example of the struct, or nil if it cannot read that.
func (s site) filledIn(example model.Value) map[string]model.Value {
	whole := example
	for _, step := range slices.Backward(s.steps) {
		if step == "" {
			whole = "[" + whole + "]"
		} else {
			whole = WithMember("{}", step, whole)
		}
	}
	defaulted, err := apiserver.Defaulted(s.kind, whole)
	if err != nil {
		return nil
	}
	plain, _ := apiserver.Respelt(s.kind, whole) // it has just been read
	filled := map[string]model.Value{}
	s.typ.pairUnequal(s.within(plain), s.within(defaulted), func(c child, plain, defaulted model.Value) {
		if present(defaulted) != model.Absent && !Equal(plain, defaulted) && c.name != "metadata" {
			filled[c.name] = defaulted
		}
	})
	return filled
}

// within returns the struct at the site of a whole object.
func (s site) within(v model.Value) model.Value {
	for _, step := range s.steps {
		switch {
		case step != "":
			v = Field(v, step)
		case isList(v) && v != "[]":
			v = elements(v)[0]
		default:
			return model.Absent
		}
	}
	return v
}

func always(name string, value model.Value) fieldDefault {
	return fieldDefault{name, func(model.Value) model.Value { return value }}
}
