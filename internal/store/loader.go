package store

import (
	"database/sql/driver"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/duckdb/duckdb-go/v2"
)

// flushSize bounds the bytes that DuckDB's appender holds before it writes to the table.
const flushSize = 4 << 20

// loader appends rows to a table, by the names of their columns. Fill its row,
// then call end.
type loader struct {
	row
	tx        *Tx
	table     *table
	appender  *duckdb.Appender
	above     []cell
	values    []driver.Value
	unflushed int
}

func newLoader(tx *Tx, t *table) *loader {
	l := &loader{tx: tx, table: t, values: make([]driver.Value, len(t.columns))}
	var columns []string
	for _, c := range t.columns {
		columns = append(columns, c.column)
	}
	tx.fail(tx.conn.Raw(func(driverConn any) (err error) {
		l.appender, err = duckdb.NewAppenderWithColumns(driverConn.(driver.Conn), catalog, "internal", t.name, columns)
		return err
	}))
	return l
}

// end appends the row, and returns the size of its text.
func (l *loader) end() (textSize int) {
	const cellSize = 16
	for i := range l.cells {
		// Most cells repeat the one above, whose value need not be allocated again.
		c := &l.cells[i]
		if len(l.above) == 0 || c.null != l.above[i].null || c.number != l.above[i].number || c.text != l.above[i].text {
			l.values[i] = c.value()
		}
		textSize += len(c.text)
	}
	if l.tx.err == nil {
		l.tx.err = l.appender.AppendRow(l.values...)
	}
	l.unflushed += textSize + cellSize*len(l.cells)
	if l.unflushed > flushSize {
		l.flush()
	}
	l.above, l.cells = l.cells, l.above[:0]
	return textSize
}

func (c *cell) value() driver.Value {
	if c.null {
		return nil
	}
	switch c.kind {
	case typeBoolean:
		return c.number != 0
	case typeInteger, typeBigint:
		return c.number
	case typeUnsigned:
		return uint64(c.number)
	case typeTimestamp:
		return time.UnixMicro(c.number).UTC()
	case typeText, typeProse:
		if !utf8.ValidString(c.text) {
			return strings.ToValidUTF8(c.text, "\uFFFD")
		}
	case typeBlob:
	}
	return c.text
}

// spreadOut follows a row that holds long text with rows of NULLs, which cost
// next to no space and which the views' joins drop. DuckDB holds 2048 rows in memory at
// a time whatever their size, so a run of 1 MB values would otherwise break any memory limit.
func (l *loader) spreadOut(textSize int) {
	const textPerRow = 4 << 10
	for range textSize / textPerRow {
		for _, c := range l.table.columns {
			l.number(c.column, c.kind, 0, true)
		}
		l.end()
	}
}

func (l *loader) flush() {
	l.unflushed = 0
	if l.tx.err == nil {
		l.tx.err = l.appender.Flush()
	}
}

// close writes the remaining rows, unless the transaction has failed.
func (l *loader) close() {
	l.flush()
	if l.appender != nil {
		_ = errors.Join(l.appender.Clear(), l.appender.Close()) // nothing is left to write
	}
}
