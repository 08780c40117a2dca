package cmd

import (
	"iter"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

// outputFormat is the value of -o.
type outputFormat string

const (
	outputTable outputFormat = "table"
	outputWide  outputFormat = "wide"
	outputJSON  outputFormat = "json"
	outputCSV   outputFormat = "csv"
)

// outputFlag adds -o with the formats that printRows writes.
func outputFlag(command *cobra.Command, format *outputFormat) {
	*format = outputTable
	choiceVar(command, format, "output", "o", "output `format`", outputTable, outputWide, outputJSON, outputCSV)
}

// printRows writes typed rows as JSON or CSV, or has forPeople lay them out if there are any.
func printRows[Row any](a *app, format outputFormat, rows []Row, forPeople func(reports.Terminal)) error {
	return printBatch(a, format, rows, reports.Batch{}, func(t reports.Terminal, _ []Row) { forPeople(t) })
}

// batchSize is how many rows are held at a time.
const batchSize = 2000

// printStream is printRows in bounded memory. It returns the number of rows.
func printStream[Row any](
	a *app, format outputFormat, stream iter.Seq2[Row, error], forPeople func(reports.Terminal, []Row),
) (n int, err error) {
	var rows []Row
	for row, err := range stream {
		if err == nil && len(rows) == batchSize {
			err, rows = printBatch(a, format, rows, reports.Batch{Continues: n > batchSize, Unfinished: true}, forPeople), rows[:0]
		}
		if err != nil {
			return n, err
		}
		rows, n = append(rows, row), n+1
	}
	return n, printBatch(a, format, rows, reports.Batch{Continues: n > batchSize}, forPeople)
}

func printBatch[Row any](a *app, format outputFormat, rows []Row, batch reports.Batch, forPeople func(reports.Terminal, []Row)) error {
	if format == outputTable || format == outputWide {
		out := a.outFor(format)
		out.Batch = batch
		if len(rows) > 0 {
			forPeople(out, rows)
		}
		return nil
	}
	result, err := query.ResultOf(rows)
	if err != nil {
		return err
	}
	return a.printPart(format, result, batch, nil)
}

// printResult writes untyped rows.
func (a *app) printResult(format outputFormat, result *query.Result) error {
	return a.printPart(format, result, reports.Batch{}, reports.Terminal.Rows)
}

func (a *app) printPart(
	format outputFormat, result *query.Result, batch reports.Batch, forPeople func(reports.Terminal, *query.Result),
) error {
	switch format {
	case outputJSON:
		return reports.WriteBatchJSON(a.stdout, result, batch)
	case outputCSV:
		return reports.WriteBatchCSV(a.stdout, result, batch)
	case outputTable, outputWide, checkMarkdown:
		out := a.outFor(format)
		out.Batch = batch
		forPeople(out, result)
	}
	return nil
}

// outFor is stdout as the format lays it out: wide output is not fitted to the terminal.
func (a *app) outFor(format outputFormat) reports.Terminal {
	out := a.out
	if format == outputWide {
		out.Wide, out.Width = true, 0
	}
	return out
}
