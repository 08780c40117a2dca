package reports

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Fixes writes a finding and the ways to end it. What is to be pasted is neither wrapped nor indented.
func (t Terminal) Fixes(f query.Finding, fixes []fix.Fix) {
	t.Paragraph("", prose.StylePlain, f.Summary)
	for _, way := range say.Ways(fixes) {
		fmt.Fprintln(t)
		t.ledParagraph("", way.Lead, way.Title)
		for i, step := range way.Steps {
			t.fixStep(i+1, step)
		}
		for _, note := range way.Notes {
			t.ledParagraph("", note.Lead, note.Text)
		}
	}
}

func (t Terminal) fixStep(n int, step say.Step) {
	t.ledParagraph(strconv.Itoa(n)+". ", step.Lead, step.Why)
	indent := "   "
	if step.IsVerbatim {
		indent = ""
	}
	for line := range strings.Lines(step.Paste) {
		fmt.Fprintln(t, indent+t.Paint(prose.StyleCode, strings.TrimSuffix(line, "\n")))
	}
}

// ledParagraph wraps a text of one style after a lead.
func (t Terminal) ledParagraph(indent string, lead, text prose.Phrase) {
	t.Paragraph(indent+t.paintPhrase(lead), text.Style(), text.String())
}
