// Package source finds the files that the user named and unpacks them into
// streams of UTF-8 text.
package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is a file to read.
type File struct {
	Path string
	// Size is -1 for a pipe.
	Size int64
	// Named is set if the user named this very file, and not a folder around it.
	Named bool
	// IsFolder is set for a folder within another that could not be opened.
	IsFolder bool
}

// Find expands folders and globs, in lexical order, and lists each file once.
// It leaves out the files in exclude.
func Find(paths, exclude []string) ([]File, error) {
	f := finder{seen: map[string]bool{}}
	for _, path := range exclude {
		if info, err := os.Stat(path); err == nil {
			f.exclude = append(f.exclude, info)
		}
	}
	for _, path := range paths {
		if err := f.expand(path); err != nil {
			return nil, err
		}
	}
	return f.files, nil
}

type finder struct {
	files   []File
	seen    map[string]bool
	exclude []fs.FileInfo
}

func (f *finder) expand(path string) error {
	if path == Stdin {
		f.files = append(f.files, File{Path: Stdin, Size: -1, Named: true})
		return nil
	}
	matches := []string{path}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		// A malformed pattern matches nothing, which is the error that it deserves.
		matches, _ = filepath.Glob(path)
		if len(matches) == 0 {
			return fmt.Errorf("%s: %w; check the path, or give - to read standard input", path, fs.ErrNotExist)
		}
	}
	for _, match := range matches {
		info, err := os.Stat(match)
		if err != nil {
			return err
		}
		if !info.IsDir() {
			f.add(match, info, true)
		} else if err := f.walk(match); err != nil {
			return err
		}
	}
	return nil
}

// walk follows links to files, as /var/log/containers needs, but not to
// folders, which could loop.
func (f *finder) walk(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fmt.Errorf("%w; make the folder readable, or name the files to read", err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if isClutter(entry.Name()) {
			continue
		}
		if entry.IsDir() {
			if err := f.walk(path); errors.Is(err, fs.ErrPermission) {
				f.files = append(f.files, File{Path: path, IsFolder: true})
			} else if err != nil {
				return err
			}
		} else if info, err := os.Stat(path); errors.Is(err, fs.ErrPermission) {
			f.files = append(f.files, File{Path: path})
		} else if err == nil && info.Mode().IsRegular() {
			f.add(path, info, false)
		}
	}
	return nil
}

func (f *finder) add(path string, info fs.FileInfo, named bool) {
	path = filepath.Clean(path)
	if f.seen[path] || slices.ContainsFunc(f.exclude, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return
	}
	f.seen[path] = true
	file := File{Path: path, Size: info.Size(), Named: named}
	if !info.Mode().IsRegular() {
		file.Size = -1
	}
	f.files = append(f.files, file)
}

// isClutter recognises by name what tools leave beside logs, and never holds any.
func isClutter(name string) bool {
	switch name {
	case ".git", ".DS_Store", "__MACOSX", "aws-logs-write-test":
		return true
	}
	return strings.HasPrefix(name, "._") || strings.HasSuffix(name, ".audit_logs_listing") ||
		strings.HasSuffix(name, ".duckdb") || strings.Contains(name, ".duckdb.")
}
