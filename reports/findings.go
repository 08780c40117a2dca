package reports

import (
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

const severityWidth = len("MEDIUM" + columnGap)

var findingIndent = strings.Repeat(" ", severityWidth)

// Findings writes folded findings under their objects, in the order in which each object first
// appears. The same advice is given once for an object.
func (t Terminal) Findings(findings []query.FoldedFinding) {
	var objects []model.Object
	byObject := map[model.Object][]query.FoldedFinding{}
	for _, f := range findings {
		if byObject[f.Object] == nil {
			objects = append(objects, f.Object)
		}
		byObject[f.Object] = append(byObject[f.Object], f)
	}
	for i, object := range objects {
		if i > 0 || t.Batch.Continues {
			fmt.Fprintln(t)
		}
		t.Paragraph("", prose.StyleCode, t.objectName(object))
		advised := map[query.Text]bool{"": true}
		for _, f := range byObject[object] {
			t.phrases(t.severityLead(f.Severity), prose.Strong(string(f.Kind)), prose.Strong(t.path(f.Parsed, f.Path)),
				say.State(f.State, t.auditID(f.FixedBy)), prose.Faint(labelled("id ", findingID(f.Finding))))
			t.Paragraph(findingIndent, prose.StylePlain, t.summary(f.Finding))
			t.difference(findingIndent, f.Old, f.New)
			t.findingFacts(findingIndent, f)
			if !advised[f.Advice] && f.State != model.StateFixed {
				advised[f.Advice] = true
				t.Paragraph(findingIndent+t.Paint(prose.StyleGood, "Fix: "), prose.StylePlain, string(f.Advice))
			}
		}
	}
}

func (t Terminal) severityLead(severity model.Severity) string {
	return padRight(t.Paint(severityStyle(string(severity)), strings.ToUpper(string(severity))), severityWidth)
}

// summary is a finding's sentence. On a terminal it does not repeat the object and field that the heading above it names.
func (t Terminal) summary(f query.Finding) string {
	if !t.fitted() {
		return say.Sentence(f).String()
	}
	sentence := say.Sentence(f)
	if len(sentence) > 0 && sentence[0].Role == prose.RoleField {
		sentence[0] = prose.Span{Text: "The field"}
	}
	return sentence.Respell(func(span prose.Span) prose.Phrase {
		switch span.Role {
		case prose.RoleActor:
			return prose.Plain(model.Actor{Manager: span.Actor.Manager, Username: t.user(span.Actor.User())}.String())
		case prose.RoleField:
			return prose.Plain("the field")
		case prose.RoleList:
			return prose.Plain("list")
		case prose.RoleWords, prose.RoleCommand, prose.RoleWebhook, prose.RoleValue, prose.RoleObject:
		}
		return prose.Plain(span.Text)
	}).String()
}

func (t Terminal) findingFacts(indent string, f query.FoldedFinding) {
	when, repeats := spell.Span(f.FirstSeen, f.LastSeen), ""
	switch {
	case f.Reverts && f.Count == 1 && f.CountBack == 1 && f.At.Equal(f.LastSeen):
		when = spell.Moment(f.At) // the other override is the change that the summary says was undone
	case f.CountBack > 0:
		repeats = spell.Times(f.Count) + ", and " + spell.Times(f.CountBack) + " the other way"
	case f.Count > 1:
		repeats = spell.Times(f.Count)
	}
	t.phrases(indent, prose.Alarm(labelled("led to ", say.Harms(f.Harms, true))), prose.Plain(labelled("in ", deployName(f.Deploy))))
	t.phrases(indent,
		prose.Faint(when), prose.Faint(repeats),
		prose.Faint(labelled("audit ", t.auditID(f.AuditID))), prose.Caution(grade(f.Evidence)),
		prose.Caution(t.candidatesOf(f.Finding)), prose.Faint(spell.Rollout(model.RolloutOutcome(f.Rollout))),
		prose.Good(verdict(f.Finding)))
}

func (t Terminal) candidatesOf(f query.Finding) string {
	if f.Username != "" || len(f.Candidates) == 0 {
		return ""
	}
	return "by " + t.userOrCandidates("", f.Candidates)
}

func verdict(f query.Finding) string {
	if f.QuietedBy != "" {
		return "quieted: " + string(f.QuietedBy)
	}
	return labelled("acknowledged: ", f.Acknowledged)
}

// Overrides writes overrides one by one.
func (t Terminal) Overrides(overrides []query.Finding) {
	if !t.fitted() {
		t.overrideTable(overrides)
		return
	}
	for i, f := range overrides {
		if i > 0 || t.Batch.Continues {
			fmt.Fprintln(t)
		}
		t.phrases(t.severityLead(f.Severity), prose.Plain(spell.Moment(f.At)),
			prose.Code(t.objectName(f.Object)), prose.Plain(t.path(f.Parsed, f.Path)))
		t.phrases(findingIndent, prose.Strong(t.contrast(f.Old, f.New)),
			prose.Plain(overrideHow(f)), prose.Plain(labelled("after ", lived(f))),
			prose.Caution(grade(f.Evidence)), say.State(f.State, t.auditID(f.FixedBy)), prose.Good(verdict(f)))
		t.difference(findingIndent, f.Old, f.New)
		t.phrases(findingIndent+"by    ", prose.Code(t.actorName(f.Actor(), f.Candidates)),
			prose.Faint(t.auditID(f.AuditID)), prose.Plain(deployName(f.Deploy)))
		t.phrases(findingIndent+"over  ", prose.Plain(t.actorName(f.Other(), nil)), prose.Faint(t.auditID(f.OtherAuditID)))
	}
}

func (t Terminal) overrideTable(overrides []query.Finding) {
	table := grid{Columns: []gridColumn{
		{Title: "TIME"}, {Title: "SEVERITY", Style: severityStyle}, {Title: "OBJECT"}, {Title: "FIELD"}, {Title: "CHANGE"}, {Title: "HOW"},
		{Title: "BY"}, {Title: "OVER"}, {Title: "LIVED"}, {Title: "AUDIT ID"},
		{Title: "EVIDENCE", Optional: true}, {Title: "RULE", Optional: true},
		{Title: "STATE"}, {Title: "DEPLOY", Optional: true},
	}}
	for _, f := range overrides {
		table.add(spell.Local(f.At).Format(milliLayout), string(f.Severity), t.objectName(f.Object), string(f.Path),
			t.value(f.Old)+" → "+t.value(f.New), overrideHow(f), t.actorName(f.Actor(), f.Candidates), t.actorName(f.Other(), nil),
			lived(f), string(f.AuditID), grade(f.Evidence), verdict(f), string(f.State), deployName(f.Deploy))
	}
	t.table(table)
}

func overrideHow(f query.Finding) string {
	if f.Reverts {
		return joined(" by ", "revert", string(f.Mechanism))
	}
	return string(f.Mechanism)
}

func lived(f query.Finding) string {
	if f.LivedSeconds == nil {
		return ""
	}
	return spell.Duration(f.Row().Lived)
}

// Contests writes who fights over each field, and for which values.
func (t Terminal) Contests(contests []query.Contest) {
	for i, c := range contests {
		if i > 0 || t.Batch.Continues {
			fmt.Fprintln(t)
		}
		state := say.State(c.State, "")
		if c.State == model.StateOpen {
			state = prose.Caution("quiet, but not fixed")
		}
		if c.Ongoing {
			state = prose.Alarm("still going when the log ends")
		}
		t.phrases("", prose.Code(t.objectName(c.Object)), prose.Strong(t.path(c.Parsed, query.Text(c.Path))))
		t.phrases(columnGap, prose.Plain(spell.Count(c.Rounds, "round")), prose.Plain(spell.Span(c.FirstSeen, c.LastSeen)), state,
			prose.Caution(grade(c.Evidence)), prose.Good(labelled("acknowledged: ", c.Acknowledged)))
		for _, side := range c.Sides {
			rounds := ""
			if side.Rounds > 0 {
				rounds = "won " + spell.Count(side.Rounds, "round")
			}
			t.phrases(columnGap+"- ", prose.Plain(t.actorName(side.Actor(), nil)), prose.Strong(t.wishes(side, c.Values())), prose.Faint(rounds))
		}
		if c.Advice != "" && c.State != model.StateFixed {
			t.Paragraph(columnGap+t.Paint(prose.StyleGood, "Fix: "), prose.StylePlain, string(c.Advice))
		}
	}
}

func (t Terminal) wishes(side query.Side, all []model.Value) string {
	wishes := make([]string, len(side.Values))
	for i, value := range side.Values {
		wishes[i] = t.value(value, all...)
		if value == model.Absent {
			wishes[i] = "it gone"
		}
	}
	return "wants " + strings.Join(wishes, ", earlier ")
}
