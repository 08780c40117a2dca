package object

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// reader steps through the members of a map or the items of a list. Unlike a JSON
// parser it can rely on valid, compact text, and can pass over a member unread.
type reader struct {
	text string
	at   int
}

// read starts on a map or list; on anything else there is nothing to read. More text may follow it.
func read(v model.Value) reader {
	if !isMap(v) && !isList(v) {
		return reader{}
	}
	return reader{text: string(v), at: 1}
}

func (r *reader) more() bool {
	return r.at < len(r.text)-1 && !closes(r.text[r.at-1]) && !closes(r.text[r.at])
}

// key returns the next member's key, quoted, and moves to its value.
func (r *reader) key() string {
	start := r.at
	r.at = min(stringEnd(r.text, start)+1, len(r.text))
	return r.text[start : r.at-1]
}

// value returns the next value, and moves past the comma after it.
func (r *reader) value() model.Value {
	start, end := r.at, valueEnd(r.text, r.at)
	r.at = end + 1
	return model.Value(r.text[start:end])
}

// skip passes over the next member if it is exactly the text given.
func (r *reader) skip(member string) bool {
	end := r.at + len(member)
	if end >= len(r.text) || r.text[r.at:end] != member || r.text[end] != ',' && !closes(r.text[end]) {
		return false
	}
	r.at = end + 1
	return true
}

// onward is the text from the value of a map's key, or Absent. Not to find where that value ends saves reading it twice on the way down.
func onward(object model.Value, name string) model.Value {
	for r := read(object); r.more() && isMap(object); r.value() {
		if unquote(r.key()) == name {
			return object[r.at:]
		}
	}
	return model.Absent
}

// first cuts off what follows a value.
func first(text model.Value) model.Value { return text[:valueEnd(string(text), 0)] }

func unquote(quoted string) string {
	if len(quoted) < 2 || quoted[0] != '"' || strings.IndexByte(quoted, '\\') >= 0 {
		return parse(model.Value(quoted)).Str
	}
	return quoted[1 : len(quoted)-1]
}
