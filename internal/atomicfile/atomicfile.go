// Package atomicfile replaces files so that a reader sees the old content or
// the new, never a part.
package atomicfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write gives path the content that fill writes. If anything fails, path is
// left as it was. A new file gets perm, less the umask; an existing one keeps
// its mode. A symbolic link is followed, and a device or pipe is written to.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	if err := write(path, perm, fill); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	switch existing, err := os.Stat(path); {
	case err != nil: // making the file will say what is wrong, if anything is
	case existing.IsDir():
		return errors.New("it is a folder; name a file in it")
	case !existing.Mode().IsRegular():
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(buffered(device, fill), device.Close())
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}

	folder := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(folder), renameio.WithPermissions(perm), renameio.WithExistingPermissions())
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the folder %s does not exist; create it first", folder)
	} else if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // the temporary name means nothing to the user
	}
	defer func() { _ = file.Cleanup() }()
	if err := buffered(file, fill); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func buffered(file io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriter(file)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
