//go:build !linux

package store

func keepHeapTight() {}

func shareOneHeap() {}

func trimHeap() {}
