package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// ownAgain gives a server-side applier its fields back.
func ownAgain(s Situation) []Fix {
	i := slices.IndexFunc(s.Live.Deployers, func(d model.Deployer) bool { return d.Style.ServerSide })
	if i < 0 {
		return nil
	}
	p := s.plan(s.Live.Deployers[i])
	p.dropUpdates(model.BeforeFirstApply)
	standIn := model.ManagerKey{Manager: model.BeforeFirstApply, Operation: model.OperationUpdate}
	hasNoOwners := len(s.Live.Entries) == 0 && !s.Live.OwnersUnknown
	if hasNoOwners && p.outlastsDeploy(model.Owner{ManagerKey: standIn}) {
		// The applier's entry is sorted first, and no other is older.
		operations := append(entryGuard(1, standIn), remove(entryPointer(1)))
		const why = "That deploy makes " + model.BeforeFirstApply + " an owner of every field, on which any change would be refused. " +
			"Remove it. No value changes."
		p.afterwards = append(p.afterwards, operations.step(s.Object, why))
		p.note("Deploy the manifest that was last deployed: until the last step, one that changes a value is refused.")
	}
	return []Fix{p.fix("Give " + p.Manager + " its fields back")}
}
