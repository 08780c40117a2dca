package frame

import (
	"bytes"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// cutJSON takes a line that looks complete as it is, without parsing it. Only
// documents that span lines, or are very long or cut off, are followed token by token.
func (c *cutter) cutJSON() {
	var split splitLines
	for c.nextLine() {
		line, whole := c.peekLine(pieceSize)
		// NULs and Ctrl-Z are what crashes and DOS tools leave between records.
		text := bytes.TrimLeft(line, " \t\r\n\x00\x1a\x1e")
		indent := len(line) - len(text)
		switch text = bytes.TrimRight(text, " \t\r\n\x1a"); {
		case len(text) == 0, c.isPodLog(text):
			c.skip(len(line))
		case opensDocument(text) && (!whole || !isOneRecord(text)):
			c.skip(indent)
			c.cutDocument()
		default:
			line, whole = c.wholeLine()
			if whole {
				text = bytes.TrimRight(line[indent:], "\r\n\x1a") // a part of a split line may end in a space
				if !split.join(c, text) {
					c.emit(Piece{Line: c.line, Text: text})
				}
				c.pass(line)
			}
		}
	}
	for i := range split {
		split[i].flush(c)
	}
}

// opensDocument tells the start of JSON from text such as "[user@host]$".
func opensDocument(text []byte) bool {
	next := rawjson.SkipSpace(text, 1)
	switch text[0] {
	case '{':
		return next == len(text) || text[next] == '"' || text[next] == '}'
	case '[':
		return next == len(text) || text[next] == '{' || text[next] == '[' || text[next] == ']'
	}
	return false
}

// isOneRecord reports whether a line looks complete, and not like a batch of
// which one damaged record would cost the rest.
func isOneRecord(text []byte) bool {
	const longLine = 64 << 10
	closed := bytes.HasSuffix(text, []byte("}")) || bytes.HasSuffix(text, []byte("},"))
	return closed && text[0] == '{' && (len(text) < longLine || bytes.HasPrefix(text, []byte(EventOpening)))
}

// splitLines joins the lines that container runtimes cut at 16 KiB. Standard
// output and standard error interleave, so each has its own.
type splitLines [2]splitLine

type splitLine struct {
	text     []byte
	line     int64
	tooLarge bool
}

// join reports whether it took the line as a part of a longer one.
func (s *splitLines) join(c *cutter, line []byte) bool {
	part, ok := criPart(line)
	if !ok {
		part, ok = dockerPart(line)
		if !ok {
			return false
		}
	}
	pending := &s[0]
	if part.stderr {
		pending = &s[1]
	}
	if bytes.HasPrefix(part.text, []byte(EventOpening)) {
		pending.flush(c) // its end went missing
	}
	if len(pending.text) == 0 {
		pending.line = c.line
	}
	if len(pending.text)+len(part.text) > reject.MaxRecord {
		pending.tooLarge = true
	} else {
		pending.text = append(pending.text, part.text...)
	}
	if part.last || part.mayBeLast && !endsEarly(pending.text) {
		pending.flush(c)
	}
	return true
}

func endsEarly(text []byte) bool {
	_, err := rawjson.Scan(text)
	return reject.ForJSON(err) == reject.CutOff
}

func (s *splitLine) flush(c *cutter) {
	switch text := bytes.TrimSpace(s.text); {
	case s.tooLarge:
		c.lose(s.line, reject.TooLarge)
	case len(text) > 0:
		c.emit(Piece{Line: s.line, Text: text, Message: true})
	}
	s.text, s.tooLarge = s.text[:0], false
}

type linePart struct {
	text            []byte
	stderr          bool
	last, mayBeLast bool
}

// criPart reads "<time> <stream> <P|F> <text>".
func criPart(line []byte) (linePart, bool) {
	if line[0]-'0' > 9 {
		return linePart{}, false
	}
	_, rest, _ := bytes.Cut(line, []byte(" "))
	stream, rest, _ := bytes.Cut(rest, []byte(" "))
	tag, text, _ := bytes.Cut(rest, []byte(" "))
	part := linePart{text: text, stderr: string(stream) == "stderr", last: string(tag) == "F"}
	return part, (part.stderr || string(stream) == "stdout") && (part.last || string(tag) == "P")
}

// dockerPart reads a record of Docker's json-file driver, whose last part ends
// in a newline. Shippers write the same record without one, so a part may also
// be the last because it completes the JSON.
func dockerPart(line []byte) (linePart, bool) {
	if !bytes.HasPrefix(line, []byte(`{"log":`)) {
		return linePart{}, false
	}
	var record rawjson.Object
	if record.Scan(line) != nil || len(record.Raw) != len(line) || !record.Get("log").IsString() {
		return linePart{}, false
	}
	part := linePart{text: record.Get("log").Text(), stderr: record.Get("stream").Is("stderr")}
	part.last = bytes.HasSuffix(part.text, []byte("\n"))
	part.mayBeLast = bytes.HasSuffix(part.text, []byte("}")) || len(part.text) < 16<<10
	return part, true
}
