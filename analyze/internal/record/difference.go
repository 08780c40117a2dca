package record

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Difference is what changed of the values and of their owners, each sorted by path.
type Difference struct {
	Deltas []object.Delta
	Moves  []object.OwnershipChange
}

// Empty reports whether neither a value nor an owner changed.
func (d Difference) Empty() bool { return len(d.Deltas) == 0 && len(d.Moves) == 0 }

// Sort restores the order by path, on which lookups rely.
func (d Difference) Sort() {
	slices.SortStableFunc(d.Deltas, func(a, b object.Delta) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortStableFunc(d.Moves, func(a, b object.OwnershipChange) int { return cmp.Compare(a.Path, b.Path) })
}

func (d Difference) search(path model.Path) (at int, found bool) {
	return slices.BinarySearchFunc(d.Deltas, path, func(delta object.Delta, path model.Path) int { return cmp.Compare(delta.Path, path) })
}

// Changes reports whether a value differs at the path.
func (d Difference) Changes(path model.Path) bool {
	_, found := d.search(path)
	return found
}

// ChangesWithin reports whether one differs at the path or beneath it.
func (d Difference) ChangesWithin(path model.Path) bool {
	firstBeneath, _ := d.search(path.Item(""))
	return d.Changes(path) || firstBeneath < len(d.Deltas) && d.Deltas[firstBeneath].Path.Within(path)
}

// MovesAt returns the changes of ownership of one leaf.
func (d Difference) MovesAt(path model.Path) []object.OwnershipChange {
	start, _ := slices.BinarySearchFunc(d.Moves, path, func(m object.OwnershipChange, path model.Path) int {
		return cmp.Compare(m.Path, path)
	})
	end := start
	for end < len(d.Moves) && d.Moves[end].Path == path {
		end++
	}
	return d.Moves[start:end]
}
