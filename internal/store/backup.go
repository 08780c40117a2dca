package store

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// image is what keeps the file fit to be copied while it is being written.
type image struct {
	// taken is held from Freeze to Close.
	taken sync.Mutex
	// file stays open as long as the store: closing it would release this process's lock on the database.
	file *os.File
}

// Frozen is the database as of one moment, as a crash then would have left it.
type Frozen struct {
	store *Store
	size  int64
	log   []byte
}

// imageName is the name of the database in a Frozen's archive.
const imageName = "database"

// Freeze holds up writers only for an instant. Until the result is closed they add to the log and to free
// blocks, but no checkpoint changes what the file held.
func (s *Store) Freeze(ctx context.Context) (*Frozen, error) {
	if s.IsExport() {
		return nil, fmt.Errorf("%s is an export; copy the folder, or point --db at a database file", s.path)
	}
	if !s.image.taken.TryLock() {
		return nil, errors.New("another backup or export is being taken; try again when it is done")
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	frozen := &Frozen{store: s}
	if err := frozen.take(ctx); err != nil {
		return nil, errors.Join(s.Explain(err), frozen.Close())
	}
	return frozen, nil
}

func (f *Frozen) take(ctx context.Context) (err error) {
	s := f.store
	if _, err := s.db.ExecContext(ctx, "SET checkpoint_threshold = '1000TB'"); err != nil {
		return err
	}
	if s.image.file == nil {
		if s.image.file, err = os.Open(s.path); err != nil {
			return err
		}
	}
	if f.size, err = s.image.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	if f.log, err = os.ReadFile(target + walSuffix); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Close lets checkpoints go on.
func (f *Frozen) Close() error {
	defer f.store.image.taken.Unlock()
	_, err := f.store.db.Exec("SET checkpoint_threshold = '16MiB'")
	return err
}

// Archive writes the file and its log as tar.
func (f *Frozen) Archive(w io.Writer) error {
	archive := tar.NewWriter(w)
	add := func(name string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
			return err
		}
		_, err := io.CopyN(archive, content, size)
		return err
	}
	if err := add(imageName, f.size, io.NewSectionReader(f.store.image.file, 0, f.size)); err != nil {
		return err
	}
	if err := add(imageName+walSuffix, int64(len(f.log)), bytes.NewReader(f.log)); err != nil {
		return err
	}
	return archive.Close()
}

// Restore makes one whole database file at path out of what Archive wrote. If it fails, path stays as it was.
func Restore(ctx context.Context, from io.Reader, path string, options Options) error {
	return replaceFile(path, func(draft string) error {
		archive := tar.NewReader(from)
		for _, suffix := range []string{"", walSuffix} {
			if _, err := archive.Next(); err != nil {
				return fmt.Errorf("the copy broke off: %w", err)
			}
			file, err := os.OpenFile(draft+suffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			_, err = io.Copy(file, archive)
			if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
				return err
			}
		}
		e, err := attach(ctx, draft, options)
		if err != nil {
			return err
		}
		_, err = e.db.ExecContext(ctx, "CHECKPOINT")
		return errors.Join(err, e.close())
	})
}

// Rewrite moves the rows to a new file, so that nothing deleted lingers in free blocks or in
// statistics, and records a setting in it. Nothing else may use the store meanwhile.
func (s *Store) Rewrite(ctx context.Context, key Setting, value string) error {
	target, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	if err := s.close(); err != nil {
		return err
	}
	// This engine holds the lock on the old file until the new one has its name.
	reaching := s.options
	reaching.AllowExternalAccess, reaching.MemoryLimit = true, s.memoryLimit()
	old, err := attachWhenFree(ctx, target, reaching)
	if err != nil {
		return err
	}
	err = replaceFile(target, func(draft string) error {
		if err := create(ctx, draft); err != nil {
			return err
		}
		statements := fmt.Sprintf("CHECKPOINT; ATTACH %s AS draft (%s); DELETE FROM draft.internal.settings;", literal(draft), fileLayout)
		for _, t := range tables {
			statements += fmt.Sprintf("INSERT INTO draft.internal.%s BY NAME FROM internal.%[1]s;", t.name)
		}
		_, err := old.db.ExecContext(ctx, statements+fmt.Sprintf(`DELETE FROM draft.internal.settings WHERE key = %s;
			INSERT INTO draft.internal.settings VALUES (%[1]s, %s); CHECKPOINT draft; DETACH draft`, literal(string(key)), literal(value)))
		return err
	})
	err = errors.Join(s.Explain(err), old.close())
	reopened, reopenErr := attachWhenFree(ctx, s.path, s.options)
	if reopenErr != nil {
		return errors.Join(err, reopenErr)
	}
	s.engine = reopened
	s.rowsAllowedFor.Store(0)
	return errors.Join(err, s.allowForDeletes(ctx, s.db))
}

// replaceFile has a database built in a private folder, and then gives it its name.
func replaceFile(path string, build func(draft string) error) error {
	return withDraft(path, func(draft string) error {
		if err := build(draft); err != nil {
			return err
		}
		// The log of the database that is replaced must not be replayed into this one.
		if err := os.Remove(path + walSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return os.Rename(draft, path)
	})
}
