package object

import (
	"encoding/binary"
	"math/bits"
)

// Much of an analysis goes into passing over JSON, so this file reads eight bytes at a time.
// A mask has the lowest bit set in each byte of such a word that it marks.
const ones = 0x0101010101010101

func wordAt(text string, i int) uint64 { return binary.LittleEndian.Uint64([]byte(text[i : i+8])) }

// marks returns the mask of the bytes that equal c.
func marks(word uint64, c byte) uint64 {
	const lows = ones * 0x7f
	differ := word ^ ones*uint64(c)
	return ^(differ&lows + lows | differ) >> 7 & ones
}

func closes(c byte) bool { return c == '}' || c == ']' }

// valueEnd returns the position after the value that begins at i.
func valueEnd(text string, i int) int {
	for ; i < len(text) && text[i] != ',' && !closes(text[i]); i++ {
		switch text[i] {
		case '"':
			return stringEnd(text, i)
		case '{', '[':
			return containerEnd(text, i)
		}
	}
	return i
}

// stringEnd returns the position after the string that opens at i.
func stringEnd(text string, i int) int {
	for i++; i < len(text); i++ {
		for ; i+8 <= len(text); i += 8 {
			word := wordAt(text, i)
			if found := marks(word, '"') | marks(word, '\\'); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		if i < len(text) && text[i] == '"' {
			return i + 1
		} else if i < len(text) && text[i] == '\\' {
			i++
		}
	}
	return len(text)
}

// containerEnd returns the position after the map or list that opens at i.
func containerEnd(text string, i int) int {
	// quoted is 1 within a string, and escaped after a backslash.
	var quoted, escaped uint64
	depth := 1
	for i++; i < len(text); {
		for ; i+8 <= len(text); i += 8 {
			word := wordAt(text, i)
			backslashes := marks(word, '\\')
			escapes := backslashes<<8 | escaped
			// The product counts the quotes up to each byte, and an odd count is inside a string.
			inside := (marks(word, '"')&^escapes + quoted) * ones & ones
			const toBraces = ones * ('{' - '[')
			opening, closing := marks(word|toBraces, '{')&^inside, marks(word|toBraces, '}')&^inside
			closed := int(closing * ones >> 56)
			if closed >= depth || backslashes&escapes != 0 {
				break // the order of the bytes matters
			}
			depth += int(opening*ones>>56) - closed
			quoted, escaped = inside>>56, backslashes>>56
		}
		for end := min(i+8, len(text)); i < end; i++ {
			switch c := text[i]; {
			case escaped == 1 || c == '\\':
				escaped ^= 1
			case c == '"':
				quoted ^= 1
			case quoted == 1:
			case c == '{' || c == '[':
				depth++
			case closes(c):
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
	}
	return len(text)
}
