package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Situation is a finding with what a fix has to reckon with.
type Situation struct {
	finding.Row
	// Live is the object at the end of the evidence.
	Live model.ObjectState
	// Open are the object's findings that are not fixed, the latest first.
	Open []finding.Row
	// Fellows are the other objects that the same write deleted, or that hold up the same namespace. FellowsOmitted counts more.
	Fellows        []Situation
	FellowsOmitted int
	// Homes are the objects, deleted or being deleted, that must be back first:
	// a CRD or a namespace, or the workload of a finalizer's controller.
	Homes []model.ObjectState
	// Autoscaler is the HorizontalPodAutoscaler that scales the object, if the evidence has one.
	Autoscaler model.ObjectState
	// Harmful are the values of the object's fields that have been shown to do harm. No way recommends one.
	Harmful []Edit
}

// planners turn each cure into ways to end a finding, the recommended one first.
var planners = map[finding.Cure]func(Situation) []Fix{
	finding.CureEndFight:        endFight,
	finding.CureTakeBack:        takeBack,
	finding.CureEndSelfConflict: endSelfConflict,
	finding.CurePartManagers:    byActor(partManagers),
	finding.CureRemoveOrphan:    removeOrphan,
	finding.CureUnblock:         unblock,
	finding.CureOwnAgain:        ownAgain,
	finding.CureAskAgain:        byActor(askAgain),
	finding.CureAcceptAdmission: byActor(acceptAdmission),
	finding.CureStopSending:     byActor(stopSending),
	finding.CureGoServerSide:    goServerSide,
	finding.CureRelease:         releaseStuck,
	finding.CureStopLoop:        stopLoop,
	finding.CureKeepSecret:      byActor(keepSecret),
	finding.CureBringBackField:  bringBackField,
	finding.CureBringBack:       bringBack,
}

// Fixes lists the ways to end the finding, the recommended one first. try plays a fix's steps.
func (s Situation) Fixes(try func(model.Rehearsal) (model.Prediction, error)) ([]Fix, error) {
	advice, planner := s.Advice().String(), planners[s.Cure()]
	if s.keepsHarm() {
		advice, planner = s.Finding.Advice, putBack
	}
	switch {
	case s.State == model.StateFixed:
		return []Fix{only("Nothing needs doing: this finding is fixed.")}, nil
	case s.Kind == model.KindDeleted && planner == nil:
		return []Fix{only(advice)}, nil
	case s.Kind == model.KindDeleted:
		return s.proven(planner(s), try)
	case s.Live.Deleted != nil:
		return []Fix{only(advice, "The object has been deleted, so there are no steps for it.")}, nil
	case s.Live.Document == model.Absent:
		return []Fix{only(advice, "The evidence never shows the object. For steps, load a `fieldtrail snapshot` of it.")}, nil
	case planner == nil:
		return []Fix{only(advice)}, nil
	}
	fixes := filter(planner(s), func(f Fix) bool { return len(f.Steps) > 0 && !s.asksForHarm(f) })
	if len(fixes) == 0 {
		return []Fix{only(advice)}, nil
	}
	return s.proven(fixes, try)
}

// proven plays each fix that can be played, and offers one whose deploy is still refused only if there is no other.
func (s Situation) proven(fixes []Fix, try func(model.Rehearsal) (model.Prediction, error)) ([]Fix, error) {
	var sound, refused []Fix
	useless := 0
	for _, fix := range fixes {
		fix.Notes = append(append([]string{}, fix.Notes...), s.caveats()...)
		fix.AsOf = s.Live.AsOf.UTC()
		if fix.rehearsal == nil {
			sound = append(sound, fix)
			continue
		}
		played, err := try(*fix.rehearsal)
		if err != nil {
			return nil, err
		}
		if s.bringsHarmBack(played) {
			continue
		}
		if isUseless(fix, played) {
			useless++
			continue
		}
		fix.Proof = proof(played, fix.about)
		if played.Verdict == model.VerdictRefused {
			refused = append(refused, fix)
		} else {
			sound = append(sound, fix)
		}
	}
	if useless == len(fixes) {
		return []Fix{only(s.Advice().String(),
			"As it is set up, the deployer leaves this field alone, so no edit of the manifest reaches it.")}, nil
	}
	if len(sound)+len(refused) == 0 {
		return []Fix{only("Correct the manifest first: as it stands, its next deploy brings back a value that did harm.")}, nil
	}
	if len(sound) == 0 {
		return refused, nil
	}
	return sound, nil
}

