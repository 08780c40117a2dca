package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectIgnored reports fields that were sent and accepted, but never stored.
func detectIgnored(s inspection, e timeline.Result) {
	for _, d := range e.Unmet {
		if !d.Ignored {
			continue
		}
		row := s.newFinding(model.KindIgnored, model.Medium, e.By, d.Path, d.Old, model.Absent)
		row.Companion = d.ListKey
		isPort := s.Kind().BuiltIn && d.Path.Parent().Parent().Key() == "ports"
		switch {
		case d.Path.Within(object.StatusPath) && e.By.Subresource == "":
			row.Cause = model.CauseStatus
		case !d.Path.Within(object.StatusPath) && e.By.Subresource == "status":
			row.Cause = model.CauseSubresource
		case e.By.Method != model.MethodApply && isPort && !s.Kind().Has(e.After, d.Path.Parent()):
			row.Cause = model.CauseMergeKey
		}
		s.emit(row)
	}
}
