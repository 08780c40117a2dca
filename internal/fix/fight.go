package fix

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// endFight settles a field that a deployer and somebody else both write. A person's value is kept in the
// manifest. A writer that will come back is left the field.
func endFight(s Situation) []Fix {
	d, rival, found := s.sides()
	switch {
	case !found:
		return retune(s)
	case s.Path.Key() == model.LastAppliedAnnotation:
		return nil // no manifest lists it
	case s.Kind == model.KindOverride && rival == s.Other && slices.ContainsFunc(d.IgnoredByOwner, s.Path.Within):
		return []Fix{ignoreWhoeverWrites(s.plan(d), rival)}
	case s.Cause == model.CauseAutoscaler:
		return slices.Concat(yield(s, d, "the autoscaler"), leaveClientSide(s, d))
	case s.Cause == model.CauseInjectedCA, s.isAggregated():
		return yield(s, d, rival.String())
	case s.Kind == model.KindConflict && s.hasOpen(model.KindLatentConflict, d):
		// The value is the last release's, so the refused one changes it on purpose and undoes nothing.
		letThrough := undo(s, d, rival)
		letThrough.Title = "Let the release through: take the field back from " + rival.Manager
		return []Fix{letThrough, takeUp(s, d, rival)}
	case !s.comesBack(rival):
		return []Fix{takeUp(s, d, rival), undo(s, d, rival)}
	case s.Atomic:
		// The manifest's own part of the value would be missing from an object that is made anew.
		return append([]Fix{takeUp(s, d, rival)}, yield(s, d, rival.String())...)
	}
	return append(yield(s, d, rival.String()), takeUp(s, d, rival))
}

// isAggregated recognises the rules of a ClusterRole that a controller gathers from others. A copy in the manifest would go stale.
func (s Situation) isAggregated() bool {
	return s.Path == model.FieldPath("rules") && gjson.Get(string(s.Live.Document), "aggregationRule").Exists()
}

// comesBack recognises a writer that will write its value again: a controller, or another pipeline.
func (s Situation) comesBack(rival model.Actor) bool {
	_, deploys := s.deployerAs(rival)
	return tool.ClassOf(rival) == model.ClassController || deploys && !rival.ByHand()
}

// hasOpen reports whether the field has an open finding of a kind that is done to the deployer.
func (s Situation) hasOpen(kind model.FindingKind, d model.Deployer) bool {
	return slices.ContainsFunc(s.Open, func(r finding.Row) bool {
		return r.Kind == kind && r.Path == s.Path && r.Other.Manager == d.Style.Manager
	})
}

// planFight begins a plan for the field, and for any other on which the same apply was refused.
func (s Situation) planFight(d model.Deployer) *plan {
	p := s.plan(d)
	if s.Atomic {
		p.note("Each writer replaces the whole of this value. To keep the entries of both, have both ask for all of them.")
	}
	if s.Kind != model.KindConflict {
		return p
	}
	p.unplayable = true
	for _, r := range s.sameWrite()[1:] {
		if r.Cause == model.CauseAutoscaler {
			p.handOver(r.Path, "the autoscaler, on which the apply was refused too")
		} else {
			p.adopt(r.Path, "keep the value of "+r.Other.String()+", on which the apply was refused too")
		}
	}
	return p
}

// takeUp puts the rival's value in the manifest.
func takeUp(s Situation, d model.Deployer, rival model.Actor) Fix {
	p, why := s.planFight(d), "ask for what "+rival.String()+" set"
	var theirs []model.Field
	for _, r := range s.sameWrite() {
		switch rival {
		case r.Actor:
			theirs = append(theirs, model.Field{Path: r.Path, Value: r.New})
		case r.Other:
			theirs = append(theirs, model.Field{Path: r.Path, Value: r.Old})
		}
	}
	stillStored := s.Kind != model.KindOverride || s.hasOpen(model.KindDrift, d) || theirs[0].Value == s.valueAt(s.Path)
	if stillStored {
		p.adopt(s.Path, why)
	} else {
		for i := range theirs {
			p.restore(slices.Concat(theirs[i:], theirs[:i]), why) // each comes first once
		}
	}
	return p.fix("Keep the change by " + rival.String() + ": put it in the manifest")
}

