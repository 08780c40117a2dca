package store

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// draftFolder matches the private folders in which databases are built. MkdirTemp ends them with a number.
var draftFolder = regexp.MustCompile(`^\..+\.new-\d+$`)

const draftName = "draft.duckdb"

// withDraft lends a place beside path at which to build a database. The folder is locked while it is in
// use, so that one which a killed process left, with a copy of a database in it, can be told and removed.
func withDraft(path string, work func(draft string) error) error {
	removeAbandonedDrafts(filepath.Dir(path))
	folder, err := os.MkdirTemp(filepath.Dir(path), "."+filepath.Base(path)+".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	lock, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // where there are no locks, no draft counts as abandoned
	return work(filepath.Join(folder, draftName))
}

// WithScratch lends a private place in TMPDIR for a database that is not to be kept.
func WithScratch(work func(path string) error) error {
	return withDraft(filepath.Join(os.TempDir(), "fieldtrail"), work)
}

// removeAbandonedDrafts goes by no name, since a backup's name often has the date in it. It does what it can.
func removeAbandonedDrafts(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.IsDir() && draftFolder.MatchString(entry.Name()) {
			_ = removeIfAbandoned(filepath.Join(parent, entry.Name()))
		}
	}
}

func removeIfAbandoned(folder string) error {
	lock, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer lock.Close()
	info, statErr := lock.Stat()
	content, readErr := os.ReadDir(folder)
	if err := errors.Join(statErr, readErr); err != nil {
		return err
	}
	isForeign := func(entry os.DirEntry) bool { return !strings.Contains(entry.Name(), draftName) }
	if slices.ContainsFunc(content, isForeign) {
		return nil
	}
	// An empty folder may have been made a moment ago, by a process that has yet to lock it.
	if len(content) == 0 && time.Since(info.ModTime()) < time.Minute {
		return nil
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	return os.RemoveAll(folder)
}
