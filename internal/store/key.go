package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// KeyVariable is the environment variable that holds the key for Secrets' values.
const KeyVariable = "FIELDTRAIL_KEY"

const keySuffix = ".key"

// SecretKey returns the key under which Secrets' values are hashed: that in
// KeyVariable, else that in a private file beside the database, made on first use.
// The store must be open for writing, so that no other process makes one too.
func (s *Store) SecretKey() ([]byte, error) {
	if key := os.Getenv(KeyVariable); key != "" {
		return []byte(key), nil
	}
	path := s.path + keySuffix
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text() + rand.Text() + "\n")
		err = renameio.WriteFile(path, key, 0o600, renameio.WithTempDir(filepath.Dir(path)))
		s.madeKey.Store(err == nil)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the key for Secrets' values (%s can stand in for the file): %w", KeyVariable, err)
	}
	key = bytes.TrimSpace(key)
	if len(key) == 0 {
		return nil, fmt.Errorf("the key file %s is empty; restore it, or delete it to get a new key", path)
	}
	return key, nil
}

// ExistingKey is SecretKey for readers: it makes none, and is empty if there is none to be had.
func (tx *Tx) ExistingKey() []byte { return KeyOf(tx.store.path) }

// KeyOf is ExistingKey for a database that another process may hold.
func KeyOf(path string) []byte {
	if key := os.Getenv(KeyVariable); key != "" {
		return []byte(key)
	}
	key, _ := os.ReadFile(path + keySuffix) // everything still reads without it
	return bytes.TrimSpace(key)
}
