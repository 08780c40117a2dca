package server

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	// followChunk is how much is read at a time. A longer line takes several reads.
	followChunk = 4 << 20
	// longestLine is far beyond any audit event. What has no newline by then goes to ingest as it is.
	longestLine = 64 << 20
	// rotationGrace is how long a rotated file must lie still: its writer may not have let go of it yet.
	rotationGrace = 5 * time.Second
	// markSize is how many bytes are read again, to see that they are still there.
	markSize = 4096
)

// chunk is whole lines of one file.
type chunk struct {
	lines     []byte
	firstLine int64
}

// tail reads the files that bear one name in turn. It keeps each open until it
// is read out, so that it can fall several rotations behind.
type tail struct {
	path  string
	now   func() time.Time
	files []*tailedFile // the oldest first
	// rotated is set when the name has passed to another file, or its file was truncated. Lines may have gone elsewhere unread.
	rotated bool
}

// position is that of the oldest open file, since the files after it can be found from there.
func (t *tail) position() position {
	if len(t.files) == 0 {
		return position{}
	}
	return t.files[0].position()
}

// resume goes on from a position if that is in the present file, and reports whether it is.
func (t *tail) resume(from position) (bool, error) {
	if err := t.openIfNew(); err != nil || len(t.files) == 0 {
		return false, err
	}
	f := t.files[0]
	head, err := io.ReadAll(io.NewSectionReader(f, 0, headSize))
	if err != nil || !from.isIn(head) || f.info.Size() < from.Offset {
		return false, err
	}
	start := max(from.Offset-markSize, 0)
	f.head, f.offset, f.taken, f.modified = head[:from.HeadSize], from.Offset, from.Lines, from.Modified
	f.mark, err = io.ReadAll(io.NewSectionReader(f, start, from.Offset-start))
	return true, err
}

func (t *tail) holds(info fs.FileInfo) bool {
	return slices.ContainsFunc(t.files, func(f *tailedFile) bool { return os.SameFile(info, f.info) })
}

// next returns no lines when there are none yet, and when it has just set rotated.
func (t *tail) next() (chunk, error) {
	if err := t.openIfNew(); err != nil || t.rotated {
		return chunk{}, err
	}
	for i, file := range t.files {
		chunk, err := file.read(t.now())
		if errors.Is(err, errTruncated) {
			t.rotated = true
			return chunk, nil
		}
		if err != nil || len(chunk.lines) > 0 {
			return chunk, err
		}
		if i == 0 && len(t.files) > 1 && t.now().Sub(file.active) > rotationGrace {
			t.files = t.files[1:]
			return file.take(len(file.partial)), file.Close()
		}
	}
	return chunk{}, nil
}

func (t *tail) openIfNew() error {
	file, err := os.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // between a rotation's two steps
	} else if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file; name the log itself")
	}
	if err != nil || len(t.files) > 0 && os.SameFile(info, t.files[len(t.files)-1].info) {
		return errors.Join(err, file.Close())
	}
	for _, earlier := range t.files {
		earlier.active, t.rotated = t.now(), true
	}
	t.files = append(t.files, &tailedFile{File: file, info: info})
	return nil
}

func (t *tail) close() {
	for _, file := range t.files {
		file.Close()
	}
}

type tailedFile struct {
	*os.File
	info   fs.FileInfo
	active time.Time // when it last grew or was rotated

	// modified is the file's own time, as of the last read that brought something.
	modified time.Time

	offset int64
	head   []byte // its first bytes
	// mark is the bytes before offset. Once they are no longer there, the file was truncated.
	mark    []byte
	partial []byte // read, but not yet a whole line
	taken   int64  // lines
}

func (f *tailedFile) position() position {
	stored := f.offset - int64(len(f.partial))
	return position{Head: digest(f.head), HeadSize: len(f.head), Offset: stored, Lines: f.taken, Modified: f.modified}
}

var errTruncated = errors.New("the file was truncated")

// read starts again from the first line after it has returned errTruncated.
func (f *tailedFile) read(now time.Time) (chunk, error) {
	for {
		info, err := f.Stat()
		if err != nil {
			return chunk{}, err
		}
		start := f.offset - int64(len(f.mark))
		data, err := io.ReadAll(io.NewSectionReader(f, start, int64(len(f.mark))+followChunk))
		if err != nil {
			return chunk{}, err
		}
		fresh, intact := bytes.CutPrefix(data, f.mark)
		if !intact {
			f.offset, f.head, f.mark, f.partial, f.taken = 0, nil, nil, nil, 0
			return chunk{}, errTruncated
		}
		if len(fresh) == 0 {
			return chunk{}, nil
		}
		f.active, f.modified = now, info.ModTime()
		if f.offset == int64(len(f.head)) {
			f.head = append(f.head, fresh[:min(len(fresh), headSize-len(f.head))]...)
		}
		f.offset += int64(len(fresh))
		f.mark = bytes.Clone(data[max(len(data)-markSize, 0):])
		f.partial = append(f.partial, fresh...)
		// A writer that does not append leaves a hole of zeros after a truncation.
		if f.taken == 0 {
			f.partial = bytes.TrimLeft(f.partial, "\x00")
		}
		if end := bytes.LastIndexByte(f.partial, '\n'); end >= 0 {
			return f.take(end + 1), nil
		}
		if len(f.partial) > longestLine {
			return f.take(len(f.partial)), nil
		}
	}
}

func (f *tailedFile) take(n int) chunk {
	taken := chunk{lines: f.partial[:n], firstLine: f.taken + 1}
	f.partial = bytes.Clone(f.partial[n:])
	f.taken += int64(bytes.Count(taken.lines, []byte("\n")))
	return taken
}
