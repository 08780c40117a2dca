package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
)

// maxManagers bounds the state of an object to which each run of a pipeline applies under a new name.
const maxManagers = 16

// forgetManagers drops what is kept of the oldest of too many managers, sparing those that still hold a field.
func (k *knowledge) forgetManagers() {
	deployers := &k.Memory
	deployers.All = withoutOldest(deployers.All, k.Doc.Entries, func(i *intent.Intent) string { return i.By.Manager })
	k.Replayed = withoutOldest(k.Replayed, k.Doc.Entries, func(w *Write) string { return w.Manager })
}

func withoutOldest[T any](kept []T, entries []object.Entry, manager func(T) string) []T {
	excess := len(kept) - maxManagers
	return slices.DeleteFunc(kept, func(item T) bool {
		if excess <= 0 || slices.ContainsFunc(entries, func(e object.Entry) bool { return e.Manager == manager(item) }) {
			return false
		}
		excess--
		return true
	})
}
