package reports

import (
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/prose"
)

// phrases writes pieces after a lead, two spaces apart, moving to a new line those that do not fit.
func (t Terminal) phrases(lead string, pieces ...prose.Phrase) { t.hangingPhrases(lead, "", pieces...) }

// hangingPhrases is phrases whose further lines are indented by hang.
func (t Terminal) hangingPhrases(lead, hang string, pieces ...prose.Phrase) {
	indent := strings.Repeat(" ", textWidth(lead)) + hang
	line, empty := lead, true
	for _, piece := range pieces {
		if len(piece) == 0 {
			continue
		}
		painted := t.paintPhrase(piece)
		if !empty && t.fitted() && textWidth(line+columnGap+painted) > t.Width {
			fmt.Fprintln(t, line)
			line, empty = indent, true
		}
		switch {
		case !empty:
			line += columnGap + painted
		case t.fitted() && textWidth(line+painted) > t.Width:
			t.Paragraph(line, piece.Style(), piece.String())
			line = indent
		default:
			line, empty = line+painted, false
		}
	}
	if !empty {
		fmt.Fprintln(t, line)
	}
}
