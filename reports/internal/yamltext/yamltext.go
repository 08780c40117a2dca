// Package yamltext writes an object as lines of YAML that know their fields, so that each can be annotated.
package yamltext

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// Line is one line of YAML. Its Field is zero if it continues a value.
type Line struct {
	Text  string
	Field model.Field
}

// Lines writes the fields beneath root. If brief, the last-applied annotation's copy of the manifest is left out.
func Lines(root model.Field, brief bool) []Line {
	w := writer{brief: brief}
	w.children(root, "", "")
	return w.lines
}

type writer struct {
	brief bool
	lines []Line
}

// children writes a map's or list's members. The first line starts with first, which may hold a list's dash.
func (w *writer) children(parent model.Field, first, indent string) {
	lead := first
	for _, field := range parent.Children {
		switch {
		case parent.IsList && len(field.Children) > 0:
			w.children(field, lead+"- ", indent+"  ")
		case parent.IsList:
			w.leaf(field, lead+"-", indent)
		case len(field.Children) > 0:
			w.lines = append(w.lines, Line{lead + yamlKey(field.Key) + ":", field})
			inner := indent + "  "
			if field.IsList {
				inner = indent
			}
			w.children(field, inner, inner)
		default:
			w.leaf(field, lead+yamlKey(field.Key)+":", indent)
		}
		lead = indent
	}
}

func (w *writer) leaf(field model.Field, head, indent string) {
	value := field.Value
	if value == model.Absent && field.IsList {
		value = "[]"
	}
	lines := yamlValue(value)
	if strings.HasSuffix(head, "-") && len(lines) > 1 {
		lines = []string{" " + string(spell.EscapeJSON([]byte(value)))}
	}
	if w.brief && strings.HasSuffix(field.Path.Last(), model.LastAppliedAnnotation) {
		lines = []string{" …"}
	}
	w.lines = append(w.lines, Line{head + lines[0], field})
	for _, line := range lines[1:] {
		w.lines = append(w.lines, Line{Text: indent + line})
	}
}

// yamlValue is what follows a key's colon: the rest of that line, and any further lines.
func yamlValue(value model.Value) []string {
	if value == model.Absent {
		return []string{" null"}
	}
	safe := spell.EscapeJSON([]byte(value))
	text, err := yaml.JSONToYAML(fmt.Appendf(nil, `{"k":%s}`, safe))
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(text), "k:"), "\n"), "\n")
	// A comment cannot follow the first line of a folded string, but JSON is YAML too.
	folded := len(lines) > 1 && lines[0] != "" && !strings.HasPrefix(lines[0], " |")
	if err != nil || folded || strings.Contains(string(text), "\t") {
		return []string{" " + string(safe)}
	}
	return lines
}

func yamlKey(key string) string {
	text, err := yaml.Marshal(key)
	if line := strings.TrimSuffix(string(text), "\n"); err == nil && !strings.Contains(line, "\n") {
		return line
	}
	return fmt.Sprintf("%q", key)
}
