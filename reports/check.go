package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/prose"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Check is what deploying some manifests would do.
type Check struct {
	Objects []query.Checked
	// Assumed is set when each object's last deploy said how it is deployed.
	Assumed bool
	// Live is set when the objects were just read from the cluster. Else LogEnd is the last audit event, if there is one.
	Live        bool
	LogEnd, Now time.Time
	// Shortfalls are the evidence that is known to be missing.
	Shortfalls []model.Shortfall
	// Quieted counts the findings that the user's rules leave out.
	Quieted int
}

// verdicts are in the order in which a reader cares for them.
var verdicts = []model.Verdict{model.VerdictRefused, model.VerdictChanged, model.VerdictUnknown, model.VerdictCreated, model.VerdictUnchanged}

// plainChanges is how many changes that harm nobody are listed for an object.
const plainChanges = 5

// checkLine is one thing that a deploy does to an object. Only findings have a severity.
type checkLine struct {
	severity model.Severity
	text     prose.Phrase
}

// notable returns the objects of which there is something to say, the worst first.
func (c Check) notable() []query.Checked {
	objects := slices.DeleteFunc(slices.Clone(c.Objects), func(o query.Checked) bool {
		return o.Result == model.VerdictUnchanged && len(o.Findings)+len(o.Caveats) == 0 && o.Reason == ""
	})
	slices.SortStableFunc(objects, func(a, b query.Checked) int {
		return cmp.Or(cmp.Compare(b.Severity().Rank(), a.Severity().Rank()), cmp.Compare(slices.Index(verdicts, a.Result), slices.Index(verdicts, b.Result)))
	})
	return objects
}

func checkLines(o query.Checked, all bool) (lines []checkLine) {
	if o.Reason != "" {
		lines = append(lines, checkLine{text: prose.Say("{}.", capitalised(string(o.Reason)))})
	}
	told := map[model.Path]bool{}
	for _, f := range o.Findings {
		told[f.Parsed] = true
		text := forewarning(f)
		if f.Acknowledged != "" {
			text = prose.Say("{} (acknowledged: {})", text, spell.Sanitize(string(f.Acknowledged)))
		}
		lines = append(lines, checkLine{f.Severity, text})
	}
	plain := slices.DeleteFunc(slices.Clone(o.Changes), func(c query.CheckedChange) bool {
		return c.Routine || told[c.Parsed] || o.Result == model.VerdictCreated && !all
	})
	for i, c := range plain {
		if i == plainChanges && !all && len(plain) > i+1 {
			lines = append(lines, checkLine{text: prose.Say("and {}", spell.Count(len(plain)-i, "more change"))})
			break
		}
		text := prose.Say("{}: {}", prose.Code(say.ShortPath(c.Parsed)), say.Contrast(c.Old, c.New))
		if other := (model.Actor{Manager: string(c.OtherManager), Username: string(c.OtherUsername)}); other.Known() {
			text = prose.Say("{}, set by {}", text, writerName(other))
		}
		lines = append(lines, checkLine{text: text})
	}
	for _, caveat := range o.Caveats {
		lines = append(lines, checkLine{text: prose.Plain(caveat)})
	}
	return lines
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// writerName does not repeat that a user is unknown, as every live one is.
func writerName(actor model.Actor) prose.Phrase {
	if actor.Username == "" {
		return prose.Name(actor.Manager, actor.Manager)
	}
	return say.Who(actor)
}

func forewarning(f query.CheckedFinding) (text prose.Phrase) {
	if f.Parsed != "" {
		text = prose.Say("{}: ", prose.Code(say.ShortPath(f.Parsed)))
	}
	for _, part := range f.Words {
		switch part.Role {
		case finding.RoleActor:
			text = text.Then(writerName(part.Actor))
		case finding.RoleValue, finding.RoleWebhook:
			text = text.Then(prose.Code(part.Text))
		case finding.RoleWords, finding.RoleCode, finding.RoleObject, finding.RoleField, finding.RoleList:
			text = text.Then(prose.Plain(part.Text))
		}
	}
	if f.OtherAt == nil {
		return text
	}
	when := f.OtherAt.Weekday().String()[:3] + " " + spell.Moment(*f.OtherAt)
	switch {
	case f.OtherAuditID == "":
		return prose.Say("{} (its last write: {})", text, when)
	case f.Kind == model.KindOverride:
		return prose.Say("{} on {}", text, when)
	}
	return prose.Say("{} (set on {})", text, when)
}

// tally counts the objects by what would happen to them.
func (c Check) tally() string {
	counts, warned := map[model.Verdict]int{}, 0
	for _, o := range c.Objects {
		counts[o.Result]++
		warned += len(o.Findings)
	}
	var parts []string
	for _, verdict := range verdicts {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprint(counts[verdict], " ", verdict))
		}
	}
	text := spell.Count(len(c.Objects), "object") + ": " + strings.Join(parts, ", ") + "."
	if c.Quieted > 0 {
		text += " Your rules quiet " + spell.Count(c.Quieted, "finding") + "."
	}
	switch {
	case warned > 0:
		return text + " " + spell.Count(warned, "finding") + "."
	case len(c.Shortfalls) > 0:
		return text + " The evidence is incomplete."
	case counts[model.VerdictUnknown]+counts[model.VerdictRefused]+c.Quieted == 0:
		return text + " No findings."
	}
	return text
}

