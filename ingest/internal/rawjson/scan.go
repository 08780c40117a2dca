// Package rawjson validates JSON and finds its way around it without decoding
// it. Nearly all of an audit log is bodies that only need checking and
// copying, which one pass of this scanner does faster than a decoder can.
package rawjson

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strings"
)

// MaxDepth is how deeply values may nest.
const MaxDepth = 1000

// The ways in which text fails to be JSON. None quotes the text.
var (
	ErrShort  = errors.New("JSON ends early")
	ErrSyntax = errors.New("invalid JSON")
	ErrDepth  = errors.New("JSON nests too deeply")
)

// Scan validates the value that starts text and returns its length. A number
// that runs to the end of text is ErrShort, since more digits may follow.
func Scan(text []byte) (int, error) {
	s := scanner{text: text}
	end := s.value(0, 0)
	return end, s.err
}

// Parse returns text as a Value if it is exactly one array or object.
func Parse(text []byte) (Value, bool) {
	start := SkipSpace(text, 0)
	n, err := Scan(text[start:])
	if err != nil || SkipSpace(text, start+n) != len(text) {
		return nil, false
	}
	value := Value(text[start : start+n])
	return value, value.IsObject() || value.IsArray()
}

// SkipSpace returns the position of the first byte from i on that is not white space.
func SkipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

// A scanner's methods take a position and return the one after what they
// read, or failed.
type scanner struct {
	text []byte
	err  error
	// loose is set on meeting what Compact may change: white space or a surrogate.
	loose bool
}

const failed = -1

func (s *scanner) fail(i int) int {
	s.err = ErrSyntax
	if i >= len(s.text) {
		s.err = ErrShort
	}
	return failed
}

// space skips the white space at i.
func (s *scanner) space(i int) int {
	end := SkipSpace(s.text, i)
	s.loose = s.loose || end > i
	return end
}

// value reads a value that lies within depth others. It is one loop, and looks
// for white space only when it meets nothing else, because calls and tests per
// token are what scanning costs.
func (s *scanner) value(i, depth int) int {
	text := s.text
	// open has a bit for each container that is open, set for an object, below a leading one.
	open := uint64(1)

value:
	if uint(i) >= uint(len(text)) {
		return s.fail(i)
	}
	switch c := text[i]; c {
	case '"':
		i = plainEnd(text, i+1)
		if uint(i) < uint(len(text)) && text[i] == '"' {
			i++
			goto next
		}
		i = s.quoted(i)
	case '{', '[':
		nested := bits.Len64(open) - 1
		if depth+nested >= MaxDepth {
			s.err = ErrDepth
			return failed
		}
		if nested == 63 {
			i = s.value(i, depth+nested)
			break
		}
		i++
		if uint(i) < uint(len(text)) && text[i] <= ' ' {
			i = s.space(i)
		}
		if uint(i) < uint(len(text)) && text[i] == c+2 { // its closing bracket
			i++
			goto next
		}
		open <<= 1
		if c == '[' {
			goto value
		}
		open |= 1
		goto key
	case 't':
		i = s.literal(i, "true")
	case 'f':
		i = s.literal(i, "false")
	case 'n':
		i = s.literal(i, "null")
	case ' ', '\t', '\r', '\n':
		i = s.space(i)
		goto value
	default:
		i = s.number(i)
	}
	if i == failed {
		return failed
	}

next:
	for open != 1 {
		if uint(i) >= uint(len(text)) {
			return s.fail(i)
		}
		switch c := text[i]; {
		case c == ',':
			i++
			if open&1 == 0 {
				goto value
			}
			goto key
		case c == ']'+byte(open&1)*('}'-']'):
			i, open = i+1, open>>1
		case s.space(i) > i:
			i = s.space(i)
		default:
			return s.fail(i)
		}
	}
	return i

key:
	if uint(i) >= uint(len(text)) || text[i] != '"' {
		i = s.space(i)
		if s.at(i) != '"' {
			return s.fail(i)
		}
	}
	i = plainEnd(text, i+1)
	if i+1 < len(text) && text[i] == '"' && text[i+1] == ':' {
		i += 2
	} else if i = s.colon(s.quoted(i)); i == failed {
		return failed
	}
	goto value
}

