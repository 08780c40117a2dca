package server

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// position is how far a followed log has been stored. It knows its file by
// content, since rotation renames, copies and compresses it, and inodes are reused.
type position struct {
	// Head is a digest of the file's first HeadSize bytes.
	Head     string `json:"head"`
	HeadSize int    `json:"head_size"`
	// Offset and Lines count what is stored.
	Offset int64 `json:"offset"`
	Lines  int64 `json:"lines"`
	// Modified is when the file had last been written to. Whatever was rotated before then is stored whole.
	Modified time.Time `json:"modified"`
}

// headSize takes in several audit ids.
const headSize = 4096

func digest(head []byte) string {
	sum := sha256.Sum256(head)
	return hex.EncodeToString(sum[:16])
}

// isIn reports whether a file that starts with some bytes is the position's.
func (p position) isIn(head []byte) bool {
	return p.HeadSize > 0 && len(head) >= p.HeadSize && digest(head[:p.HeadSize]) == p.Head
}

// rotatedFile is an earlier file of a log.
type rotatedFile struct {
	path string
	info os.FileInfo
}

// rotatedSince lists, oldest first, the earlier files of a log that were written to at or after a time.
// It knows the API server's names (audit-2026-03-04T12-00-00.000.log) and logrotate's (audit.log.1, audit.log-20260304).
func rotatedSince(path string, since time.Time) ([]rotatedFile, error) {
	folder, name := filepath.Dir(path), filepath.Base(path)
	extension := filepath.Ext(name)
	numbered := regexp.QuoteMeta(name) + `[.-]\d[\d-]*`
	dated := regexp.QuoteMeta(strings.TrimSuffix(name, extension)) + `-\d{4}-\d\d-\d\dT[\d.-]+` + regexp.QuoteMeta(extension)
	isRotated := regexp.MustCompile(`^(` + numbered + `|` + dated + `)(\.gz)?$`).MatchString

	entries, err := os.ReadDir(folder)
	var files []rotatedFile
	for _, entry := range entries {
		if !isRotated(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		// Compressing a file may round its time down to the second.
		if err == nil && info.Mode().IsRegular() && !info.ModTime().Before(since.Truncate(time.Second)) {
			files = append(files, rotatedFile{filepath.Join(folder, entry.Name()), info})
		}
	}
	slices.SortStableFunc(files, func(a, b rotatedFile) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	return files, err
}

// unstored reads a rotated file from a position if that is in it, and else whole.
func unstored(file io.Reader, from position) (rest *bufio.Reader, isPositions bool, _ error) {
	rest = bufio.NewReaderSize(file, headSize)
	magic, _ := rest.Peek(2) // a shorter file is not compressed
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(rest)
		if err != nil {
			return nil, false, err
		}
		rest = bufio.NewReaderSize(unpacked, headSize)
	}
	head, _ := rest.Peek(headSize) // it may be shorter
	if !from.isIn(head) {
		return rest, false, nil
	}
	_, _ = io.CopyN(io.Discard, rest, from.Offset) // the next read meets the same error
	return rest, true, nil
}