// Basis says what was assumed, what the evidence lacks, and how old it is.
func (c Check) Basis() string {
	var styles []string
	newest := c.LogEnd
	for _, o := range c.Objects {
		if style := deployStyle(o.Deploy); o.Result != model.VerdictUnknown && !slices.Contains(styles, style) {
			styles = append(styles, style)
		}
		if o.AsOf != nil && o.AsOf.After(newest) {
			newest = *o.AsOf
		}
	}
	var how string
	if len(styles) > 0 && c.Assumed {
		how = "Assumed from each object's last deploy, or else kubectl's default: " + strings.Join(styles, "; ") + ". "
	} else if len(styles) > 0 {
		how = "Played as " + strings.Join(styles, "; ") + ". "
	}
	if len(c.Shortfalls) > 0 {
		how += c.Shortfalls[0].String() + " "
	}
	switch {
	case c.Live:
		return how + "Read from the cluster just now, which names managers but not users."
	case newest.IsZero():
		return how + "The database has no evidence of these objects."
	}
	return how + "The evidence ends at " + spell.Moment(newest) + ", " + spell.Duration(c.Now.Sub(newest).Round(time.Second)) + " ago; later changes are not known."
}

func deployStyle(style model.DeployStyle) string {
	text, side := joined(" ", cmp.Or(string(style.Tool), "an apply"), labelled("release ", style.Release)), ", client-side"
	if style.ServerSide {
		side = ", server-side as " + style.Manager
	}
	if style.Force {
		side += ", forced"
	}
	return text + side
}

// Check writes each object that a deploy would touch, the worst first.
func (t Terminal) Check(c Check) {
	for _, o := range c.notable() {
		tone := map[model.Verdict]Tone{model.VerdictRefused: toneAlarm, model.VerdictUnknown: toneCaution}[o.Result]
		t.phrases("", phrase{ToneName, t.objectName(o.Object)}, phrase{tone, string(o.Result)}, phrase{toneCaution, inferred(o)}, phrase{toneFaint, o.Source})
		for _, line := range checkLines(o, t.Wide) {
			label := t.Paint(severityTone(string(line.severity)), strings.ToUpper(string(line.severity)))
			t.Paragraph(columnGap+padRight(label, len("MEDIUM"+columnGap)), TonePlain, line.text.String())
		}
	}
	if len(c.notable()) > 0 {
		fmt.Fprintln(t)
	}
	t.Paragraph("", ToneStrong, c.tally())
	t.Paragraph("", TonePlain, c.Basis())
}

func inferred(o query.Checked) string {
	if o.Evidence == model.Inferred && o.Result != model.VerdictUnknown {
		return "(inferred)"
	}
	return ""
}

// commentSize leaves room, within GitHub's 65,536 characters, for the markup and for what a pipeline adds.
const commentSize = 30_000

// Markdown fits a comment on a pull request.
func (c Check) Markdown() string {
	list, size, objects := prose.Section{Paragraphs: []prose.Phrase{prose.Strong(c.tally())}}, 0, c.notable()
	for i, o := range objects {
		if size > commentSize {
			list.Items = append(list.Items, prose.Item{Text: prose.Say("and {}", spell.Count(len(objects)-i, "more object"))})
			break
		}
		item := prose.Item{Text: prose.Join(" ", prose.Code(Terminal{}.objectName(o.Object)), prose.Strong(string(o.Result)), prose.Plain(inferred(o)), prose.Code(o.Source))}
		size += len(item.Text.String())
		lines := checkLines(o, false)
		for j, line := range lines {
			if size += len(line.text.String()); size > commentSize {
				item.Details = append(item.Details, prose.Say("and {} more", len(lines)-j))
				break
			}
			item.Details = append(item.Details, prose.Join(" ", prose.Strong(string(line.severity)), line.text))
		}
		list.Items = append(list.Items, item)
	}
	return prose.Outline{Title: prose.Plain("fieldtrail check"), Sections: []prose.Section{list, {Paragraphs: []prose.Phrase{prose.Plain(c.Basis())}}}}.Markdown()
}
