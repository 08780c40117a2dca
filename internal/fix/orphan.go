package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// removeOrphan removes by hand what no deploy will.
func removeOrphan(s Situation) []Fix {
	path := outermostItem(s.Path, func(item model.Path) bool {
		return slices.ContainsFunc(s.sameWrite(), func(r finding.Row) bool { return r.Path.Parent() == item && r.Path.IsItemKey() })
	})
	operations := removal(s.Live, path)
	if len(operations) == 0 {
		return nil
	}
	d, deploys := s.deployerAs(s.Actor)
	p := s.plan(d)
	p.changed = []model.Path{path}
	if s.Cause == model.CauseAlias {
		olderName := path.Parent().Field("serviceAccount")
		p.changed = append(p.changed, olderName)
		operations = append(operations, removal(s.Live, olderName)...)
		p.note("The pods then run as the service account default.")
	}
	p.noteWhatGoesWith(path)
	keepers, guards := p.keepersOf(path)
	p.patch(append(operations, guards...), "Remove it by hand. The patch fails if it has changed since.")
	for _, keeper := range keepers {
		p.stopAsking(keeper, path)
	}
	fix := Fix{Title: "Remove " + spell.Path(path), Steps: p.commands, Notes: p.notes, about: p.changed}
	hasDrift := slices.ContainsFunc(s.Open, func(r finding.Row) bool { return r.Kind == model.KindDrift })
	if deploys && !hasDrift {
		fix.rehearsal = &p.rehearsal // to show that the next deploy does not bring it back
	}
	return []Fix{fix}
}

func (p *plan) noteWhatGoesWith(removed model.Path) {
	others := pathsOf(filter(p.leaves(removed), func(leaf model.Field) bool {
		isDefault := leaf.Author != nil && leaf.Author.Origin == model.OriginServer
		return leaf.Path != p.Path && leaf.Value != "{}" && !isDefault
	}))
	if len(others) > 0 {
		p.note("The whole of %s goes, with %s.", spell.Path(removed), abridged(others))
	}
	if p.Object.IsSecret() {
		p.note("The value works until it is revoked where it was issued.")
	}
}

// keepersOf lists the other appliers that hold a field, and in whose name a step may apply. That is safe
// only if they have applied nothing since, which the guards test.
func (p *plan) keepersOf(path model.Path) (keepers []model.ManagerKey, guards Patch) {
	for i, entry := range p.Live.Entries {
		if entry.Key.Operation != model.OperationApply || entry.Key.Manager == p.Actor.Manager || !holds(entry, path) {
			continue
		}
		p.note("If %s still runs, take the field out of what it applies too, or it comes back.", entry.Key.Manager)
		if entry.Time == "" || p.Cause == model.CauseEcho {
			continue
		}
		keepers = append(keepers, entry.Key)
		guards = append(guards, entryGuard(i, entry.Key)...)
		guards = append(guards, test(entryPointer(i)+"/time", quoted(entry.Time)))
	}
	return keepers, guards
}

// stopAsking has another applier ask only for what it alone holds, less a field that is being removed.
func (p *plan) stopAsking(keeper model.ManagerKey, removed model.Path) {
	kept := filter(p.leaves(""), func(leaf model.Field) bool {
		return !leaf.Path.Within(removed) && len(leaf.Owners) == 1 && leaf.Owners[0].ManagerKey == keeper
	})
	if slices.ContainsFunc(kept, func(leaf model.Field) bool { return withheld(leaf.Value) }) {
		return
	}
	why := "If that worked, retire the manager " + keeper.Manager + ", which still asks for it and holds nothing else alone."
	if len(kept) > 0 {
		why = "If that worked, have " + keeper.Manager + " stop asking for it, and keep what it alone holds: " +
			abridged(pathsOf(kept)) + "."
	}
	p.run(p.apply(keeper.Manager, kept, why))
}
