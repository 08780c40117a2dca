package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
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
	BlindSpots  []query.BlindSpot
	Partial     []query.PartialInput
	// Quieted counts the findings that the user's rules leave out.
	Quieted int
}

// Worst is the highest severity that the deploy would meet, or empty if it meets none.
func (c Check) Worst() (worst model.Severity) {
	for _, object := range c.Objects {
		if object.Severity().Rank() > worst.Rank() {
			worst = object.Severity()
		}
	}
	return worst
}

// verdicts are in the order in which a reader cares for them.
var verdicts = []model.Verdict{
	model.VerdictRefused, model.VerdictDeleted, model.VerdictChanged, model.VerdictUnknown, model.VerdictCreated, model.VerdictUnchanged,
}

// notable returns the objects of which there is something to say, the worst first. With all, nothing is folded.
func (c Check) notable(all bool) []query.Checked {
	objects := slices.DeleteFunc(slices.Clone(c.Objects), func(o query.Checked) bool {
		mayBeSilent := o.Result == model.VerdictUnchanged || o.Result == model.VerdictChanged && !all
		return o.Idle && !all || mayBeSilent && len(checkLines(o, all)) == 0
	})
	slices.SortStableFunc(objects, func(a, b query.Checked) int {
		bySeverity := cmp.Compare(b.Severity().Rank(), a.Severity().Rank())
		return cmp.Or(bySeverity, cmp.Compare(slices.Index(verdicts, a.Result), slices.Index(verdicts, b.Result)))
	})
	return objects
}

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
	text = text.Then(f.Words.Respell(func(span prose.Span) prose.Phrase {
		switch span.Role {
		case prose.RoleActor:
			return writerName(span.Actor)
		case prose.RoleValue, prose.RoleWebhook:
			return prose.Code(span.Text)
		case prose.RoleWords, prose.RoleCommand, prose.RoleObject, prose.RoleField, prose.RoleList:
		}
		return prose.Plain(span.Text)
	}))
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
	case len(c.BlindSpots) > 0:
		return text + " The evidence is incomplete."
	case len(c.Partial) > 0:
		return text + " Deletions were not checked."
	case counts[model.VerdictDeleted]+counts[model.VerdictUnknown]+counts[model.VerdictRefused]+c.Quieted == 0:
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
	for _, part := range c.Partial {
		how += fmt.Sprintf("The %s also has %s, which it may delete if these manifests are all that it is to have. If they are, give --prune. ",
			spell.Sanitize(string(part.Deployer)), objectList(part.Lacks, part.Lacks[0].Namespace, false))
	}
	for _, spot := range c.BlindSpots {
		how += string(spot) + " "
	}
	switch {
	case c.Live:
		return how + "Read from the cluster just now, which names managers but not users."
	case newest.IsZero():
		return how + "The database has no evidence of these objects."
	}
	age := spell.Duration(c.Now.Sub(newest).Round(time.Second))
	return how + "The evidence ends at " + spell.Moment(newest) + ", " + age + " ago; later changes are not known."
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

var verdictStyles = map[model.Verdict]prose.Style{
	model.VerdictRefused: prose.StyleAlarm, model.VerdictDeleted: prose.StyleAlarm, model.VerdictUnknown: prose.StyleCaution,
}

// Check writes each object that a deploy would touch, the worst first.
func (t Terminal) Check(c Check) {
	objects := c.notable(t.Wide)
	for _, o := range objects {
		style := verdictStyles[o.Result]
		t.phrases("", prose.Code(t.objectName(o.Object)), prose.Styled(style, string(o.Result)),
			prose.Caution(inferred(o)), prose.Faint(o.Source))
		for _, line := range checkLines(o, t.Wide) {
			label := t.Paint(severityStyle(string(line.severity)), strings.ToUpper(string(line.severity)))
			t.Paragraph(columnGap+padRight(label, len("MEDIUM"+columnGap)), prose.StylePlain, line.text.String())
		}
	}
	if len(objects) > 0 {
		fmt.Fprintln(t)
	}
	if folded := c.bookkeeping(); folded != nil && !t.Wide {
		t.Paragraph("", prose.StylePlain, folded.String())
	}
	t.Paragraph("", prose.StyleStrong, c.tally())
	t.Paragraph("", prose.StylePlain, c.Basis())
}

func inferred(o query.Checked) string {
	if o.Evidence == model.Inferred && o.Result != model.VerdictUnknown {
		return "(inferred)"
	}
	return ""
}
