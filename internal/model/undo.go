package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// UndoManager gives up a change on purpose, so that the deploy which undoes it is no override.
const UndoManager = "undo"

// ManagersThatWithdraw gives the managers under which a write that changes nothing gives up the removal of some fields.
// A patch cannot point at what is not there, so the manager's name holds a digest of each path.
func ManagersThatWithdraw(removed []Path) (managers []string) {
	const mostInAName = 12 // the server allows 128 characters
	for some := range slices.Chunk(removed, mostInAName) {
		name := UndoManager
		for _, path := range some {
			name += "-" + path.digest()
		}
		managers = append(managers, name)
	}
	return managers
}

// WithdrawsRemovals reports whether a manager may be one of ManagersThatWithdraw.
func WithdrawsRemovals(manager string) bool { return strings.HasPrefix(manager, UndoManager+"-") }

// WithdrawsRemovalOf reports whether such a manager names a field, or one above it.
func WithdrawsRemovalOf(manager string, path Path) bool {
	digests := strings.Split(manager, "-")[1:]
	for ; path != ""; path = path.Parent() {
		if slices.Contains(digests, path.digest()) {
			return true
		}
	}
	return false
}

func (p Path) digest() string { return fmt.Sprintf("%08x", uint32(xxhash.Sum64String(string(p)))) }
