package explorer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// outcome is what came of some writes, and what to do about the worst of it.
type outcome struct {
	Findings []findingRow
	Effects  []effectRow
	// Ways end the most pressing finding, which FixFor names if there are others. The recommended one is first.
	Ways   []say.Way
	FixFor prose.Phrase
	// FixProblem says why there are none.
	FixProblem string
}

func (v *visit) outcomeOf(ctx context.Context, words say.Setting, entries []query.Entry) (outcome, error) {
	var (
		o        outcome
		findings []query.Finding
	)
	for _, entry := range entries {
		findings = append(findings, entry.Findings...)
	}
	slices.SortStableFunc(findings, func(a, b query.Finding) int {
		states := model.FindingStates()
		return cmp.Or(slices.Index(states, a.State)-slices.Index(states, b.State), b.Severity.Rank()-a.Severity.Rank())
	})
	for _, f := range findings {
		o.Findings = append(o.Findings, findingRowOf(words, f))
	}
	if len(findings) > 0 && findings[0].State != model.StateFixed {
		fixes, err := query.Fixes(ctx, v.Source, findings[0])
		o.Ways = say.Ways(fixes)
		if err != nil {
			o.FixProblem = reason(ctx, err) // the rest of the page still holds
		}
		if len(findings) > 1 {
			o.FixFor = words.Field(findings[0].Object, findings[0].Parsed)
		}
	}
	effects, err := query.EffectsOf(ctx, v.Source, entries)
	o.Effects = effectRows(words, effects, auditIDs(entries))
	return o, err
}

type effectRow struct {
	When, Href, What string
	Subject          prose.Phrase
	// Ended is set if the page's writes put an end to the effect, and Cause then leads to the write that began it.
	Ended           bool
	Cause, Recovery string
}

// effectRows tells the effects of some writes, with one row for the pods that met the same fate.
func effectRows(words say.Setting, effects []query.Effect, writes []query.Text) (rows []effectRow) {
	for i, effect := range effects {
		alike := func(e query.Effect) bool {
			return e.Resource == "pods" && e.Collection() == effect.Collection() && e.Effect == effect.Effect && e.AuditID == effect.AuditID
		}
		if slices.ContainsFunc(effects[:i], alike) {
			continue
		}
		row := effectRow{
			When: words.Clock(effect.StartedAt, time.TimeOnly), Href: link.Object(effect.Object),
			Subject: words.Subject(effect.Object), What: say.Harms([]query.Harm{{Effect: effect.Effect}}, false),
		}
		switch others := len(slices.DeleteFunc(slices.Clone(effects[i+1:]), func(e query.Effect) bool { return !alike(e) })); {
		case others > 0:
			row.Subject = prose.Say("{} and {}", row.Subject, spell.Count(others, "more pod"))
		case effect.EndedAt != nil:
			row.What += " for " + spell.Duration(effect.EndedAt.Sub(effect.StartedAt))
		}
		row.Ended = !slices.Contains(writes, effect.AuditID)
		if row.Ended && effect.AuditID != "" {
			row.Cause = link.Write(effect.AuditID)
		} else if !row.Ended && effect.RecoveredBy != "" {
			row.Recovery = link.Write(effect.RecoveredBy)
		}
		rows = append(rows, row)
	}
	return rows
}
