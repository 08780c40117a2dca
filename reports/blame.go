package reports

import (
	"fmt"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
	"github.com/fieldtrail/fieldtrail/reports/internal/yamltext"
)

// blameColumn is where comments start, on lines that are short enough.
const blameColumn = 42

// Blame writes the object as YAML, with a comment on each field: when it was set, by whom, and who owns it.
func (t Terminal) Blame(state model.ObjectState) {
	b := &blame{Terminal: t, state: state}
	b.write("Beside each field: when it was set (" + spell.Zone(state.AsOf) + "), by which user, and [its owners].")
}

// Owners is Blame for an object that comes without a log, of which only the owners are known.
func (t Terminal) Owners(state model.ObjectState) {
	b := &blame{Terminal: t, state: state, ownersOnly: true}
	b.write("Beside each field: the last write (" + spell.Zone(state.AsOf) + ") of its owners to any field, and [who they are].")
}

func (b *blame) write(legend string) {
	t, state := b.Terminal, b.state
	t.Paragraph("# ", prose.StyleStrong, t.objectName(state.Object)+" as of "+spell.Moment(state.AsOf))
	t.Paragraph("# ", prose.StyleFaint, legend)
	if state.Evidence != model.Observed {
		t.Paragraph("# ", prose.StyleCaution, "Evidence: "+string(state.Evidence)+". The log does not hold the object as it was stored.")
	}
	if state.OwnersUnknown {
		t.Paragraph("# ", prose.StyleCaution,
			"Some owners are unknown: the evidence lacks managedFields, which `kubectl get --show-managed-fields` keeps.")
	}
	for _, line := range yamltext.Lines(state.Root, b.fitted()) {
		b.line(line.Text, b.annotate(line.Field))
	}
}

type blame struct {
	Terminal
	state      model.ObjectState
	ownersOnly bool
	// previous is the last annotation's hands. A repeat is faint, so that a change of hands stands out.
	previous string
}

func (b *blame) line(text string, note annotation) {
	text = spell.Sanitize(text)
	if b.fitted() && textWidth(text) > b.Width {
		text = text[:cutAt(text, b.Width-1)] + "…"
	}
	if note.hands == "" {
		fmt.Fprintln(b, text)
		return
	}
	text = padRight(text+" ", blameColumn)
	comment, style := spell.Sanitize(joined(" ", note.when, note.hands)), prose.StyleCode
	fits := func() bool { return !b.fitted() || textWidth(text+"# "+comment) <= b.Width }
	if note.hands == b.previous {
		style = prose.StyleFaint
		if !fits() {
			comment = joined(" ", note.when, "as above")
		}
	}
	b.previous = note.hands
	if fits() {
		fmt.Fprintln(b, text+b.Paint(style, "# "+comment))
		return
	}
	fmt.Fprintln(b, strings.TrimRight(text, " "))
	for _, part := range wrapText(comment, max(b.Width-len("# "), narrowestColumn)) {
		fmt.Fprintln(b, padRight("", min(blameColumn, b.Width-textWidth("# "+part)))+b.Paint(style, "# "+part))
	}
}

// cutAt is the length of the longest start of text that fits a width.
func cutAt(text string, width int) int {
	for i, r := range text {
		width -= textWidth(string(r))
		if width < 0 {
			return i
		}
	}
	return len(text)
}

// annotation is the comment on a field: when it was set, and its user and owners.
type annotation struct{ when, hands string }

func (b *blame) annotate(field model.Field) annotation {
	if field.Author == nil && len(field.Owners) == 0 {
		return annotation{}
	}
	leaf := query.LeafOf(b.state, field)
	owners := make([]string, len(leaf.Owners))
	for i, owner := range leaf.Owners {
		owners[i] = holderName(owner.Holder)
	}
	if len(owners) == 0 {
		owners = []string{"no owner"}
	}
	held := "[" + strings.Join(owners, ", ") + "]"
	if b.ownersOnly {
		for _, owner := range leaf.Owners {
			if !owner.Written.IsZero() && (leaf.At == nil || owner.Written.After(*leaf.At)) {
				leaf.At = &owner.Written
			}
		}
		return annotation{b.when(leaf), held}
	}
	evidence, audit := grade(leaf.Evidence), ""
	if b.fitted() && leaf.Evidence == b.state.Evidence {
		evidence = "" // the heading says it
	}
	if b.Wide {
		audit = joined(" ", string(leaf.Method), string(leaf.AuditID))
	}
	return annotation{b.when(leaf), joined(" ", b.who(leaf), held, evidence, audit)}
}

func (b *blame) when(leaf query.Leaf) string {
	switch {
	case leaf.At == nil:
		return ""
	case b.fitted() && spell.Local(*leaf.At).Format(time.DateOnly) == spell.Local(b.state.AsOf).Format(time.DateOnly):
		return spell.Local(*leaf.At).Format(time.TimeOnly)
	}
	return spell.Local(*leaf.At).Format(time.DateTime)
}

func (b *blame) who(leaf query.Leaf) string {
	switch model.Origin(leaf.Origin) {
	case model.OriginRequest:
	case model.OriginServer:
		return "server default"
	case model.OriginConversion:
		return "conversion"
	case model.OriginWebhook:
		return joined(" ", "webhook", string(leaf.Webhook))
	}
	return b.userOrCandidates(leaf.Actor().User(), leaf.Candidates)
}

// StateCaveats are what a reader must know about an object as the evidence shows it at a moment.
func StateCaveats(state model.ObjectState) []string { return say.Doubts(state) }
