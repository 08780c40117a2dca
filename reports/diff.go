package reports

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Diff writes net changes under their objects, and there under the writes that had the last word.
func (t Terminal) Diff(changes []query.Change) {
	if !t.fitted() {
		t.changeTable(changes, true)
		return
	}
	var previous model.Object
	for len(changes) > 0 {
		step, first := firstStep(changes), changes[0]
		if first.Object != previous {
			if previous.Resource != "" || t.Batch.Continues {
				fmt.Fprintln(t)
			}
			t.Paragraph("", prose.StyleCode, t.objectName(first.Object))
		}
		heading := slices.Insert(t.byline(first), 0, prose.Plain(spell.Moment(first.At)))
		t.step(columnGap, step, "", heading...)
		previous = first.Object
		changes = changes[len(step):]
	}
}

// Restorations writes a shell script: a kubectl command for each patch, and a comment for all that none restores.
func (t Terminal) Restorations(restorations []query.Restoration) {
	for _, r := range restorations {
		fmt.Fprintln(t, t.Paint(prose.StyleStrong, "# "+t.objectName(r.Object)))
		for _, reason := range r.Left {
			fmt.Fprintln(t, t.Paint(prose.StyleCaution, "# "+reason))
		}
		if r.Remake != nil {
			t.remake(r)
		}
		if len(r.Patch) > 0 {
			fmt.Fprintln(t, t.Paint(prose.StylePlain, patchCommand(r)))
		}
	}
}

func patchCommand(r query.Restoration) string {
	typeName := strings.TrimSuffix(r.Resource+"."+r.Group, ".")
	args := []string{"kubectl", "patch", typeName + "/" + r.Name}
	if r.Namespace != "" {
		args = append(args, "-n", r.Namespace)
	}
	patch, _ := json.Marshal(r.Patch) // its values were read as JSON
	args = append(args, "--type", "json", "-p", string(spell.EscapeJSON(patch)))
	return spell.ShellLine(args...)
}

func (t Terminal) remake(r query.Restoration) {
	commands := r.Remake.Text()
	if r.IsCRD() {
		commands += "\n" + fix.AwaitDefinition(r.Object).Text()
	}
	for line := range strings.Lines(commands) {
		fmt.Fprintln(t, t.Paint(prose.StylePlain, strings.TrimSuffix(line, "\n")))
	}
}

// Request writes who sent a request, from where, and how it ended.
func (t Terminal) Request(e query.Entry) {
	for _, line := range []struct{ label, text string }{
		{"Request", string(e.AuditID)},
		{"Object", t.objectName(e.Object)},
		{"Time", spell.Moment(e.At)},
		{"User", joined(", ", string(e.Username), labelled("impersonated by ", e.Impersonator), labelled("from ", e.SourceIP))},
		{"Client", joined(", ", labelled("manager ", e.Manager), string(e.UserAgent))},
		{"Outcome", joined(": ", writeText(e.Method, e.Forced, e.Subresource), string(e.Outcome))},
		{"Logged in", string(e.Source)},
	} {
		if line.text != "" {
			t.Paragraph(t.label(line.label), prose.StylePlain, line.text)
		}
	}
	fmt.Fprintln(t)
}
