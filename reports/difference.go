package reports

import (
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// mostDifferent is how many lost parts of a value a terminal shows, and how many added ones.
const mostDifferent = 6

// contrast is a change of value on one line. On a terminal a long one is counted, for difference to spell out.
func (t Terminal) contrast(before, after model.Value) string {
	if !t.fitted() {
		return t.value(before) + " → " + t.value(after)
	}
	if lost, added := t.parts(before, after); len(lost)+len(added) > 0 {
		return fmt.Sprintf("%d lost, %d added", len(lost), len(added))
	}
	from, to := spell.Contrast(before, after, max(t.Width*2/5, narrowestColumn))
	return from + " → " + to
}

// parts is the difference of two values, unless they are short enough to compare at a glance.
func (t Terminal) parts(before, after model.Value) (lost, added []string) {
	const glance = 48
	if len(before)+len(after) <= glance && !strings.Contains(string(before+after), `\n`) {
		return nil, nil
	}
	return spell.Difference(before, after)
}

// difference writes the lines or entries that a change of a long value lost and added.
func (t Terminal) difference(indent string, before, after model.Value) {
	lost, added := t.parts(before, after)
	room := max(t.Width-len(indent+"- "), narrowestColumn)
	if t.fitted() {
		// An entry that was only edited must not be cut before the edit.
		for i := range min(len(lost), len(added), mostDifferent) {
			lost[i], added[i] = spell.Contrast(model.Value(lost[i]), model.Value(added[i]), room)
		}
	}
	for _, side := range []struct {
		sign  string
		style prose.Style
		parts []string
	}{{"- ", prose.StyleAlarm, lost}, {"+ ", prose.StyleGood, added}} {
		for i, part := range side.parts {
			if t.fitted() && i == mostDifferent {
				fmt.Fprintln(t, indent+t.Paint(prose.StyleFaint, fmt.Sprintf("%s%d more; -o wide shows all", side.sign, len(side.parts)-i)))
				break
			}
			fmt.Fprintln(t, indent+t.Paint(side.style, t.cut(side.sign+part, room+len(side.sign))))
		}
	}
}

// cut ends a text that is too wide for its room on a terminal with an ellipsis.
func (t Terminal) cut(text string, room int) string {
	text = spell.Sanitize(text)
	if t.fitted() && textWidth(text) > room {
		return text[:cutAt(text, room-1)] + "…"
	}
	return text
}
