package store

import (
	"time"
	"unsafe"
)

// sqlType is the type of a column.
type sqlType uint8

const (
	typeBoolean sqlType = iota
	typeInteger
	typeBigint
	typeUnsigned
	typeTimestamp
	typeText
	typeProse
	typeBlob
)

var typeDefinitions = [...]string{
	typeBoolean: "BOOLEAN", typeInteger: "INTEGER", typeBigint: "BIGINT", typeUnsigned: "UBIGINT", typeTimestamp: "TIMESTAMP",
	typeText: "VARCHAR", typeProse: "VARCHAR USING COMPRESSION zstd", typeBlob: "BLOB USING COMPRESSION uncompressed",
}

// cell is a column together with its value in one row.
type cell struct {
	column string
	text   string
	number int64
	kind   sqlType
	null   bool
	// namesStep keeps prune from dropping the step whose seq the cell holds.
	namesStep bool
}

// row gathers the cells of one row. Each method names a column, and so declares it.
type row struct{ cells []cell }

func (r *row) number(column string, kind sqlType, n int64, null bool) {
	r.cells = append(r.cells, cell{column: column, kind: kind, number: n, null: null})
}

func (r *row) characters(column string, kind sqlType, s string, null bool) {
	r.cells = append(r.cells, cell{column: column, kind: kind, text: s, null: null})
}

func (r *row) bigint(column string, n int64) { r.number(column, typeBigint, n, false) }
func (r *row) integer(column string, n int)  { r.number(column, typeInteger, int64(n), false) }
func (r *row) boolean(column string, b bool) { r.optionalBoolean(column, &b) }

// step is an integer that refers to one of the object's steps.
func (r *row) step(column string, seq int) {
	r.integer(column, seq)
	r.cells[len(r.cells)-1].namesStep = true
}

// name is text in which the empty string is a value.
func (r *row) name(column, s string) { r.characters(column, typeText, s, false) }

func (r *row) blob(column string, b []byte) {
	r.characters(column, typeBlob, unsafe.String(unsafe.SliceData(b), len(b)), false)
}

// The methods below write NULL for a zero value.

func (r *row) text(column, s string)                 { r.characters(column, typeText, s, s == "") }
func (r *row) optionalBigint(column string, n int64) { r.number(column, typeBigint, n, n == 0) }
func (r *row) optionalInteger(column string, n int)  { r.number(column, typeInteger, int64(n), n == 0) }
func (r *row) version(column string, n uint64)       { r.number(column, typeUnsigned, int64(n), n == 0) }

// prose is text that rarely repeats whole, and so compresses better with zstd than with a dictionary.
func (r *row) prose(column, s string) { r.characters(column, typeProse, s, s == "") }

func (r *row) timestamp(column string, t time.Time) {
	r.number(column, typeTimestamp, t.UnixMicro(), t.IsZero())
}

func (r *row) optionalBoolean(column string, b *bool) {
	var n int64
	if b != nil && *b {
		n = 1
	}
	r.number(column, typeBoolean, n, b == nil)
}

// optionalJSON spells a list for a text column, and an empty one as NULL.
func optionalJSON[Item any](list []Item) string {
	if len(list) == 0 {
		return ""
	}
	return jsonText(list)
}
