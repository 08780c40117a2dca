package reports

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// WriteJSON writes one indented JSON document that is safe to print on a terminal.
func WriteJSON(w io.Writer, document any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := w.Write(spell.EscapeJSON(text.Bytes()))
	return err
}

// WriteRowsJSON writes an array of objects, one on each line.
func WriteRowsJSON(w io.Writer, result *query.Result) error {
	return WriteBatchJSON(w, result, Batch{})
}

// WriteBatchJSON writes a part of that array.
func WriteBatchJSON(w io.Writer, result *query.Result, batch Batch) error {
	out := bufio.NewWriter(w)
	separator, end := "[\n", "[]\n"
	if batch.Continues {
		separator, end = ",\n", "\n]\n"
	}
	for object := range result.Objects() {
		fmt.Fprintf(out, "%s  %s", separator, spell.EscapeJSON(object))
		separator, end = ",\n", "\n]\n"
	}
	if !batch.Unfinished {
		fmt.Fprint(out, end)
	}
	return out.Flush()
}

// WriteRowsCSV writes a header and the rows. No cell is a formula.
func WriteRowsCSV(w io.Writer, result *query.Result) error { return WriteBatchCSV(w, result, Batch{}) }

// WriteBatchCSV writes a part of that table.
func WriteBatchCSV(w io.Writer, result *query.Result, batch Batch) error {
	out := csv.NewWriter(w)
	record := make([]string, len(result.Columns))
	for i, column := range result.Columns {
		record[i] = csvText(column)
	}
	if !batch.Continues {
		_ = out.Write(record) // out remembers a failure
	}
	for _, row := range result.Rows {
		for i, cell := range row {
			record[i] = cellText(cell)
			if !isNumber(cell) {
				record[i] = csvText(record[i])
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Rows lays out untyped rows: as a table, or one after another if the terminal has no room for the columns.
func (t Terminal) Rows(result *query.Result) {
	var table grid
	for _, name := range result.Columns {
		table.Columns = append(table.Columns, gridColumn{Title: name})
	}
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cellText(cell)
		}
		table.add(cells...)
	}
	for i, width := range table.widths(false) {
		table.Columns[i].Fixed = width <= len(time.RFC3339Nano)
	}
	t.table(table)
}

// cellText is a string without its quotes, and any other value as JSON.
func cellText(cell model.Value) string {
	var text string
	if cell == model.Absent || cell[0] != '"' || json.Unmarshal([]byte(cell), &text) != nil {
		return string(cell)
	}
	return text
}

func isNumber(cell model.Value) bool {
	return cell != model.Absent && (cell[0] == '-' || cell[0] >= '0' && cell[0] <= '9')
}

// csvText keeps a cell's text from being run as a formula by a spreadsheet.
// Line breaks stay, since CSV can quote them.
func csvText(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = spell.Sanitize(line)
	}
	text = strings.Join(lines, "\n")
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}
