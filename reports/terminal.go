// Package reports turns typed rows into text for terminals, CSV and JSON.
//
// It serves the fieldtrail command. The library is the packages ingest and analyze.
package reports

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// Terminal lays out text for people. It sanitises all that it is given. Failed
// writes are left for the Writer to remember.
type Terminal struct {
	io.Writer
	// Width is the number of columns to fit. It is 0 for a pipe, where nothing is wrapped or cut.
	Width int
	Color bool
	// Wide asks for every column and detail.
	Wide bool
	// Clusters is set where the rows may be of several clusters, so that objects need theirs named.
	Clusters bool
	Batch    Batch
}

// Batch places some rows in a list that is too long to hold. Its zero value is the whole list.
type Batch struct {
	// Continues is set if rows came before, and Unfinished if more will follow.
	Continues, Unfinished bool
}

// colours are the ANSI parameters of each style.
var colours = map[prose.Style]string{
	prose.StyleStrong: "1", prose.StyleFaint: "2", prose.StyleCode: "36", prose.StyleName: "36",
	prose.StyleGood: "32", prose.StyleCaution: "33", prose.StyleAlarm: "1;31",
}

// Paint sanitises text and gives it a style, if the terminal has colour.
func (t Terminal) Paint(style prose.Style, text string) string {
	text = spell.Sanitize(text)
	if !t.Color || style == prose.StylePlain || text == "" {
		return text
	}
	return "\x1b[" + colours[style] + "m" + text + "\x1b[0m"
}

// paintPhrase gives each span its own style.
func (t Terminal) paintPhrase(phrase prose.Phrase) string {
	var painted strings.Builder
	for _, span := range phrase {
		painted.WriteString(t.Paint(span.Style, span.Text))
	}
	return painted.String()
}

// Paragraph writes text after a lead, such as an indent or a label that Paint
// has made, wrapped so that further lines start under the first.
func (t Terminal) Paragraph(lead string, style prose.Style, text string) {
	indent := textWidth(lead)
	room := 0
	if t.Width > 0 {
		room = max(t.Width-indent, narrowestColumn)
	}
	for _, line := range wrapText(spell.Sanitize(text), room) {
		fmt.Fprintln(t, strings.TrimRight(lead+t.Paint(style, line), " "))
		lead = strings.Repeat(" ", indent)
	}
}

// textWidth is the number of terminal columns that text takes, colours aside.
func textWidth(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] >= utf8.RuneSelf {
			return twwidth.Width(text)
		}
	}
	return len(text)
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(width-textWidth(text), 0))
}

// wrapText breaks text into lines of at most width columns, or not at all if width is 0.
func wrapText(text string, width int) []string {
	var lines []string
	for width > 0 {
		end := lineEnd(text, width)
		if end == len(text) {
			break
		}
		lines = append(lines, strings.TrimRight(text[:end], " "))
		text = strings.TrimLeft(text[end:], " ")
	}
	return append(lines, text)
}

// lineEnd finds where to break: at a space, else between the parts of a path or name, else anywhere.
func lineEnd(text string, width int) int {
	var used, space, joint int
	for i, r := range text {
		switch {
		case r == ' ':
			space = i
		case strings.ContainsRune(".[@", r), i > 0 && strings.ContainsRune(":/,-", rune(text[i-1])):
			joint = i
		}
		used += textWidth(string(r))
		if used <= width || i == 0 {
			continue
		}
		word, _, _ := strings.Cut(text[space+1:], " ")
		switch {
		case space > 0 && (textWidth(word) <= width || joint <= space):
			return space
		case joint > i/3:
			return joint
		default:
			return i
		}
	}
	return len(text)
}

// Format is a form in which a report can be written.
type Format string

// The formats.
const (
	FormatText     Format = "text"
	FormatMarkdown Format = "markdown"
	FormatJSON     Format = "json"
	FormatHTML     Format = "html"
)
