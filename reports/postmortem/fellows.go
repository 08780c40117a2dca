package postmortem

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// oneOfEachCause lists the findings, with only the first of those objects that were deleted or got stuck together.
func (p Report) oneOfEachCause() []query.FoldedFinding {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(p.data.Findings), func(f query.FoldedFinding) bool {
		if f.OriginID == "" {
			return false
		}
		isFellow := seen[f.GroupID()]
		seen[f.GroupID()] = true
		return isFellow
	})
}

// fellowsOf lists the other objects that were deleted or got stuck together with that of a finding.
func (p Report) fellowsOf(lead query.FoldedFinding) (fellows []model.Object) {
	for _, f := range p.data.Findings {
		if f.SharesOrigin(lead.Finding) && f.Object != lead.Object && !slices.Contains(fellows, f.Object) {
			fellows = append(fellows, f.Object)
		}
	}
	return fellows
}

func (p Report) tellFellows(lead query.FoldedFinding) prose.Phrase {
	var names []prose.Phrase
	for _, fellow := range p.fellowsOf(lead) {
		names = append(names, p.words.Subject(fellow))
	}
	if len(names) == 0 {
		return nil
	}
	if lead.Kind == model.KindStuck { // each may be held by another finalizer
		return prose.Say("That deletion is also stuck at {}.", prose.List(say.Abridged(names, 5)...))
	}
	return prose.Say("The same befell {}.", prose.List(say.Abridged(names, 5)...))
}

// countFields counts what findings are on, which are not all fields where whole objects were lost.
func (p Report) countFields(n int, more string) string {
	if !slices.ContainsFunc(p.data.Findings, func(f query.FoldedFinding) bool { return f.Kind == model.KindDeleted }) {
		return spell.Count(n, more+"field")
	}
	return spell.Count(n, more+"thing")
}
