package database

import (
	"cmp"
	"runtime"

	"github.com/fieldtrail/fieldtrail/internal/store"
)

const mebibyte = 1 << 20

// MinMemoryLimit is the least memory in which a pipeline works.
const MinMemoryLimit = 320 * mebibyte

const (
	// laneMemory is what DuckDB needs for one transaction that stores rows.
	laneMemory = 64 * mebibyte
	// leastHeap keeps the garbage collector from running all the time.
	leastHeap = 76 * mebibyte
)

// Budget divides a limit on the process's memory. All sizes are bytes.
type Budget struct {
	// Database is for store.Options.MemoryLimit.
	Database int64
	// Heap is for the Go runtime's soft limit.
	Heap int64
	// Threads is for store.Options.Threads. Analysis keeps the cores busy, and a waiting DuckDB thread spins.
	Threads int
	// writerShare is for store.Options.WriterShare.
	writerShare int64
	// spare is for store.Options.SpareMemory. It is what only further lanes need.
	spare int64
	// buffer bounds the observations that wait to be stored, and the compressed evidence that waits to be analyzed.
	buffer int
	// lanes is how many transactions may store derived rows at once, and how many batches may be joined.
	lanes int
	// laneObjects is the fewest objects that are worth a lane of their own.
	laneObjects int
}

// NewBudget divides a limit. Zero stands for the default: 384 MiB, and 64 MiB for each core.
func NewBudget(limit int64) Budget {
	if limit == 0 {
		limit = int64(384+64*runtime.GOMAXPROCS(0)) * mebibyte
	}
	// The program's own pages, and what DuckDB takes beyond its limit. The shares leave room for more of that.
	const overhead = 168 * mebibyte
	usable := max(limit, MinMemoryLimit) - overhead
	cores := int64(runtime.GOMAXPROCS(0))
	// Storing keeps one core busy for every two that analyze. A second lane also works while the first reads or commits.
	lanes := max(min(max(cores/3, 2), usable*3/8/laneMemory), 1)
	database := max(usable/4, lanes*laneMemory)
	return Budget{
		Database:    database,
		Heap:        max(usable*13/16-database, leastHeap),
		Threads:     int(max(min(cores/2, usable/(256*mebibyte)), 1)),
		spare:       database - max(usable/4, laneMemory),
		buffer:      int(min(usable/10, 128*mebibyte)),
		lanes:       int(lanes),
		laneObjects: 2048,
	}
}

// lanesIn gives up the lanes whose memory a large database has taken.
func (b Budget) lanesIn(s *store.Store) int {
	const tolerance = laneMemory / 8
	fitting := (cmp.Or(s.WorkingMemory(), b.Database) + tolerance) / laneMemory
	return max(min(b.lanes, int(fitting)), 1)
}

// evidencePerBatch divides the buffer among the lanes.
func (b Budget) evidencePerBatch() int { return b.buffer / max(b.lanes, 2) }

// ForAsking is the budget of a process that only reads, where DuckDB does most of the work.
func (b Budget) ForAsking() Budget {
	b.Database, b.Heap, b.spare = b.Database+b.Heap/2, b.Heap/2, 0
	b.Threads = int(max(min(int64(runtime.GOMAXPROCS(0)), b.Database/(96*mebibyte)), 1))
	return b
}

// ForServing is the budget of a writer that answers questions too. Its batches are small, so they get part of the heap's share.
func (b Budget) ForServing() Budget {
	// The reserve that lets a commit succeed beside questions is for one transaction.
	b.Database, b.Heap = b.Database-b.spare, b.Heap+b.spare
	b.lanes, b.spare = 1, 0
	b.writerShare = b.Database
	b.Database, b.Heap, b.buffer = b.Database+b.Heap/2, b.Heap*3/5, b.buffer/2
	return b
}

// StoreOptions holds a store to the budget.
func (b Budget) StoreOptions() store.Options {
	return store.Options{MemoryLimit: b.Database, SpareMemory: b.spare, WriterShare: b.writerShare, Threads: b.Threads}
}