// undo lets the manifest's value win.
func undo(s Situation, d model.Deployer, rival model.Actor) Fix {
	survivesDeploy := slices.ContainsFunc(s.Open, func(r finding.Row) bool {
		return r.Kind == model.KindDrift && r.Path == s.Path && r.Forecast == model.ForecastKeep
	})
	if s.Kind == model.KindOverride || survivesDeploy {
		return Fix{}
	}
	p := s.plan(d)
	for _, r := range s.sameWrite() {
		path := p.editable(r.Path)
		if p.settle(path) {
			p.changed = append(p.changed, path)
			p.note("%s loses its value of %s.", spell.Path(path), p.valueAt(path).Brief(finding.ValueLength))
		}
	}
	p.unplayable = s.Kind == model.KindConflict
	if p.ServerSide && !p.Force && s.Live.OwnersUnknown && p.takesFlags() {
		p.flags = []string{"--force-conflicts"}
		p.note("Force takes every field on which the deploy conflicts, so leave it out afterwards.")
	} else {
		p.withdraw() // unlike force, this takes no field that another has changed since
	}
	return p.fix("Undo the change by " + rival.String() + ": let the manifest win")
}

// yield has the deployer leave the field to another writer.
func yield(s Situation, d model.Deployer, heir string) []Fix {
	p := s.planFight(d)
	if !p.canHandOver(s.Path) {
		return []Fix{ignoreRule(p, heir)}
	}
	p.handOver(s.Path, heir)
	if s.Cause != model.CauseAutoscaler && !p.patchesRelease() {
		p.note("If the object is ever made anew, it starts without the field, so this does not suit one that is required.")
	}
	handOver := p.fix("Leave the field to " + heir)
	switch {
	case p.tool.Fixes.PrefersRule:
		return []Fix{ignoreRule(p, heir), handOver}
	case p.tool.Fixes.Drop != nil:
		return []Fix{handOver, dropBySetting(s.planFight(d), heir)}
	}
	return []Fix{handOver, ignoreRule(p, heir)}
}

// leaveClientSide is Helm 4's way to drop a field that another owns.
func leaveClientSide(s Situation, d model.Deployer) []Fix {
	p := s.planFight(d)
	if !p.patchesRelease() || !p.takesFlags() {
		return nil
	}
	p.ServerSide, p.flags = true, []string{"--server-side=true"}
	p.handOver(s.Path, "the autoscaler")
	p.note("Later upgrades stay server-side, for every object of the release, and are refused on fields that others have changed.")
	return []Fix{p.fix("With Helm 4: move the release to server-side apply, and drop the field")}
}

// takeBack ends every hold that is only waiting to refuse the deployer's next change.
func takeBack(s Situation) []Fix {
	d, rival, found := s.sides()
	if !found {
		return nil
	}
	p := s.plan(d)
	for _, r := range s.sameWrite() {
		p.reclaimed = append(p.reclaimed, r.Path)
	}
	return []Fix{p.fix("Take the field back from " + rival.Manager)}
}

// endSelfConflict removes the entry that the deployer left under its earlier method or name.
func endSelfConflict(s Situation) []Fix {
	d, found := s.deployerAs(s.Actor)
	if !found { // its first apply was refused
		d = model.Deployer{Actor: s.Actor, Style: tool.OfActor(s.Actor).OrDefault().Style(s.Manager, true, false, model.Application{})}
	}
	d.Style.ServerSide = true
	p := s.plan(d)
	p.unplayable = true
	for _, r := range s.sameWrite() {
		p.settle(r.Path)
	}
	p.dropUpdates(s.Other.Manager)
	if len(p.commands) == 0 {
		return nil
	}
	return []Fix{p.fix("Remove the earlier entry of " + s.Other.Manager)}
}
