package say

import (
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// Moment is a time of day in a sentence, with its zone, and with its date if the period has several.
func (s Setting) Moment(at time.Time) string {
	return s.Clock(at, time.TimeOnly) + " " + spell.Zone(at)
}

// Times keeps a small count apart from a number before it, as in "3 three times".
func Times(times int) string {
	if words := strings.Fields("three four five six seven eight nine"); times >= 3 && times <= 9 {
		return words[times-3] + " times"
	}
	if times > 9 {
		return "a total of " + spell.Times(times)
	}
	return spell.Times(times)
}
