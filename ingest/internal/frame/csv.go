package frame

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// header is the first row of a table of audit events.
type header struct {
	comma   rune
	columns []string
}

// parseHeader accepts a line that names a column in which exports keep events.
func (v *Vocabulary) parseHeader(line []byte) *header {
	if len(line) > 8<<10 {
		return nil
	}
	for _, comma := range ",;\t|" {
		reader := csv.NewReader(bytes.NewReader(line))
		reader.Comma, reader.TrimLeadingSpace = comma, comma != '\t'
		columns, err := reader.Read()
		if err != nil {
			continue
		}
		for i, name := range columns {
			columns[i] = strings.ToLower(strings.Join(strings.Fields(name), ""))
		}
		if slices.ContainsFunc(columns, func(name string) bool { return slices.Contains(v.Columns, name) }) {
			return &header{comma, columns}
		}
	}
	return nil
}

// cutCSV emits each row as a JSON object, with its column names in lower case.
func (c *cutter) cutCSV() {
	var table *header
	for c.nextLine() {
		line, ok := c.wholeLine()
		if !ok {
			continue
		}
		text := bytes.TrimSpace(line)
		var found *header
		if !bytes.Contains(line, []byte("{")) {
			found = c.parseHeader(line) // tables that were joined repeat it
		}
		switch {
		case found != nil:
			table = found
		case len(bytes.Trim(text, ",;\t|\" \x1a")) == 0, bytes.HasPrefix(text, []byte("sep=")):
		case table == nil:
			c.lose(c.line, reject.Text)
		default:
			c.cutRow(table)
			continue
		}
		c.pass(line)
	}
}

// cutRow consumes a row, which goes on while a quote is open. After a bad row
// it starts again on that row's second line, so that a lost quote costs one row.
func (c *cutter) cutRow(table *header) {
	ahead := &lookahead{window: &c.window}
	reader := csv.NewReader(ahead)
	reader.Comma, reader.TrimLeadingSpace = table.comma, table.comma != '\t'
	cells, err := reader.Read()
	if errors.Is(err, csv.ErrBareQuote) { // tab-separated exports do not quote their JSON
		line, _ := c.peekLine(reject.MaxRecord)
		c.emitRow(table, strings.SplitN(strings.TrimRight(string(line), "\r\n"), string(table.comma), len(table.columns)))
		c.pass(line)
		return
	}
	switch {
	case errors.Is(err, errTooLarge):
		c.lose(c.line, reject.TooLarge)
	case err != nil && ahead.ended:
		c.lose(c.line, reject.CutOff)
	case err != nil:
		c.lose(c.line, reject.InvalidCSV)
	default:
		c.emitRow(table, cells)
		c.skip(int(reader.InputOffset()))
		return
	}
	c.skipLine()
}

func (c *cutter) emitRow(table *header, cells []string) {
	row := []byte("{")
	for i, cell := range cells[:min(len(cells), len(table.columns))] {
		row = rawjson.AppendString(rawjson.AppendMember(row, table.columns[i], nil), strings.TrimSpace(cell))
	}
	c.emit(Piece{Line: c.line, Text: append(row, '}')})
}

// lookahead reads from a window without consuming it.
type lookahead struct {
	window *window
	offset int
	ended  bool
}

func (l *lookahead) Read(p []byte) (int, error) {
	if l.offset > reject.MaxRecord {
		return 0, errTooLarge
	}
	n := copy(p, l.window.atLeast(l.offset + 1)[l.offset:])
	l.offset += n
	if n == 0 {
		l.ended = true
		return 0, io.EOF
	}
	return n, nil
}
