package ingest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/s2"
)

// spoolMemory is how much of what must wait is held in memory.
const spoolMemory = 16 << 20

// spool holds observations, already redacted, until their time, resource or
// cluster is known. What does not fit in memory goes to a temporary file.
type spool[T any] struct {
	held []T
	size int

	file    *os.File
	packer  *s2.Writer
	encoder *gob.Encoder
}

func (s *spool[T]) add(item T, size int) error {
	s.held = append(s.held, item)
	s.size += size
	if s.size < spoolMemory {
		return nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "fieldtrail-waiting-")
		if err != nil {
			return spoolError(err)
		}
		_ = os.Remove(file.Name()) // now where the system allows it, so that a kill leaves nothing
		s.file, s.packer = file, s2.NewWriter(file, s2.WriterConcurrency(1))
		s.encoder = gob.NewEncoder(s.packer)
	}
	err := s.encoder.Encode(s.held)
	s.held, s.size = nil, 0
	return spoolError(err)
}

// drain empties the spool, in the order in which it was filled.
func (s *spool[T]) drain(visit func(T) error) error {
	defer s.close()
	visitAll := func(items []T) error {
		for _, item := range items {
			if err := visit(item); err != nil {
				return err
			}
		}
		return nil
	}
	if s.file == nil {
		return visitAll(s.held)
	}
	if err := s.packer.Close(); err != nil {
		return spoolError(err)
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return spoolError(err)
	}
	for decoder := gob.NewDecoder(s2.NewReader(s.file)); ; {
		var items []T
		if err := decoder.Decode(&items); errors.Is(err, io.EOF) {
			return visitAll(s.held)
		} else if err != nil {
			return spoolError(err)
		}
		if err := visitAll(items); err != nil {
			return err
		}
	}
}

func (s *spool[T]) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
	*s = spool[T]{}
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("setting a large input aside: %w; point TMPDIR at a folder with room", err)
}
