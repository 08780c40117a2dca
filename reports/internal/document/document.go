// Package document writes a report that people forward as text, Markdown, JSON or HTML.
package document

import (
	"fmt"
	"io"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/reports"
)

// Document is a report as each format needs it.
type Document struct {
	Outline prose.Outline
	// Data is the value that JSON shows.
	Data any
	HTML func(io.Writer) error
}

// Write renders the document. Only text heeds the terminal's width and colour.
func (d Document) Write(out reports.Terminal, format reports.Format) (err error) {
	switch format {
	case reports.FormatHTML:
		err = d.HTML(out)
	case reports.FormatJSON:
		err = reports.WriteJSON(out, d.Data)
	case reports.FormatMarkdown:
		_, err = io.WriteString(out, d.Outline.Markdown())
	case reports.FormatText:
		writeText(out, d.Outline)
	}
	return err
}

func writeText(t reports.Terminal, o prose.Outline) {
	t.Paragraph("", prose.StyleStrong, o.Title.String())
	for _, section := range o.Sections {
		if section.Empty() {
			continue
		}
		fmt.Fprintln(t)
		if section.Title != "" {
			t.Paragraph("", prose.StyleStrong, section.Title)
		}
		for _, paragraph := range section.Paragraphs {
			t.Paragraph("", prose.StylePlain, paragraph.String())
		}
		for _, item := range section.Items {
			t.Paragraph("  - ", prose.StylePlain, item.Text.String())
			for _, detail := range item.Details {
				t.Paragraph("      ", prose.StylePlain, detail.String())
			}
			if item.Command != "" {
				fmt.Fprintln(t, "      "+t.Paint(prose.StyleCode, item.Command))
			}
		}
	}
}