// isUseless reports whether a controller's settings keep its deploy from making the change that a fix is for.
func isUseless(fix Fix, played model.Prediction) bool {
	accepted := played.Verdict == model.VerdictChanged || played.Verdict == model.VerdictUnchanged
	if !accepted || len(fix.about) == 0 || !tool.OfStyle(fix.rehearsal.Deployer).Deploys.Unattended {
		return false
	}
	return !slices.ContainsFunc(played.Changes, func(c model.PredictedChange) bool { return slices.ContainsFunc(fix.about, c.Path.Within) })
}

func only(advice string, notes ...string) Fix {
	return Fix{Title: advice, Steps: []Step{}, Notes: append([]string{}, notes...)}
}

func (s Situation) caveats() (notes []string) {
	if s.Live.Partial || s.Live.UnseenWrites > 0 {
		notes = append(notes, "The log does not show all of the object as it stands. "+
			"Load a `fieldtrail snapshot` of it, and ask again before you follow this.")
	}
	if s.Object.Cluster != "" {
		notes = append(notes, "Point kubectl at the cluster "+s.Object.Cluster+" first.")
	}
	return notes
}

// deployerAs finds the deployer that an actor is. A controller's manifest is not the user's to edit.
func (s Situation) deployerAs(actor model.Actor) (model.Deployer, bool) {
	for _, d := range slices.Backward(s.Live.Deployers) {
		anotherPerson := actor.ByHand() && actor.Differs(d.Actor)
		isController := d.Style.Tool == "" && tool.ClassOf(d.Actor) == model.ClassController
		sameWriter := d.Actor.Manager == actor.Manager && !actor.Deployer.Differs(d.Actor.Deployer) ||
			actor.Deployer.MayBe(d.Actor.Deployer)
		if sameWriter && !anotherPerson && !isController {
			return d, true
		}
	}
	return model.Deployer{}, false
}

// sides tells the deployer in a finding from its rival.
func (s Situation) sides() (d model.Deployer, rival model.Actor, found bool) {
	actor, actorDeploys := s.deployerAs(s.Actor)
	other, otherDeploys := s.deployerAs(s.Other)
	if s.Kind == model.KindDrift || s.Kind == model.KindLatentConflict {
		return other, s.Actor, otherDeploys
	}
	if s.Kind == model.KindOverride && otherDeploys && (!actorDeploys || s.otherShouldChange()) {
		return other, s.Actor, true
	}
	return actor, s.Other, actorDeploys
}

// otherShouldChange picks one of two deployers: a pipeline over a person, and then the one whose value is not stored.
func (s Situation) otherShouldChange() bool {
	if s.ByHand() != s.Other.ByHand() {
		return s.ByHand()
	}
	return s.valueAt(s.Path) == s.New
}

// leaves returns the stored leaves at or beneath a path.
func (s Situation) leaves(root model.Path) (found []model.Field) {
	var walk func(model.Field)
	walk = func(field model.Field) {
		if field.Value != model.Absent && field.Path.Within(root) {
			found = append(found, field)
		}
		for _, child := range field.Children {
			if child.Path.Within(root) || root.Within(child.Path) {
				walk(child)
			}
		}
	}
	walk(s.Live.Root)
	return found
}

func (s Situation) valueAt(path model.Path) model.Value { return assemble(path, s.leaves(path)) }

// asks reports whether a manager's manifest has anything at or beneath a path.
func (s Situation) asks(manager string, root model.Path) bool {
	isAsked := func(a model.AppliedValue) bool { return a.Manager == manager && a.Value != model.Absent }
	return slices.ContainsFunc(slices.Concat(s.leaves(root), s.Live.Missing), func(field model.Field) bool {
		return field.Path.Within(root) && slices.ContainsFunc(field.Asks, isAsked)
	})
}

// sameWrite returns the open findings of this kind that the same write raised, this one first.
func (s Situation) sameWrite() []finding.Row {
	others := filter(s.Open, func(r finding.Row) bool {
		return r.Kind == s.Kind && r.Path != s.Path && r.AuditID == s.AuditID && r.At.Equal(s.At)
	})
	return append([]finding.Row{s.Row}, others...)
}

// outermostItem returns the first list item on the way down to a path that fits, or else the path.
func outermostItem(path model.Path, fits func(model.Path) bool) model.Path {
	found := path
	for at := path; at != ""; at = at.Parent() {
		if at.Key() == "" && fits(at) {
			found = at
		}
	}
	return found
}
