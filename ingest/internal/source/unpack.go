package source

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// Limits on unpacking. Audit logs compress between 10 and 50 times.
const (
	maxLayers      = 6
	maxExpansion   = 500
	freeExpansion  = 256 << 20 // what any file may unpack to, however small it is
	leastLine      = 32        // what a line counts as, since it takes time however short it is
	maxZipInMemory = 256 << 20
	maxZstdWindow  = 256 << 20
)

// ErrDamaged is what reading a Stream returns where its compressed data stops
// making sense. What came before is good.
var ErrDamaged = errors.New("compressed data is damaged or cut off")

// Stream is the content of a file, or of a file in an archive.
type Stream struct {
	// Name is the file's path, followed by "!" and a member's path for each archive.
	Name     string
	Modified time.Time
	// Text is UTF-8. It is nil for binary data, which Binary then describes.
	Text   io.Reader
	Binary string
	// Unreadable, a clause about the file or folder, stands in for Text where it could not be opened.
	Unreadable string
	IsFolder   bool
}

// Unpacker opens compressed files and archives.
type Unpacker struct {
	// Visit is called with each stream. An error from it ends the unpacking.
	Visit func(Stream) error
	// Done counts the bytes read, as stored.
	Done atomic.Int64

	stored, unpacked, lines int64 // of the current file
	failure                 error // of the current file: not damage, but a reason to stop
}

// File unpacks a file. One that cannot be opened is an error only if the user named it.
func (u *Unpacker) File(f File) error {
	path := f.Path
	file, err := os.Open(path)
	if err != nil && f.Named {
		return fmt.Errorf("%w; make it readable, or leave it out", err)
	} else if err != nil {
		return u.Visit(Stream{Name: path, Unreadable: fmt.Sprintf("cannot be opened (%v)", errors.Unwrap(err)), IsFolder: f.IsFolder})
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return u.Reader(path, file)
	}
	u.stored, u.unpacked, u.lines = 0, 0, 0
	in := &storedReader{u, file, file}
	return u.finish(path, u.unpack(Stream{Name: path, Modified: info.ModTime()}, in, io.NewSectionReader(in, 0, info.Size()), 0))
}

// Reader unpacks a stream that cannot seek.
func (u *Unpacker) Reader(name string, r io.Reader) error {
	u.stored, u.unpacked, u.lines = 0, 0, 0
	return u.finish(name, u.unpack(Stream{Name: name}, &storedReader{u, r, nil}, nil, 0))
}

func (u *Unpacker) finish(name string, err error) error {
	if u.failure != nil {
		return fmt.Errorf("%s: %w", name, u.failure)
	}
	return err
}

// unpack takes one layer off r. The same bytes are in seekable, if it is not nil.
func (u *Unpacker) unpack(stream Stream, r io.Reader, seekable *io.SectionReader, layers int) error {
	if layers > maxLayers {
		return fmt.Errorf("%s: packed in more than %d layers; unpack it first", stream.Name, maxLayers)
	}
	in := bufio.NewReader(r)
	head, _ := in.Peek(512) // every reader here repeats its error when read again
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		inner, err := gzip.NewReader(in)
		if err != nil {
			return u.damaged(stream)
		}
		return u.layer(stream, inner, layers)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		inner, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer inner.Close()
		return u.layer(stream, inner, layers)
	case len(head) > 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY":
		return u.layer(stream, bzip2.NewReader(in), layers)
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		inner, err := xz.NewReader(in)
		if err != nil {
			return u.damaged(stream)
		}
		return u.layer(stream, inner, layers)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return u.zip(stream, in, seekable, layers)
	case len(head) > 262 && string(head[257:262]) == "ustar" && bytes.IndexByte(head[:257], 0) >= 0:
		return u.tar(stream, in, layers)
	}
	stream.Text, stream.Binary = decodeText(in)
	return u.Visit(stream)
}

func (u *Unpacker) layer(stream Stream, inner io.Reader, layers int) error {
	return u.unpack(stream, &unpackedReader{u: u, r: inner}, nil, layers+1)
}

