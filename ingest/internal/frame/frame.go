// Package frame cuts a stream of text into pieces that can be parsed apart from
// each other, and so in parallel: lines, documents, rows, and the items of
// lists of any size. It holds one piece in memory at a time.
package frame

import (
	"bytes"
	"errors"
	"io"

	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// Syntax is how a stream is laid out. The zero Syntax is detected from content.
type Syntax string

// The syntaxes.
const (
	JSON Syntax = "json" // lines, with or without a prefix, and documents
	YAML Syntax = "yaml"
	CSV  Syntax = "csv"
)

// Vocabulary is what the framer is told of the envelopes.
type Vocabulary struct {
	// Carriers are the keys on the way to lists of records, at which a large document is divided.
	Carriers []string
	// Columns hold events in CSV. They are in lower case.
	Columns []string
	// YAMLKeys are those with which a YAML document may begin.
	YAMLKeys []string
}

// Piece is a stretch of text that holds whole records, or word of one that is lost.
type Piece struct {
	// Line is where Text starts, or would start if its first lines had not been added.
	Line int64
	// Text is JSON, perhaps damaged or with a prefix, unless a flag below says
	// otherwise. It is valid until the callback returns.
	Text []byte
	// YAML marks one YAML document.
	YAML bool
	// Message marks a line that a container printed, which may be about anything.
	Message bool
	// Part marks one record of a divided document, in that document's wrapping.
	Part bool
	// Remainder marks what a divided document holds besides its records, which numbered Records.
	Remainder bool
	Records   int
	// Lost is set if the record cannot be read. Text is then at most its start.
	Lost reject.Reason
}

// Cut calls emit with each piece of r, whose first line has the number line.
// It returns the number of the line that it reached, and the first error of r
// or of emit. Whatever r gave before failing is emitted.
func (v *Vocabulary) Cut(r io.Reader, line int64, syntax Syntax, emit func(Piece) error) (int64, error) {
	c := &cutter{Vocabulary: v, window: window{r: r, line: line}, consumer: emit}
	if syntax == "" && c.nextLine() {
		head := c.atLeast(sniffSize)
		syntax = v.sniff(head[:min(len(head), sniffSize)])
	}
	switch syntax {
	case YAML:
		c.cutYAML()
	case CSV:
		c.cutCSV()
	case JSON:
		c.cutJSON()
	}
	if c.emitErr != nil || errors.Is(c.readErr, io.EOF) {
		return c.line, c.emitErr
	}
	return c.line, c.readErr
}

type cutter struct {
	*Vocabulary
	window
	consumer func(Piece) error
	emitErr  error
	emitted  int
	inPodLog bool
	// head is the start of the document being cut, if that is one event.
	head []byte
}

func (c *cutter) emit(piece Piece) {
	if c.emitErr == nil {
		c.emitErr = c.consumer(piece)
		c.emitted++
	}
}

func (c *cutter) lose(line int64, reason reject.Reason) {
	c.emit(Piece{Line: line, Lost: reason, Text: c.head})
}

// nextLine reports whether a line lies ahead. It drops the byte order mark,
// which may begin any line of files that were joined.
func (c *cutter) nextLine() bool {
	const mark = "\ufeff"
	if bytes.HasPrefix(c.atLeast(len(mark)), []byte(mark)) {
		c.start += len(mark)
	}
	return c.emitErr == nil && len(c.atLeast(1)) > 0
}

// wholeLine returns the current line without consuming it. One that is too
// large is rejected and skipped instead.
func (c *cutter) wholeLine() ([]byte, bool) {
	line, whole := c.peekLine(reject.MaxRecord)
	if !whole {
		c.lose(c.line, reject.TooLarge)
		c.skipLine()
	}
	return line, whole
}

// isPodLog follows the container logs that kubectl cluster-info dump prints
// between its lists.
func (c *cutter) isPodLog(line []byte) bool {
	if bytes.HasPrefix(line, []byte("==== START logs for ")) {
		c.inPodLog = true
	}
	inside := c.inPodLog
	if inside && bytes.Contains(line, []byte("==== END logs for ")) {
		c.inPodLog = false
	}
	return inside
}

const sniffSize = 64 << 10

// EventOpening is how the API server begins each event in its log.
const EventOpening = `{"kind":"Event","apiVersion":"audit.k8s.io/`

// sniff decides by the first line that is clearly of one syntax, and so passes
// over titles and shell prompts.
func (v *Vocabulary) sniff(head []byte) Syntax {
	for line := range bytes.Lines(head) {
		switch text := bytes.TrimSpace(line); {
		case len(text) == 0 || text[0] == '#':
		case v.opensYAML(line), bytes.HasPrefix(text, []byte("apiVersion: ")):
			return YAML
		case opensDocument(text) || bytes.Contains(text, []byte(`{"`)) && !bytes.Contains(text, []byte(`{""`)):
			return JSON
		case v.parseHeader(line) != nil:
			return CSV
		}
	}
	return JSON
}