// colon reads what follows a key.
func (s *scanner) colon(i int) int {
	if i == failed {
		return failed
	}
	i = s.space(i)
	if s.at(i) != ':' {
		return s.fail(i)
	}
	return s.space(i + 1)
}

// member reads the member at i, and returns its key unquoted.
func (s *scanner) member(i int) (key []byte, value Value, end int) {
	key, start := s.key(i)
	if start == failed {
		return nil, nil, failed
	}
	end = s.value(start, 1)
	if end == failed {
		return nil, nil, failed
	}
	return key, s.text[start:end], end
}

// key reads the key at i, and returns it unquoted with the start of its value.
func (s *scanner) key(i int) ([]byte, int) {
	text := s.text
	if end := plainEnd(text, i+1); end+2 < len(text) && text[i] == '"' && text[end] == '"' && text[end+1] == ':' && text[end+2] > ' ' {
		return text[i+1 : end], end + 2
	}
	i = s.space(i)
	if s.at(i) != '"' {
		return nil, s.fail(i)
	}
	end := s.quoted(i + 1)
	if end == failed {
		return nil, failed
	}
	return Value(text[i:end]).Text(), s.colon(end)
}

// comma reads the comma after a member or an element, if one comes next.
// Otherwise it returns the position of what does.
func (s *scanner) comma(i int) (int, bool) {
	if s.at(i) != ',' {
		i = s.space(i)
		if s.at(i) != ',' {
			return i, false
		}
	}
	return i + 1, true
}

// plainEnd moves through a string, eight bytes at a time, to its first quote,
// backslash or control character. It stops short near the end of text.
func plainEnd(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		// Flipping bit 1 puts the quote just above the control characters.
		w := binary.LittleEndian.Uint64(text[i:])
		w = (((w ^ ones*2) - ones*0x21) | ((w ^ ones*'\\') - ones)) &^ w & highs
		if w != 0 {
			return i + bits.TrailingZeros64(w)>>3
		}
	}
	return i
}

// quoted reads the rest of a string.
func (s *scanner) quoted(i int) int {
	for i = plainEnd(s.text, i); i < len(s.text); i = plainEnd(s.text, i) {
		switch c := s.text[i]; {
		case c == '"':
			return i + 1
		case c == '\\':
			i = s.escape(i + 1)
			if i == failed {
				return failed
			}
		case c < ' ':
			return s.fail(i)
		default:
			i++
		}
	}
	return s.fail(i)
}

func (s *scanner) escape(i int) int {
	if c := s.at(i); c == '"' || strings.IndexByte(`\/bfnrt`, c) >= 0 {
		return i + 1
	}
	if i >= len(s.text) || s.text[i] != 'u' {
		return s.fail(i)
	}
	for j := i + 1; j < i+5; j++ {
		if c := s.at(j); c-'0' > 9 && (c|0x20)-'a' > 5 {
			return s.fail(j)
		}
	}
	s.loose = s.loose || s.text[i+1]|0x20 == 'd'
	return i + 5
}

func (s *scanner) literal(i int, word string) int {
	for j := range len(word) {
		if s.at(i+j) != word[j] {
			return s.fail(i + j)
		}
	}
	return i + len(word)
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else if i = s.digits(i); i == failed {
		return failed
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
		if i == failed {
			return failed
		}
	}
	if s.at(i)|0x20 == 'e' {
		i++
		if s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
		if i == failed {
			return failed
		}
	}
	if i >= len(s.text) {
		return s.fail(i)
	}
	return i
}

func (s *scanner) digits(start int) int {
	i := start
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return s.fail(i)
	}
	return i
}

func (s *scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}
