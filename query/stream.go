package query

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// spooler is a Source that can put a result on disk, and then hand it out as CSV: the
// names of the columns, and then each row's cells as JSON.
type spooler interface {
	Spool(ctx context.Context, statement Statement) (io.ReadCloser, error)
}

// Stream is Select for results of any size, of which it holds a few rows at a time. An error ends it.
func Stream[Row any](ctx context.Context, source Source, statement Statement) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		err := EachPage(ctx, source, statement, func(page *Result) error {
			rows, err := decodeRows[Row](source, page)
			for _, row := range rows {
				if !yield(row, nil) {
					return errEnough
				}
			}
			return err
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(*new(Row), err)
		}
	}
}

var errEnough = errors.New("no more rows are wanted")

// EachPage is Stream for untyped rows. It calls use at least once, unless it fails first.
func EachPage(ctx context.Context, source Source, statement Statement, use func(*Result) error) error {
	source, _ = unveil(source)
	spooling, ok := source.(spooler)
	if !ok {
		result, err := source.Select(ctx, statement)
		if err != nil {
			return err
		}
		return use(result)
	}
	spool, err := spooling.Spool(ctx, statement)
	if err != nil {
		return err
	}
	defer spool.Close()

	const pageSize = 256 << 10
	records := csv.NewReader(spool)
	columns, err := records.Read()
	for err == nil {
		page := &Result{Columns: columns}
		for end := records.InputOffset() + pageSize; records.InputOffset() < end; {
			var record []string
			if record, err = records.Read(); err != nil {
				break
			}
			row := make([]model.Value, len(record))
			for i, cell := range record {
				row[i] = model.CellOf(cell)
			}
			page.Rows = append(page.Rows, row)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			break
		}
		if err := errors.Join(use(page), ctx.Err()); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("the answer broke off; ask again: %w", err)
}
