package database

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// inParallel works through the items on all cores, and stops at the first error.
func inParallel[Item any](items []Item, work func(*Item) error) error {
	return inLanes(runtime.GOMAXPROCS(0), items, work)
}

// inLanes is inParallel on some number of goroutines.
func inLanes[Item any](lanes int, items []Item, work func(*Item) error) error {
	var (
		group errgroup.Group
		taken atomic.Int64
	)
	for range min(lanes, len(items)) {
		group.Go(func() error {
			for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
				if err := work(&items[i]); err != nil {
					taken.Store(int64(len(items)))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
