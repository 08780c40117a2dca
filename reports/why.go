package reports

import (
	"fmt"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Why writes a few labelled lines for each explanation.
func (t Terminal) Why(explanations []query.Explanation) {
	for i, e := range explanations {
		if i > 0 {
			fmt.Fprintln(t)
		}
		t.phrases("", prose.Code(t.objectName(e.Object)), prose.Strong(t.path(e.Parsed, query.Text(e.Path))))
		t.explain(e)
	}
}

func (t Terminal) label(text string) string {
	return padRight(t.Paint(prose.StyleFaint, text), len("Next apply"+columnGap))
}

func (t Terminal) explain(e query.Explanation) {
	t.Paragraph(t.label("Value"), prose.StyleStrong, e.Value.Brief(len(e.Value)))
	t.explainAuthor(e)
	t.explainOwners(e)
	for _, ask := range e.Asks {
		t.explainAsk(e, ask)
	}
	t.explainFindings(e)
	t.explainEvidence(e)
}

var gradeMeanings = map[model.Evidence]string{
	model.Observed: "observed: read from stored objects",
	model.Replayed: "replayed: computed from requests with the server's merge logic",
	model.Inferred: "inferred: narrowed down from metadata, timestamps and snapshots",
}

func (t Terminal) explainEvidence(e query.Explanation) {
	style := prose.StyleCaution
	if e.Evidence == model.Observed {
		style = prose.StylePlain
	}
	t.phrases(t.label("Evidence"), prose.Styled(style, gradeMeanings[e.Evidence]))
	if e.UnseenWrites > 0 {
		t.Paragraph(t.label(""), prose.StyleCaution, "The log has no body for "+spell.Count(e.UnseenWrites, "later write")+
			". The value may have been changed and put back since.")
	}
}

// latestFindings is how many findings an explanation tells; older ones have less to do with the present value.
const latestFindings = 3

func (t Terminal) explainFindings(e query.Explanation) {
	findings := slices.Clone(e.Findings)
	slices.SortStableFunc(findings, func(a, b query.FoldedFinding) int { return b.LastSeen.Compare(a.LastSeen) })
	latest := findings[:min(len(findings), latestFindings)]
	var worst query.FoldedFinding
	for _, f := range latest {
		if f.Advice != "" && f.State != model.StateFixed && f.Severity.Rank() > worst.Severity.Rank() {
			worst = f
		}
		if !toldByAsks(e, f) {
			standing := joined(", ", string(f.Severity), say.State(f.State, "").String(), labelled("id ", findingID(f.Finding)))
			t.Paragraph(t.label("Finding"), prose.StylePlain, fmt.Sprintf("%s (%s): %s", f.Kind, standing, t.summary(f.Finding)))
			t.findingFacts(t.label(""), f)
		}
	}
	if older := len(findings) - len(latest); older > 0 {
		rest := fmt.Sprintf("and %s, which `fieldtrail findings %s` lists", spell.Count(older, "older finding"), t.objectName(e.Object))
		t.Paragraph(t.label(""), prose.StyleFaint, rest)
	}
	if worst.Advice != "" {
		t.Paragraph(t.label("Fix"), prose.StylePlain, string(worst.Advice))
	}
}

// toldByAsks reports whether the lines about what was asked for already say what a finding would.
func toldByAsks(e query.Explanation, f query.FoldedFinding) bool {
	return slices.ContainsFunc(e.Asks, func(ask query.Ask) bool {
		return f.Kind == model.KindDrift || f.Kind != model.KindOverride && slices.Contains(ask.Thwarted, f.AuditID)
	})
}

func (t Terminal) explainAuthor(e query.Explanation) {
	label := t.label("Set by")
	if e.Value == model.Absent {
		label = t.label("Removed by")
	}
	if !e.Actor().Known() && len(e.Candidates) == 0 && e.At == nil {
		if e.Value != model.Absent {
			t.Paragraph(label, prose.StylePlain, "unknown: no write in the evidence shows it being set")
		}
		return
	}
	who := t.actorName(e.Actor(), e.Candidates)
	switch model.Origin(e.Origin) {
	case model.OriginRequest:
	case model.OriginWebhook:
		who = joined(" ", "admission webhook", string(e.Webhook)) + ", on a write by " + who
	case model.OriginServer:
		who = "the server's default, on a write by " + who
	case model.OriginConversion:
		who = "a conversion between API versions, on a write by " + who
	}
	t.phrases(label, prose.Code(who), prose.Plain(labelled("via ", writeText(e.Method, e.Forced, e.Subresource))))
	t.explainWrite(e)
}

// explainWrite gives the circumstances of the author's write. A line with nothing to say is left out.
func (t Terminal) explainWrite(e query.Explanation) {
	t.phrases(t.label(""),
		prose.Plain(labelled("in ", deployName(e.Deploy))),
		prose.Plain(labelled("from the Pod ", e.Pod)),
		prose.Plain(labelled("impersonated by ", t.user(string(e.Impersonator)))))
	when, was := "", ""
	if e.At != nil {
		when = spell.Moment(*e.At)
	}
	if e.Previous != model.Absent {
		was = "it was " + t.value(e.Previous, e.Value)
	}
	t.phrases(t.label(""), prose.Plain(when), prose.Plain(was), prose.Faint(labelled("audit ", e.AuditID)))
	t.phrases(t.label(""), prose.Plain(labelled("That write ", spell.Rollout(model.RolloutOutcome(e.Rollout)))))
}

func (t Terminal) explainOwners(e query.Explanation) {
	label := t.label("Owned by")
	if len(e.Owners) == 0 && e.Value != model.Absent {
		nobody := "no manager that the evidence shows"
		if e.OwnersUnknown {
			nobody = "unknown: the evidence lacks managedFields"
		} else if e.Evidence == model.Observed {
			nobody = "no manager"
		}
		t.Paragraph(label, prose.StylePlain, nobody)
	}
	for _, owner := range e.Owners {
		through := ""
		isAuthor := owner.Username == e.Username && owner.Manager == string(e.Manager)
		if !isAuthor && (owner.Username != "" || len(owner.Candidates) > 0) {
			through = "through " + t.userOrCandidates(string(owner.Username), usersAsCandidates(owner.Candidates))
		}
		written := ""
		if e.At == nil && !owner.Written.IsZero() {
			written = "whose last write was at " + spell.Moment(owner.Written)
		}
		t.phrases(label, prose.Plain(holderName(owner.Holder)), prose.Plain(through), prose.Plain(written))
		label = t.label("")
	}
}

func usersAsCandidates(usernames []string) []model.Candidate {
	candidates := make([]model.Candidate, len(usernames))
	for i, username := range usernames {
		candidates[i].Username = username
	}
	return candidates
}
