package model

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Value is compact JSON text. The zero Value means that there is none.
type Value string

// Absent is the value of a field that is not there.
const Absent Value = ""

// RedactedPrefix starts the JSON string that stands for a Secret's value in
// evidence. The hexadecimal HMAC of the decoded value follows it.
const RedactedPrefix = "hmac:"

// LastAppliedAnnotation holds the manifest of the last client-side apply.
const LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// LastAppliedPath is where an object has that annotation.
var LastAppliedPath = FieldPath("metadata", "annotations", LastAppliedAnnotation)

// Quote is the value of a string. It leaves <, > and & as they are.
func Quote(text string) Value {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return Value(strings.TrimSuffix(out.String(), "\n"))
}

// CellOf is the value of a cell that DuckDB has spelt as JSON.
func CellOf(text string) Value {
	switch {
	case text == "" || text == "null":
		return Absent
	case text[0] == '"':
		return Value(text)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil {
		// DuckDB writes NaN and Infinity bare, which JSON has no room for.
		quoted, _ := json.Marshal(text)
		return Value(quoted)
	}
	return Value(compact.String())
}

// NumberValue spells an integer.
func NumberValue(n int64) Value { return Value(strconv.FormatInt(n, 10)) }

// MarshalJSON writes the value itself, or null.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == Absent {
		return []byte("null"), nil
	}
	return []byte(v), nil
}

// UnmarshalJSON keeps the text as it is, so that large numbers lose no digits.
func (v *Value) UnmarshalJSON(text []byte) error {
	if *v = Value(text); *v == "null" {
		*v = Absent
	}
	return nil
}

// Brief renders the value for a sentence, in at most limit characters. A plain
// word loses its quotes; escapes stay escaped.
func (v Value) Brief(limit int) string {
	text := string(v)
	switch {
	case v == Absent:
		return "(absent)"
	case len(text) > 2 && text[0] == '"' && !strings.ContainsAny(text, ` \`):
		text = text[1 : len(text)-1]
	}
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	end := 0
	for range limit - 1 {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return text[:end] + "…"
}
