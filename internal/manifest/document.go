package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value, which starts on the line given.
type document struct {
	text []byte
	line int64
}

var separator = regexp.MustCompile(`^---\s*(#.*)?\s*$`)

// preamble matches what Helm prints before the YAML of a chart from a registry.
var preamble = regexp.MustCompile(`\A(?:(?:Pulled|Digest): \S+\r?\n)+`)

// withoutPreamble leaves blank lines, so that the others keep their numbers.
func withoutPreamble(text []byte) []byte {
	found := preamble.Find(text)
	if found == nil {
		return text
	}
	return append(bytes.Repeat([]byte("\n"), bytes.Count(found, []byte("\n"))), text[len(found):]...)
}

func documents(text []byte) []document {
	if values := jsonValues(text); values != nil {
		return values
	}
	all := []document{{line: 1}}
	var number int64
	for line := range bytes.Lines(text) {
		if number++; bytes.HasPrefix(line, []byte("---")) && separator.Match(line) {
			all = append(all, document{line: number + 1})
		} else {
			all[len(all)-1].text = append(all[len(all)-1].text, line...)
		}
	}
	return all
}

// jsonValues splits a stream of JSON, which has no separators. It is nil for any other text.
func jsonValues(text []byte) (values []document) {
	decoder, line, counted := json.NewDecoder(bytes.NewReader(text)), int64(1), 0
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values
		} else if err != nil {
			return nil
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+int64(bytes.Count(text[counted:start], []byte("\n"))), start
		values = append(values, document{value, line})
	}
}

// firstLine is the first that is neither blank nor a comment.
func (d document) firstLine() int64 {
	number := d.line
	for line := range bytes.Lines(d.text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			break
		}
		number++
	}
	return number
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: (\S+)`)

// template is the file of a chart from which Helm says that it has rendered the document, or "".
func (d document) template() string {
	if found := sourceComment.FindSubmatch(d.text); found != nil {
		return string(found[1])
	}
	return ""
}

// isBesideTemplates recognises a file in the folder crds of a chart or a subchart.
var isBesideTemplates = regexp.MustCompile(`^([^/]+/(charts/[^/]+/)*)?crds/`).MatchString

// syntaxError matches the parser's fixed messages. Its others quote the text, which may be a Secret's.
var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not|could not|found|mapping|block|control|invalid [a-z ]*UTF)[^"]*)$`)

// toJSON reads YAML 1.1, as kubectl and Helm do. With an error it gives the line.
func (d document) toJSON() (body []byte, line int64, err error) {
	if json.Valid(d.text) {
		var compact bytes.Buffer
		err = json.Compact(&compact, d.text)
		return compact.Bytes(), d.line, err
	}
	if body, err = yaml.YAMLToJSON(d.text); err == nil {
		return body, 0, nil
	}
	line, cause := d.firstLine(), "quote values that start with *, { or !"
	if parts := syntaxError.FindStringSubmatch(err.Error()); parts != nil {
		if within, err := strconv.ParseInt(parts[1], 10, 64); err == nil {
			line = d.line + within - 1
		}
		cause = parts[2]
	}
	if bytes.Contains(d.text, []byte("{{")) {
		cause += "; if it is a template, pipe it through `helm template`"
	}
	return nil, line, fmt.Errorf("not valid YAML: %s", cause)
}