// damaged visits a stream of which nothing more can be read.
func (u *Unpacker) damaged(stream Stream) error {
	if u.failure != nil {
		return u.failure
	}
	stream.Text = &unpackedReader{err: ErrDamaged}
	return u.Visit(stream)
}

func (u *Unpacker) tar(archive Stream, r io.Reader, layers int) error {
	members := tar.NewReader(r)
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return u.damaged(archive)
		}
		member, ok := archive.member(header.Name, header.ModTime)
		if ok && header.Typeflag == tar.TypeReg {
			if err := u.layer(member, members, layers); err != nil {
				return err
			}
		}
	}
}

func (u *Unpacker) zip(archive Stream, r io.Reader, seekable *io.SectionReader, layers int) error {
	if seekable == nil {
		// A zip's index is at its end, and a temporary copy would put Secrets on disk.
		whole, err := io.ReadAll(io.LimitReader(r, maxZipInMemory+1))
		if err != nil {
			return u.damaged(archive)
		}
		if len(whole) > maxZipInMemory {
			return fmt.Errorf("%s: a zip over %d MiB cannot be read from a pipe or another archive; save it as a file and name that",
				archive.Name, maxZipInMemory>>20)
		}
		seekable = io.NewSectionReader(bytes.NewReader(whole), 0, int64(len(whole)))
	}
	members, err := zip.NewReader(seekable, seekable.Size())
	if err != nil {
		return u.damaged(archive)
	}
	for _, file := range members.File {
		if file.Name == "[Content_Types].xml" {
			archive.Binary = "an Office document; save it as CSV"
			return u.Visit(archive)
		}
	}
	for _, file := range members.File {
		member, ok := archive.member(file.Name, file.Modified)
		if ok && file.Mode().IsRegular() {
			if err := u.zipMember(member, file, layers); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *Unpacker) zipMember(member Stream, file *zip.File, layers int) error {
	const encrypted = 1
	content, err := file.Open()
	if file.Flags&encrypted != 0 || errors.Is(err, zip.ErrAlgorithm) {
		member.Unreadable = "is encrypted, or compressed by an uncommon method; unzip it first"
		return u.Visit(member)
	} else if err != nil {
		return u.damaged(member)
	}
	defer content.Close()
	return u.layer(member, content, layers)
}

// member names a file in an archive, and says whether it is worth reading.
func (s Stream) member(path string, modified time.Time) (Stream, bool) {
	return Stream{Name: s.Name + "!" + strings.TrimPrefix(path, "./"), Modified: modified},
		!slices.ContainsFunc(strings.Split(path, "/"), isClutter)
}

// storedReader reads the outermost bytes. Its errors are the system's, not damage.
type storedReader struct {
	u  *Unpacker
	r  io.Reader
	at io.ReaderAt
}

func (s *storedReader) Read(p []byte) (int, error) {
	if s.u.failure != nil {
		return 0, s.u.failure
	}
	return s.count(s.r.Read(p))
}

func (s *storedReader) ReadAt(p []byte, offset int64) (int, error) {
	return s.count(s.at.ReadAt(p, offset))
}

func (s *storedReader) count(n int, err error) (int, error) {
	s.u.stored += int64(n)
	s.u.Done.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		s.u.failure = err
	}
	return n, err
}

// unpackedReader reads what a decompressor or an archive gives, within the limit on expansion.
type unpackedReader struct {
	u   *Unpacker
	r   io.Reader
	err error
}

func (l *unpackedReader) Read(p []byte) (int, error) {
	if l.err != nil {
		return 0, l.err
	}
	n, err := l.r.Read(p)
	l.u.unpacked, l.u.lines = l.u.unpacked+int64(n), l.u.lines+int64(bytes.Count(p[:n], []byte("\n")))
	if max(l.u.unpacked, l.u.lines*leastLine) > freeExpansion+maxExpansion*l.u.stored {
		l.u.failure = fmt.Errorf("unpacks to more than %d times its size, which no audit log does; if it is one, unpack it first",
			maxExpansion)
	}
	switch {
	case l.u.failure != nil:
		l.err = l.u.failure
	case errors.Is(err, io.EOF):
		l.err = io.EOF
	case err != nil:
		l.err = ErrDamaged
	}
	return n, l.err
}
