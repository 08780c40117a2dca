package store

import (
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// toolRows spells the table of tools for the view tools, through which SQL knows what a tool does without testing its name.
func toolRows() string {
	var rows []string
	for t := range tool.All() {
		spanResource := ""
		if t.Runs.Spans {
			spanResource = t.Settings.Resource
		}
		rows = append(rows, fmt.Sprintf("(%s, %s, %s, %t, %t, %s, %d)", literal(string(t.Name)), literal(t.Deploys.Manager),
			literal(t.Unit),
			t.OnlyDeploys(), t.Runs.AnyClient, literal(spanResource), t.LongestPause().Milliseconds()))
	}
	return strings.Join(rows, ",\n    ")
}
