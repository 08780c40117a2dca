package reports

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// grid is rows of text under titles.
type grid struct {
	Columns []gridColumn
	rows    [][]string
}

// gridColumn says how one column of a grid is shown.
type gridColumn struct {
	Title string
	// Fixed columns are never wrapped.
	Fixed bool
	// Wide columns appear only in wide output.
	Wide bool
	// Optional columns are left out when every cell is empty.
	Optional bool
	// Style picks a cell's style from its text; it may be nil.
	Style func(text string) prose.Style
}

// add appends a row, with one cell for each column.
func (t *grid) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = spell.Sanitize(cell)
	}
	t.rows = append(t.rows, row)
}

const (
	columnGap       = "  "
	narrowestColumn = 12
	// widestPadding keeps one huge value in a pipe from pushing every other row apart.
	widestPadding = 80
)

// table writes a table. On a terminal the widest columns wrap until it fits; in a pipe each row is one line.
func (t Terminal) table(table grid) {
	table = table.visible(t.Wide, t.Batch == Batch{})
	widths := table.widths(t.Width == 0)
	switch {
	case t.Width == 0:
		t.plainTable(table, widths)
	case table.shrink(widths, t.Width):
		t.fittedTable(table, widths)
	default:
		t.records(table)
	}
}

// visible leaves an optional column out only if it has the whole list to judge by.
func (t grid) visible(wide, whole bool) grid {
	shown := grid{rows: make([][]string, len(t.rows))}
	for i, column := range t.Columns {
		filled := slices.ContainsFunc(t.rows, func(row []string) bool { return row[i] != "" })
		if column.Wide && !wide || column.Optional && whole && !filled {
			continue
		}
		column.Title = spell.Sanitize(column.Title)
		shown.Columns = append(shown.Columns, column)
		for r, row := range t.rows {
			shown.rows[r] = append(shown.rows[r], row[i])
		}
	}
	return shown
}

func (t grid) titles() []string {
	titles := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		titles[i] = column.Title
	}
	return titles
}

func (t grid) widths(skipHuge bool) []int {
	widths := make([]int, len(t.Columns))
	for _, row := range append(t.rows, t.titles()) {
		for i, cell := range row {
			if width := textWidth(cell); !skipHuge || width <= widestPadding {
				widths[i] = max(widths[i], width)
			}
		}
	}
	return widths
}

// shrink narrows the widest columns until the table fits, and reports whether it does.
func (t grid) shrink(widths []int, room int) bool {
	excess := len(columnGap)*(len(widths)-1) - room
	for i := range widths {
		widths[i] = min(widths[i], room+1)
		excess += widths[i]
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, column := range t.Columns {
			canShrink := !column.Fixed && widths[i] > max(narrowestColumn, textWidth(column.Title))
			if canShrink && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		widths[widest]--
	}
	return true
}

// style is that of a cell in a line, of which the first holds the titles.
func (c gridColumn) style(line int, cell string) prose.Style {
	switch {
	case line == 0:
		return prose.StyleStrong
	case c.Style == nil:
		return prose.StylePlain
	}
	return c.Style(cell)
}

func (t Terminal) plainTable(table grid, widths []int) {
	out := bufio.NewWriter(t)
	defer out.Flush()
	for r, row := range append([][]string{table.titles()}, table.rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = padRight(t.Paint(table.Columns[i].style(r, cell), cell), widths[i])
		}
		if r > 0 || !t.Batch.Continues {
			fmt.Fprintln(out, strings.TrimRight(strings.Join(cells, columnGap), " "))
		}
	}
}

func (t Terminal) fittedTable(table grid, widths []int) {
	var text strings.Builder
	writer := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleNone),
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: columnGap, Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithRowAlignment(tw.AlignLeft),
		tablewriter.WithTrimSpace(tw.Off),
	)
	for r, row := range append([][]string{table.titles()}, table.rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			lines := wrapText(cell, widths[i])
			for l, line := range lines {
				lines[l] = t.Paint(table.Columns[i].style(r, cell), line)
			}
			cells[i] = strings.Join(lines, "\n")
		}
		_ = writer.Append(cells) // strings into memory cannot fail
	}
	_ = writer.Render()
	for line := range strings.Lines(text.String()) {
		// tablewriter pads the last column too, and resets the colour after the padding.
		fmt.Fprintln(t, strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), " \x1b[0m"), " "))
	}
}

// records writes each row as a block of titled lines.
func (t Terminal) records(table grid) {
	width := 0
	for _, title := range table.titles() {
		width = max(width, textWidth(title))
	}
	for r, row := range table.rows {
		if r > 0 {
			fmt.Fprintln(t)
		}
		for i, column := range table.Columns {
			t.Paragraph(padRight(t.Paint(prose.StyleStrong, column.Title), width)+columnGap, column.style(r+1, row[i]), row[i])
		}
	}
}
