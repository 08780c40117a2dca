package rawjson

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// Text returns the content of a string. It shares v's memory unless there are escapes to undo.
func (v Value) Text() []byte {
	if !v.IsString() {
		return nil
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // it fails only over a lone surrogate, which it replaces
	return text
}

// String returns a copy of the content of a string.
func (v Value) String() string { return string(v.Text()) }

// escapes matches a pair of surrogates, a lone one, or the start of any other escape.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// Compact returns v without white space between its tokens, and with lone
// surrogates, which strict parsers refuse, replaced.
func (v Value) Compact() Value {
	compact, _ := jsontext.AppendFormat(nil, v, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true)) // v is valid, or empty
	if !bytes.Contains(compact, []byte(`\ud`)) && !bytes.Contains(compact, []byte(`\uD`)) {
		return compact
	}
	return escapes.ReplaceAllFunc(compact, func(escape []byte) []byte {
		if len(escape) == len(`\ud800`) {
			return []byte(`\ufffd`)
		}
		return escape
	})
}

// AppendString appends text as a JSON string, escaped as the API server escapes it.
func AppendString[Text ~string | ~[]byte](to []byte, text Text) []byte {
	const hex = "0123456789abcdef"
	to = append(to, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			to = append(to, '\\', c)
		case c == '\n':
			to = append(to, `\n`...)
		case c == '\r':
			to = append(to, `\r`...)
		case c == '\t':
			to = append(to, `\t`...)
		case c < ' ' || c == '<' || c == '>' || c == '&':
			to = append(to, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			to = append(to, c)
		}
	}
	return append(to, '"')
}

// Quote returns text as a JSON string.
func Quote[Text ~string | ~[]byte](text Text) Value { return AppendString(nil, text) }

// AppendMember adds a member to an object that has been opened and not yet closed.
func AppendMember[Text ~string | ~[]byte](object []byte, key Text, value Value) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(append(AppendString(object, key), ':'), value...)
}

// Map returns a copy of an object or array in which change has replaced each
// value, or dropped it by returning nil. Elements have a nil key. Any other
// value is returned as it is.
func (v Value) Map(change func(key []byte, value Value) Value) Value {
	if !v.IsObject() && !v.IsArray() {
		return v
	}
	mapped := append(make(Value, 0, len(v)), v[0])
	for key, value := range v.Members() {
		value = change(key, value)
		if value != nil {
			mapped = AppendMember(mapped, key, value)
		}
	}
	for element := range v.Elements() {
		element = change(nil, element)
		if element == nil {
			continue
		}
		if len(mapped) > 1 {
			mapped = append(mapped, ',')
		}
		mapped = append(mapped, element...)
	}
	return append(mapped, v[len(v)-1])
}

// Array returns an array of the elements.
func Array(elements []Value) Value {
	array := Value("[")
	for i, element := range elements {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, element...)
	}
	return append(array, ']')
}
