package frame

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// yamlHeld is how much of a list is held back to learn its kind, which kubectl
// prints after the items.
const yamlHeld = 16 << 20

// opensYAML recognises the lines that snapshots, events and log entries begin with.
func (v *Vocabulary) opensYAML(line []byte) bool {
	return isSeparator(line) || slices.Contains(v.YAMLKeys, string(topLevelKey(bytes.TrimPrefix(line, []byte("- ")))))
}

func isSeparator(line []byte) bool {
	return bytes.HasPrefix(line, []byte("---")) && (len(line) == 3 || line[3] <= ' ') ||
		string(bytes.TrimRight(line, " \r\n")) == "..."
}

// topLevelKey returns the key of an unindented line such as "kind: List".
func topLevelKey(line []byte) []byte {
	key, rest, found := bytes.Cut(line, []byte(":"))
	if !found || len(rest) > 0 && rest[0] > ' ' || bytes.ContainsAny(key, " \t") {
		return nil
	}
	return bytes.Trim(key, `"'`)
}

func isItem(text []byte) bool { return len(text) > 1 && text[0] == '-' && text[1] <= ' ' }

// cutYAML cuts by indentation alone. Each item of a list becomes a document of
// its own, so that damage to one spares the others.
func (c *cutter) cutYAML() {
	var doc yamlDocument
	for c.nextLine() {
		line, ok := c.wholeLine()
		if !ok {
			continue
		}
		text := bytes.TrimLeft(line, " \t\r\n\x00\x1a")
		key := topLevelKey(line)
		switch indent := len(line) - len(text); {
		case c.isPodLog(line):
			doc.flush(c)
		case isSeparator(line):
			doc.flush(c)
			rest := bytes.TrimSpace(line[3:])
			if len(rest) > 0 && rest[0] == '{' {
				doc.add(c, line[3:])
			}
		case len(text) == 0 || text[0] == '#':
			if len(doc.text) > 0 {
				doc.add(c, bytes.TrimRight(line, "\x00\x1a"))
			}
		case string(key) == "Warning", len(doc.text) == 0 && len(key) > 0 && unicode.IsUpper(rune(key[0])):
			c.lose(c.line, reject.Text) // kubectl's own remark, or a title such as "Cluster: prod"
		case key != nil:
			if doc.keys[string(key)] { // files were joined without a separator
				doc.flush(c)
			}
			doc.addKey(c, string(key), line)
		case isItem(text) && doc.startsItem(indent):
			doc.addItem(c, indent, line)
		case indent > 0 || isItem(text) || opensDocument(text) || text[0] == '}' || text[0] == ']':
			doc.add(c, line)
		default:
			doc.flush(c)
			c.lose(c.line, reject.Text)
		}
		c.pass(line)
	}
	doc.flush(c)
}

// yamlDocument gathers the lines of one document.
type yamlDocument struct {
	text     []byte
	line     int64
	keys     map[string]bool
	tooLarge bool

	// header repeats the document's kind and apiVersion above each item.
	header []byte
	// items are those not yet emitted, of the list under "items" or at the top.
	items      []yamlItem
	inList     bool
	itemIndent int
	divided    bool
}

type yamlItem struct {
	start, end int
	line       int64
}

func (d *yamlDocument) add(c *cutter, line []byte) {
	if len(d.text) == 0 {
		d.line = c.line
	}
	d.tooLarge = d.tooLarge || len(d.text)+len(line) > reject.MaxRecord
	if d.tooLarge {
		return
	}
	d.text = append(d.text, line...)
	if d.inList && len(d.items) > 0 {
		d.items[len(d.items)-1].end = len(d.text)
	}
}

func (d *yamlDocument) addKey(c *cutter, key string, line []byte) {
	if d.keys == nil {
		d.keys = map[string]bool{}
	}
	d.keys[key], d.inList = true, key == "items"
	if key == "kind" || key == "apiVersion" {
		d.header = append(append(d.header, bytes.TrimRight(line, "\r\n")...), '\n')
	}
	d.add(c, line)
}

func (d *yamlDocument) startsItem(indent int) bool {
	return len(d.text) == 0 || d.inList && (len(d.items) == 0 || indent == d.itemIndent)
}

func (d *yamlDocument) addItem(c *cutter, indent int, line []byte) {
	if (d.divided || len(d.text) > yamlHeld) && !d.tooLarge {
		d.emitItems(c)
		d.text, d.divided = d.text[:0], true
	}
	d.inList, d.itemIndent = true, indent
	d.items = append(d.items, yamlItem{len(d.text), len(d.text), c.line})
	d.add(c, line)
	if d.tooLarge {
		d.items = d.items[:len(d.items)-1]
	}
}

func (d *yamlDocument) emitItems(c *cutter) {
	above := slices.Concat(d.header, []byte("items:\n"))
	for _, item := range d.items {
		line := item.line - int64(bytes.Count(above, []byte("\n")))
		c.emit(Piece{Line: line, Text: slices.Concat(above, d.text[item.start:item.end]), YAML: true})
	}
	d.items = d.items[:0]
}

func (d *yamlDocument) flush(c *cutter) {
	hasAnchors := bytes.Contains(d.text, []byte(": &")) || bytes.Contains(d.text, []byte("- &"))
	isList := len(d.items) > 0 && (!d.keys["kind"] || bytes.Contains(d.header, []byte("List")))
	switch {
	case d.tooLarge:
		c.lose(d.line, reject.TooLarge)
	case isList && d.inList && d.keys["apiVersion"] && !d.keys["kind"]:
		// The list's kind never came. What is left of its last item may parse,
		// but would pass for an object that had lost fields.
		last := d.items[len(d.items)-1]
		d.items = d.items[:len(d.items)-1]
		d.emitItems(c)
		c.lose(last.line, reject.CutOff)
	case d.divided, isList && !hasAnchors:
		d.emitItems(c)
	case len(d.text) > 0:
		c.emit(Piece{Line: d.line, Text: d.text, YAML: true})
	}
	*d = yamlDocument{text: d.text[:0]}
}
