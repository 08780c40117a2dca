package intent

import (
	"maps"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// admitted has admission do again what it did to the same values last time.
func (a *Attempt) admitted(played replay.Played) model.Value {
	if a.last == nil || len(a.last.NotStoredBy) == 0 {
		return played.Result.Body
	}
	kind, again := a.kind(), map[model.Path]bool{}
	for _, path := range slices.Sorted(maps.Keys(a.last.NotStoredBy)) {
		before, typ := kind.Lookup(a.last.Manifest, path)
		asked, _ := kind.Lookup(played.Asked, path)
		again[path] = typ.Same(before, asked)
		if !again[path] && asked != model.Absent && a.last.NotStoredBy[path] == model.ForecastMutated {
			a.caveat("Admission changed %s last time, and may change this value too.", path)
		}
	}
	return kind.Blend(played.Result.Body, a.stored(), func(path model.Path) bool { return again[path] })
}

// doubtAdmission allows for webhooks of which only the names are known. The cluster keeps no manifest of a server-side applier, so
// there a limit that a webhook has long been capping looks just like one that is being raised.
func (a *Attempt) doubtAdmission(webhooks []string) {
	if len(webhooks) == 0 || a.Verdict != model.VerdictChanged || a.changesOnly(nil) {
		return
	}
	mayBeCapped := func(c model.PredictedChange) bool {
		return slices.Contains(c.Path.Keys(), "resources") && a.subject.Field(c.Path).HeldBy(a.last.By)
	}
	manifestIsUnknown := a.last != nil && a.last.Derived && a.last.serverSide()
	names := strings.Join(webhooks, ", ")
	if manifestIsUnknown && !slices.ContainsFunc(a.Changes, func(c model.PredictedChange) bool { return !c.Routine && !mayBeCapped(c) }) {
		a.giveUp("it changes only resources, which a webhook may be capping (" + names + "); the audit log would show that")
		return
	}
	a.caveat("A webhook may change what is stored: %s.", names)
}
