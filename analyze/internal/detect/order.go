package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// orders remembers who last moved the items of each keyed list. Nobody owns an order, so only such a mover can be overridden.
type orders map[model.Path]reordering

type reordering struct {
	By     *timeline.Write `json:"By"`
	Before model.Value     `json:"Before"`
}

// detect reports a write that puts a list back in the order that another had changed.
func (o *orders) detect(s inspection, e timeline.Result) {
	for _, c := range e.Leaves {
		if !c.Reorder || c.QuietedBy != "" || c.Path.Within(object.MetadataPath) || !e.By.Known() {
			continue
		}
		last, moved := (*o)[c.Path]
		if moved && last.By.Differs(e.By.Actor) && !last.By.SameUser(e.By.Actor) && object.InOrder(last.Before, c.New) {
			row := s.newFinding(model.KindOverride, model.High, e.By, c.Path, c.Old, c.New)
			row.Other, row.OtherAuditID, row.Evidence = last.By.Actor, last.By.AuditID, row.Evidence.Weakest(last.By.Evidence)
			row.Reverts, row.Lived, row.Cause = true, max(e.By.At.Sub(last.By.At), 1), model.CauseOrder
			row.Mechanism = mechanismOf(e, c, timeline.Field{}, false)
			s.emit(row)
		}
		if *o == nil {
			*o = orders{}
		}
		(*o)[c.Path] = reordering{By: e.By, Before: c.Old}
	}
}

func (o *orders) end(inspection, *timeline.Write) { *o = nil }

// order is open while the list is not in the order that was lost, or the writer's manifest lists it in another.
func (j judge) order(path model.Path, t *thread) model.FindingState {
	orderIn := func(body model.Value) model.Value {
		list, typ := j.Kind().Lookup(body, path)
		return typ.Order(list)
	}
	stored, wanted := orderIn(j.Document().Body), t.Lost
	if theirs := intentOf(j.inspection, t.Other); theirs != nil {
		wanted = orderIn(theirs.Manifest)
	}
	mine := intentOf(j.inspection, t.Actor)
	return openIf(!object.InOrder(wanted, stored) || mine != nil && !object.InOrder(orderIn(mine.Manifest), stored))
}
