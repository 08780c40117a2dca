// Package store keeps evidence, and the rows derived from it, in one DuckDB
// file. The views in schema main are the SQL contract; the tables in schema
// internal are this package's own.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

// Options say how to open a database.
type Options struct {
	// ReadOnly shares the file with other readers, and refuses every change.
	ReadOnly bool
	// Create makes the database if it does not exist.
	Create bool
	// MemoryLimit bounds DuckDB's own memory, in bytes. What deleting rows needs beyond SpareMemory comes on top. Zero leaves DuckDB's default.
	MemoryLimit int64
	// SpareMemory is the part of MemoryLimit that gives way to what DuckDB needs to delete rows.
	SpareMemory int64
	// SoftLimit lifts MemoryLimit for a question that cannot be answered within it.
	SoftLimit bool
	// WriterShare is the part of MemoryLimit that questions must leave to a writer beside them.
	WriterShare int64
	// Threads bounds DuckDB's threads. Zero means one for each core.
	Threads int
	// AllowExternalAccess lets SQL read and write other files.
	AllowExternalAccess bool
	// LockWait is how long to wait for another process to let go. Zero means three seconds.
	LockWait time.Duration
}

// Store is an open database. It is safe for concurrent use. A process must not
// open one file twice unless both are read-only: locks only keep out other processes.
type Store struct {
	*engine
	path    string
	options Options
	// dir is nil unless path is an export.
	dir     *exportDir
	madeKey atomic.Bool
	image   image
	// questions counts the calls of Ask that are running.
	questions atomic.Int32

	// writing admits one update at a time.
	writing        sync.Mutex
	lastFrame      atomic.Int64
	rowsAllowedFor atomic.Int64
}

// Open opens the database at path, and migrates it if its format or its views are not this program's. If
// another process holds the file, the error is a *LockedError. A folder that
// Export wrote can be opened read-only, for its views alone.
func Open(ctx context.Context, path string, options Options) (*Store, error) {
	info, err := os.Stat(path)
	missing := errors.Is(err, fs.ErrNotExist) || isEmptyFile(path)
	switch {
	case missing && options.Create && !options.ReadOnly:
		if err := create(ctx, path); err != nil {
			return nil, fmt.Errorf("cannot create %s: %w; give a --db in a folder that you can write to", path, err)
		}
	case missing:
		return nil, fmt.Errorf("%w at %s; make one with `fieldtrail ingest LOG...`, or name another with --db", ErrMissing, path)
	case err != nil:
		return nil, fmt.Errorf("cannot open the database: %w", err)
	case info.IsDir():
		return openExportDir(ctx, path, options)
	}

	// Looking read-only first leaves a file that is not ours to write exactly as it was.
	looking := options
	looking.ReadOnly = true
	s, current, err := openFile(ctx, path, looking)
	if err != nil || options.ReadOnly && current {
		return s, err
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	writing := options
	writing.ReadOnly = false
	s, current, err = openFile(ctx, path, writing)
	if err == nil && !current {
		if err := migrate(ctx, s.db, (*view).query); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot migrate %s, which stays as it was: %w", path, s.Explain(err)), s.Close())
		}
	}
	if err != nil || !options.ReadOnly {
		return s, err
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	s, _, err = openFile(ctx, path, options)
	return s, err
}

// openFile opens a database of any format up to the present one. It is current if it has the declared tables and views.
func openFile(ctx context.Context, path string, options Options) (s *Store, current bool, err error) {
	e, err := attachWhenFree(ctx, path, options)
	if err != nil {
		return nil, false, err
	}
	recorded, err := getSetting(ctx, e.db, settingFormat)
	format, _ := strconv.Atoi(recorded)
	switch {
	case err != nil && !isMissingTable(err):
		err = explainOpen(path, err)
	case format < 1:
		err = notOurs(path)
	case format > Format:
		err = &NewerFormatError{Path: path, Format: format}
	default:
		s = &Store{engine: e, path: path, options: options}
		recorded, err = getSetting(ctx, e.db, settingSchema)
		if err == nil && !options.ReadOnly {
			err = s.allowForDeletes(ctx, e.db)
		}
		if err == nil {
			return s, format == Format && recorded == schemaDigest(), nil
		}
	}
	return nil, false, errors.Join(err, e.close())
}

func attachWhenFree(ctx context.Context, path string, options Options) (*engine, error) {
	if options.LockWait == 0 {
		options.LockWait = 3 * time.Second
	}
	deadline := time.Now().Add(options.LockWait)
	for {
		e, err := attach(ctx, path, options)
		if err == nil {
			return e, nil
		}
		err = explainOpen(path, err)
		_, locked := errors.AsType[*LockedError](err)
		if !locked || time.Now().After(deadline) {
			return nil, err
		}
		if !clock.Pause(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// create builds the database in a private folder and then gives it its name,
// so that nobody ever sees it half made or readable by others.
func create(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return withDraft(path, func(draft string) error { return createAs(ctx, draft, path) })
}

func createAs(ctx context.Context, draft, path string) error {
	e, err := attach(ctx, draft, Options{})
	if err != nil {
		return err
	}
	if err = migrate(ctx, e.db, (*view).query); err == nil {
		_, err = e.db.ExecContext(ctx, "CHECKPOINT")
	}
	if err := errors.Join(err, e.close(), os.Chmod(draft, 0o600)); err != nil {
		return err
	}
	if isEmptyFile(path) {
		_ = os.Remove(path) // if it stays, opening it says what is wrong
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// The log of a database that was deleted must not be replayed into this one.
		_ = os.Remove(path + walSuffix)
	}
	// Unlike a rename, a link yields to another process that got there first.
	if err := os.Link(draft, path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(draft, path) // some file systems have no hard links
}

// isEmptyFile recognises what mktemp leaves, which holds nothing to lose.
func isEmptyFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// DB is the handle for queries. Unqualified names are the views of the SQL contract.
func (s *Store) DB() *sql.DB { return s.db }

// Path is where the database is, as given to Open.
func (s *Store) Path() string { return s.path }

// Files lists the files that make up the database. Opening and closing the
// first by other means would release this process's lock on it.
func (s *Store) Files() []string { return []string{s.path, s.path + walSuffix, s.path + keySuffix} }

// Pending counts the objects whose rows lag behind their evidence, as they do
// after an interrupted ingest. The next writer catches them up.
func (s *Store) Pending(ctx context.Context) (objects int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(DISTINCT object_id) FROM internal.backlog`).Scan(&objects)
	return objects, err
}

// Close lets go of the file. Whatever was committed is already durable.
func (s *Store) Close() error {
	defer s.image.file.Close()
	return s.close()
}

// DiscardIfEmpty deletes a database that holds no evidence, and the key that was made for it.
func (s *Store) DiscardIfEmpty(ctx context.Context) error {
	var used bool
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (FROM internal.objects) OR EXISTS (FROM internal.activity)`).Scan(&used)
	if err != nil || used {
		return err
	}
	// While the lock is held, nobody else can have begun to use the file.
	err = os.Remove(s.path)
	if s.madeKey.Load() {
		err = errors.Join(err, os.Remove(s.path+keySuffix))
	}
	err = errors.Join(err, s.Close())
	_ = os.Remove(s.path + walSuffix) // there may be none
	return err
}
