package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// detectRegenerated reports each key of a Secret that an upgrade changed, although the chart and its values had not.
func detectRegenerated(s inspection, e timeline.Result) {
	if !s.Object().IsSecret() {
		return
	}
	for _, c := range e.Leaves {
		if c.Op == model.OpChange && s.Regenerates(e.By, c.Delta) {
			s.emit(s.newFinding(model.KindRegenerated, model.Medium, e.By, c.Path, c.Old, c.New))
		}
	}
}

// regenerated is fixed by the first upgrade that keeps the key, which need not write to the Secret at all.
func (j judge) regenerated(path model.Path, t *thread) model.FindingState {
	redraws, lastRevision := j.Redraws(path)
	if !redraws {
		t.LastWrite = lastRevision
	}
	return openIf(redraws)
}
