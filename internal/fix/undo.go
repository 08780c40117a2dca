package fix

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Undo builds the patch that takes some leaves of an object back to an earlier state.
type Undo struct {
	was, now tree
	replaced map[model.Path]model.Value
	// added are the leaves that must go, and lost those that must come back.
	added, lost map[model.Path]bool
}

// NewUndo starts a patch to an object that is now as one tree has it, and was as another has it.
func NewUndo(was, now model.Field) *Undo {
	return &Undo{
		was: treeOf(was), now: treeOf(now),
		replaced: map[model.Path]model.Value{}, added: map[model.Path]bool{}, lost: map[model.Path]bool{},
	}
}

// Leaf has the patch take a leaf back from one value to another. Its error ends a sentence that starts with the leaf.
func (u *Undo) Leaf(path model.Path, before, after model.Value) error {
	current := model.Absent
	if u.now.has(path) {
		current = valueOf(u.now[path].Field)
	}
	switch {
	case current == before:
		return errors.New("has been put back since")
	case current != after:
		return errors.New("has changed again since, and is left alone")
	case withheld(before) || withheld(after):
		return errors.New("holds a secret value, which is never stored")
	case before == model.Absent:
		u.added[path] = true
	case after != model.Absent:
		u.replaced[path] = before
	case u.was.has(path):
		u.lost[path] = true
	default:
		return errors.New("is not in the object as it stood before")
	}
	return nil
}

// Patch is the tests, and then the edits in an order in which none moves the target of a later one.
func (u *Undo) Patch() Patch {
	var tests, changes Patch
	grown := map[model.Path]int{} // by how many items the edits so far have lengthened each list
	for _, edit := range u.edits() {
		parent := u.now[edit.Path.Parent()]
		tests = append(tests, u.now.itemGuards(parent.Path)...)
		switch {
		case edit.op == opReplace:
			tests = append(tests, test(edit.pointer, valueOf(edit.Field)))
			changes = append(changes, replace(edit.pointer, edit.value))
		case edit.op == opRemove:
			tests = append(tests, test(edit.pointer, valueOf(edit.Field)))
			changes = append(changes, remove(edit.pointer))
			grown[parent.Path]--
		case parent.IsList:
			index := min(edit.index, len(parent.Children)+grown[parent.Path])
			changes = append(changes, add(parent.pointer+"/"+strconv.Itoa(index), edit.value))
			grown[parent.Path]++
		default:
			changes = append(changes, add(parent.pointer+"/"+jsonpointer.Escape(edit.Key), edit.value))
		}
	}
	slices.SortFunc(tests, func(a, b Operation) int { return cmp.Compare(a.Path, b.Path) })
	return append(tests, changes...).testsFirst()
}

// undoEdit is an operation on a field of the present object, or for an add on a field of the earlier one.
type undoEdit struct {
	op string
	node
	value model.Value
}

// edits puts the deepest first. Within one list it replaces, then removes from the end, and then adds from the start.
func (u *Undo) edits() (edits []undoEdit) {
	for path, value := range u.replaced {
		edits = append(edits, undoEdit{opReplace, u.now[path], value})
	}
	for path := range u.partsToRemove() {
		edits = append(edits, undoEdit{opRemove, u.now[path], model.Absent})
	}
	for path := range u.partsToAdd() {
		part, _ := u.lostPartOf(u.was[path].Field)
		edits = append(edits, undoEdit{opAdd, u.was[path], valueOf(part)})
	}
	order := []string{opReplace, opRemove, opAdd}
	slices.SortFunc(edits, func(a, b undoEdit) int {
		deepestFirst := len(b.Path.Elements()) - len(a.Path.Elements())
		byOperation := slices.Index(order, a.op) - slices.Index(order, b.op)
		byIndex := a.index - b.index
		if a.op == opRemove {
			byIndex = -byIndex
		}
		return cmp.Or(deepestFirst, byOperation, byIndex, cmp.Compare(a.Path, b.Path))
	})
	return edits
}

// partsToRemove are the maps and items that came with the added leaves, unless another leaf has joined them since.
func (u *Undo) partsToRemove() map[model.Path]bool {
	known := map[model.Path]bool{}
	var allAdded func(model.Field) bool
	allAdded = func(field model.Field) bool {
		whole, seen := known[field.Path]
		if !seen {
			hasOther := slices.ContainsFunc(field.Children, func(child model.Field) bool { return !allAdded(child) })
			whole = u.added[field.Path] || field.Path.IsItemKey() || len(field.Children) > 0 && !hasOther
			known[field.Path] = whole
		}
		return whole
	}
	parts := map[model.Path]bool{}
	for path := range u.added {
		for !u.was.has(path.Parent()) && allAdded(u.now[path.Parent()].Field) {
			path = path.Parent()
		}
		parts[path] = true
	}
	return parts
}

// partsToAdd are the largest parts around the lost leaves that the object now lacks.
func (u *Undo) partsToAdd() map[model.Path]bool {
	parts := map[model.Path]bool{}
	for path := range u.lost {
		for !u.now.has(path.Parent()) {
			path = path.Parent()
		}
		parts[path] = true
	}
	return parts
}

// lostPartOf cuts a field down to its lost leaves and the keys of their list items, so that what another write removed stays gone.
func (u *Undo) lostPartOf(field model.Field) (part model.Field, hasLost bool) {
	if u.lost[field.Path] {
		return field, true
	}
	part = model.Field{Key: field.Key, IsList: field.IsList}
	for _, child := range field.Children {
		kept, childHasLost := u.lostPartOf(child)
		switch {
		case childHasLost:
			part.Children = append(part.Children, kept)
			hasLost = true
		case child.Path.IsItemKey():
			part.Children = append(part.Children, child)
		}
	}
	return part, hasLost
}

// node is a field, and where it is in its document.
type node struct {
	model.Field
	pointer string
	// index is its position in a list, or -1 in a map.
	index int
}

// tree finds each field of a document by its path.
type tree map[model.Path]node

func treeOf(root model.Field) tree {
	t := tree{}
	t.insert(node{Field: root})
	return t
}

func (t tree) insert(n node) {
	t[n.Path] = n
	for i, child := range n.Children {
		if n.IsList {
			t.insert(node{child, n.pointer + "/" + strconv.Itoa(i), i})
		} else {
			t.insert(node{child, n.pointer + "/" + jsonpointer.Escape(child.Key), -1})
		}
	}
}

func (t tree) has(path model.Path) bool {
	_, found := t[path]
	return found
}

// itemGuards test the key of each list item on the way to a path.
func (t tree) itemGuards(path model.Path) (guards Patch) {
	for ; path != ""; path = path.Parent() {
		if t[path].index < 0 {
			continue
		}
		for _, child := range t[path].Children {
			if child.Path.IsItemKey() {
				guards = append(guards, test(t[child.Path].pointer, child.Value))
			}
		}
	}
	return guards
}

// valueOf puts a field's JSON together again.
func valueOf(field model.Field) model.Value {
	if len(field.Children) == 0 && field.Value != model.Absent {
		return field.Value
	}
	parts := make([]string, len(field.Children))
	for i, child := range field.Children {
		parts[i] = string(valueOf(child))
		if !field.IsList {
			parts[i] = string(quoted(child.Key)) + ":" + parts[i]
		}
	}
	return enclose(parts, field.IsList)
}

// enclose makes a list of items, or a map of members.
func enclose(parts []string, isList bool) model.Value {
	if isList {
		return model.Value("[" + strings.Join(parts, ",") + "]")
	}
	return model.Value("{" + strings.Join(parts, ",") + "}")
}
