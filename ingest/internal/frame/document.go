package frame

import (
	"bytes"
	"errors"
	"slices"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

const (
	// pieceSize is the size above which a JSON document is taken apart.
	pieceSize = 4 << 20
	// maxWrapping is how many lists deep an envelope may keep its records.
	maxWrapping = 12
)

var errTooLarge = errors.New("value is too large")

// wrapping is the text that surrounds a value in its document, less the other
// elements of the arrays that it lies in. A document that is too large or is
// damaged is emitted as many small ones of the same shape, each with one
// record, so that parsers need not know about streaming.
type wrapping struct {
	before, after []byte
	depth         int
}

func (w wrapping) inside(opening []byte, closing byte) wrapping {
	return wrapping{slices.Concat(w.before, opening), slices.Concat([]byte{closing}, w.after), w.depth + 1}
}

func (c *cutter) emitWrapped(w wrapping, line int64, value []byte) {
	if w.depth > 0 {
		value = slices.Concat(w.before, value, w.after)
	}
	c.emit(Piece{Line: line, Text: value, Part: w.depth > 0})
}

// cutDocument cuts the array or object that lies ahead, and any that abut it.
func (c *cutter) cutDocument() {
	for c.emitErr == nil {
		c.keepHead()
		whole := c.cutElement(wrapping{})
		c.head = nil
		if !whole {
			c.skipDamagedDocument()
			return
		}
		if c.peek() == ',' {
			c.skip(1)
		}
		if c.atLineStart() || c.peek() != '{' && c.peek() != '[' {
			return
		}
	}
}

// keepHead keeps enough of the event that lies ahead to tell its verb, should it turn out to be damaged.
func (c *cutter) keepHead() {
	const longestHead = 2048
	text := c.ahead()
	if bytes.HasPrefix(text, []byte(EventOpening)) {
		line, _, _ := bytes.Cut(text[:min(len(text), longestHead)], []byte("\n"))
		c.head = bytes.Clone(line)
	}
}

// cutElement cuts one value of a series, and reports whether the series can go on.
func (c *cutter) cutElement(w wrapping) bool {
	signature, line := c.signature(), c.line
	if w.depth == 0 && bytes.Contains(signature, []byte("\n")) {
		signature = nil // the next indented document starts a line, and is found by that
	}
	return c.cutValue(w) || c.skipToSibling(signature, line)
}

// skipDamagedDocument moves to the next line that is not part of an indented document.
func (c *cutter) skipDamagedDocument() {
	if !c.atLineStart() {
		c.skipLine()
	}
	for bytes.IndexByte([]byte(" \t}]"), c.peek()) >= 0 {
		c.skipLine()
	}
}

// peek returns the next byte, or 0 at the end of the stream.
func (c *cutter) peek() byte {
	if text := c.atLeast(1); len(text) > 0 {
		return text[0]
	}
	return 0
}

// token skips white space and returns the next byte.
func (c *cutter) token() byte {
	for {
		c.skip(rawjson.SkipSpace(c.ahead(), 0))
		if len(c.ahead()) > 0 || !c.fill() {
			return c.peek()
		}
	}
}

// scan returns the value that lies ahead, without consuming it.
func (c *cutter) scan(limit int) (rawjson.Value, error) {
	for {
		text := c.ahead()
		n, err := rawjson.Scan(text)
		switch {
		case err == nil:
			return text[:n], nil
		case !errors.Is(err, rawjson.ErrShort):
			return nil, err
		case len(text) > limit:
			return nil, errTooLarge
		case len(c.atLeast(min(2*len(text), limit)+1)) == len(text):
			return nil, err
		}
	}
}

// cutValue emits the value that lies ahead, whole or in parts. If the value
// is damaged, it reports the loss, stops there and returns false.
func (c *cutter) cutValue(w wrapping) bool {
	opening := c.token()
	divisible := (opening == '[' || opening == '{') && w.depth < maxWrapping
	limit := reject.MaxRecord
	if divisible {
		limit = pieceSize
	}
	value, err := c.scan(limit)
	switch {
	case err == nil:
		c.emitWrapped(w, c.line, value)
		c.skip(len(value))
		return true
	case !divisible || errors.Is(err, rawjson.ErrDepth):
		c.damage(c.line, err)
		c.skip(min(1, len(c.ahead()))) // or the search for its siblings would find it again
		return false
	case opening == '[':
		return c.cutArray(w)
	default:
		return c.cutObject(w)
	}
}

// damage reports the loss of the value that began on line, and returns false.
func (c *cutter) damage(line int64, err error) bool {
	rest, _ := c.peekLine(pieceSize)
	rest = bytes.TrimSpace(rest)
	switch {
	case errors.Is(err, errTooLarge):
		c.lose(line, reject.TooLarge)
	case len(rest) == 0, c.atLineStart() && c.line > line, len(rest) > 1 && endsEarly(rest):
		c.lose(line, reject.CutOff)
	default:
		c.lose(line, reject.ForJSON(err))
	}
	return false
}

func (c *cutter) cutArray(w wrapping) bool {
	c.skip(1)
	inner := w.inside([]byte("["), ']')
	for c.emitErr == nil {
		switch c.token() {
		case ']':
			c.skip(1)
			return true
		case ',':
			c.skip(1)
		case 0:
			return c.damage(c.line, rawjson.ErrSyntax)
		default:
			if !c.cutElement(inner) {
				return false
			}
		}
	}
	return false
}

// signature is how the element that lies ahead begins, up to its first colon.
// Its siblings begin alike, down to their indentation. It is nil if objects
// within the element might begin alike too.
func (c *cutter) signature() []byte {
	text := c.atLeast(128)
	text = text[:min(len(text), 128)]
	if bytes.HasPrefix(text, []byte(EventOpening)) {
		return []byte(EventOpening)
	}
	start, _, found := bytes.Cut(text, []byte(":"))
	if !found || text[0] != '{' {
		return nil
	}
	switch string(bytes.TrimLeft(start, "{ ")) {
	case `"kind"`, `"apiVersion"`, `"metadata"`:
		return nil
	}
	return slices.Clone(start)
}

// skipToSibling moves past a damaged element that began on line. It does not
// leave a document that is all on one line: the next line is another document.
func (c *cutter) skipToSibling(signature []byte, line int64) bool {
	if signature == nil || c.atLineStart() && c.line > line && !bytes.HasPrefix(c.atLeast(len(signature)), signature) {
		return false
	}
	if bytes.Contains(signature, []byte("\n")) {
		return c.skipTo(signature)
	}
	for {
		rest, whole := c.peekLine(pieceSize)
		if i := bytes.Index(rest, signature); i >= 0 {
			c.skip(i)
			return true
		}
		if whole {
			return false
		}
		c.skip(len(rest) - len(signature))
	}
}

// cutObject gathers the members of a large or damaged object, and goes into
// the one that carries its records.
func (c *cutter) cutObject(w wrapping) bool {
	line, gathered, divided := c.line, []byte("{"), false
	before := c.emitted
	c.skip(1)
	for c.emitErr == nil {
		switch c.token() {
		case '}':
			c.skip(1)
			if !divided {
				c.emitWrapped(w, line, append(gathered, '}'))
			} else {
				c.emit(Piece{Line: line, Text: append(gathered, '}'), Remainder: true, Records: c.emitted - before})
			}
			return true
		case ',':
			c.skip(1)
			continue
		}
		key, err := c.memberKey()
		if err != nil {
			return c.damage(line, err)
		}
		limit := reject.MaxRecord - len(gathered)
		// An object with a name is no envelope, and a part of it would pass for the whole.
		carrier := slices.Contains(c.Carriers, string(key)) && (c.peek() == '[' || c.peek() == '{') &&
			rawjson.Value(gathered).Get("metadata", "name") == nil
		if carrier {
			limit = pieceSize
		}
		switch value, err := c.scan(limit); {
		case err == nil && len(gathered)+len(value) > reject.MaxRecord:
			return c.damage(line, errTooLarge)
		case err == nil:
			gathered = rawjson.AppendMember(gathered, key, value.Compact())
			c.skip(len(value))
		case !carrier || len(gathered) > maxRepeated:
			return c.damage(line, err)
		case c.cutValue(w.inside(rawjson.AppendMember(slices.Clone(gathered), key, nil), '}')):
			divided = true
		default:
			return false
		}
	}
	return false
}

// maxRepeated bounds the members that are repeated around each record of a divided document.
const maxRepeated = 64 << 10

// memberKey consumes a key and its colon.
func (c *cutter) memberKey() ([]byte, error) {
	if c.peek() != '"' {
		return nil, rawjson.ErrSyntax
	}
	quoted, err := c.scan(pieceSize)
	if err != nil {
		return nil, err
	}
	key := slices.Clone(quoted.Text())
	c.skip(len(quoted))
	if c.token() != ':' {
		return nil, rawjson.ErrSyntax
	}
	// An object at the start of a line is the next record, after one cut off at its colon.
	c.skip(1)
	if c.token() == '{' && c.atLineStart() {
		return nil, rawjson.ErrShort
	}
	return key, nil
}
