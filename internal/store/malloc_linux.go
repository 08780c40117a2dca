package store

// #include <malloc.h>
import "C"

// keepHeapTight has glibc map DuckDB's blocks one by one. Left to itself it moves them into
// a heap for each thread, whose holes outgrow any memory limit in the course of a report.
func keepHeapTight() { C.mallopt(C.M_MMAP_THRESHOLD, 128<<10) }

// shareOneHeap lets each question reuse what the last has freed, on whatever thread it runs. Lanes would wait for each other.
func shareOneHeap() { C.mallopt(C.M_ARENA_MAX, 1) }

// trimHeap gives back what a question or a transaction has freed.
func trimHeap() { C.malloc_trim(0) }
