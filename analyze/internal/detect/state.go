package detect

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// kindReapply threads the rounds of a contest that raises no finding: two manifests under one manager's name.
// Its thread is named by its path.
const kindReapply model.FindingKind = "reapply"

// judges say whether a thread's loss still stands against somebody's wish, or would come again with the next deploy.
var judges = map[model.FindingKind]func(judge, model.Path, *thread) model.FindingState{
	model.KindOverride:      judge.override,
	model.KindMutation:      judge.notStored,
	model.KindIgnored:       judge.notStored,
	model.KindReset:         judge.reset,
	model.KindOwnershipEdit: judge.ownershipEdit,
	model.KindMixedApply:    judge.mixedApply,
	kindReapply:             judge.reapply,
}

// recurring threads are never closed, since a relapse raises no new finding.
var recurring = []model.FindingKind{model.KindMixedApply, kindReapply}

// judge reads one state of the object.
type judge struct {
	scene
	stored *object.Cursor
	// final is set at the end of the evidence. Until then a thread may be left open on a glance.
	final bool
}

func newJudge(s scene, final bool) judge {
	return judge{scene: s, stored: new(s.Kind().Cursor(s.Document().Body)), final: final}
}

// judge gives the two sides of a fight one state: the round that puts a value back settles nothing.
func (j judge) judge(path model.Path, threads []*thread) map[*thread]model.FindingState {
	states := make(map[*thread]model.FindingState, len(threads))
	for _, t := range threads {
		states[t] = model.StateUnknown // of a kind that a later release follows
		if rule := judges[t.Kind]; rule != nil {
			states[t] = rule(j, path, t)
		}
	}
	for _, t := range threads {
		for _, u := range threads {
			opposite := t.Kind == model.KindOverride && u.Kind == t.Kind && !t.Actor.Differs(u.Other) && !t.Other.Differs(u.Actor)
			if opposite && (states[u] == model.StateOpen || states[t] == model.StateFixed) {
				states[t] = states[u]
			}
		}
	}
	return states
}

func openIf(holds bool) model.FindingState {
	if holds {
		return model.StateOpen
	}
	return model.StateFixed
}

func intentOf(s scene, actor model.Actor) *timeline.Intent {
	for _, intent := range slices.Backward(s.Intents()) {
		if actor.Manager == intent.By.Manager && !actor.Differs(intent.By.Actor) {
			return intent
		}
	}
	return nil
}

// is reports whether a value, as rows show it, is the one stored.
func (j judge) is(path model.Path, shown model.Value) bool {
	stored, typ := j.Kind().Lookup(j.Document().Body, path)
	return typ.Same(shown, j.Shown(path, stored))
}

// unmet reports whether a deployer asks for something else than is stored.
func (j judge) unmet(intent *timeline.Intent, path model.Path) bool {
	asked, typ := j.Kind().Lookup(intent.Manifest, path)
	return asked != model.Absent && !typ.Satisfies(asked, j.stored.At(path)) && !j.Ignores(intent, path)
}

// wouldChange reports whether a deployer's next deploy would change a field, or be refused for trying.
func (j judge) wouldChange(intent *timeline.Intent, path model.Path) bool {
	if !j.final && j.unmet(intent, path) {
		return true // this spares each round of a fight a replay
	}
	if !j.final && j.LeavesAlone(intent, path) {
		return false
	}
	return j.Outlook(intent).Changes(path)
}

func (j judge) override(path model.Path, t *thread) model.FindingState {
	mine, theirs := intentOf(j.scene, t.Actor), intentOf(j.scene, t.Other)
	if intents := j.Intents(); theirs == nil && t.OtherCreated && len(intents) > 0 {
		theirs = intents[len(intents)-1] // whoever deploys the object speaks for the one who made it
	}
	field := j.Field(path)
	stands := field.By == nil || !field.By.Differs(t.Actor)
	switch {
	case theirs != nil && stands && theirs.By.Seq < t.Seq && !j.is(path, t.Lost) && !j.Ignores(theirs, path):
		return model.StateOpen
	case theirs != nil:
		return openIf(j.unmet(theirs, path) || j.wouldChange(theirs, path) || mine != nil && j.wouldChange(mine, path))
	case mine == nil && stands:
		return openIf(!j.is(path, t.Lost))
	case mine == nil && t.Deploys:
		return model.StateUnknown
	case mine == nil || j.Ignores(mine, path):
		return model.StateFixed
	}
	asked, typ := j.Kind().Lookup(mine.Manifest, path)
	if stands && !j.is(path, t.Lost) {
		dropped := asked == model.Absent && t.Put != model.Absent && (field.Origin != model.OriginServer || field.By.Seq != t.Seq)
		// A later release supersedes a person's change, but a controller will want its value again.
		superseded := !j.is(path, t.Put) && !t.Autoscaler && t.Other.Class() != model.ClassController
		return openIf(!dropped && !superseded)
	}
	// An autoscaler that happens to want the manifest's count has not won.
	return openIf(t.Autoscaler && asked != model.Absent && typ.Same(asked, t.Put) || j.wouldChange(mine, path))
}

// wasTakenUp recognises a deploy that changes a value which its own last manifest had adopted: nothing is lost.
func wasTakenUp(s scene, row model.Finding) bool {
	mine := intentOf(s, row.Actor)
	if mine == nil || intentOf(s, row.Other) != nil || row.Cause == model.CauseAutoscaler {
		return false
	}
	asked, typ := s.Kind().Lookup(mine.Manifest, row.Path)
	stored, _ := s.Kind().Lookup(s.Document().Body, row.Path)
	author := s.Field(row.Path).Author()
	return asked != model.Absent && typ.Satisfies(asked, stored) && (author == nil || author.Seq <= mine.By.Seq)
}

func (j judge) notStored(path model.Path, t *thread) model.FindingState {
	if t.Lost == model.Absent { // admission added it
		return openIf(j.is(path, t.Put))
	}
	if mine := intentOf(j.scene, t.Actor); mine != nil && mine.By.Seq >= t.Seq && !t.Other.Known() {
		return openIf(j.unmet(mine, path))
	}
	field := j.Field(path)
	setAgain := field.By != nil && field.By.Seq > t.Seq && field.Origin == model.OriginRequest && !field.By.Differs(t.Actor)
	return openIf(!setAgain && !j.is(path, t.Lost))
}

func (j judge) reset(path model.Path, t *thread) model.FindingState {
	mine := intentOf(j.scene, t.Actor)
	return openIf(j.is(path, t.Put) && (mine == nil || !mine.Asks(j.Kind(), path)))
}

// ownershipEdit is open while a server-side applier cannot change or drop a field that it asks for and has.
func (j judge) ownershipEdit(model.Path, *thread) model.FindingState {
	for _, intent := range j.Intents() {
		if intent.By.Method != model.MethodApply {
			continue
		}
		for _, leaf := range j.Kind().Diff(model.Absent, intent.Manifest) {
			field := j.Field(leaf.Path)
			if leaf.EmptyMap || j.stored.At(leaf.Path) == model.Absent || leaf.Path.Within(object.StatusPath) {
				continue
			}
			if len(field.Spans) == 0 || slices.ContainsFunc(field.Spans, func(open timeline.Span) bool { return open.Manager == "before-first-apply" }) {
				return model.StateOpen
			}
		}
	}
	return openIf(len(j.Document().Entries) == 0)
}

// mixedApply is fixed once one style is left, and has applied twice running.
func (j judge) mixedApply(model.Path, *thread) model.FindingState {
	styles := map[model.Method]bool{}
	for _, intent := range j.Intents() {
		if intent.By.Method != model.MethodApply || slices.ContainsFunc(j.Document().Entries, func(e object.Entry) bool { return intent.By.Is(e.ManagerKey) }) {
			styles[intent.By.Method] = true
		}
	}
	return openIf(styles[model.MethodApply] && styles[model.MethodClientSideApply] || j.memory.Styles.Repeats == 0)
}

// reapply is fixed once the field has a manager of its own.
func (j judge) reapply(path model.Path, t *thread) model.FindingState {
	return openIf(!slices.ContainsFunc(j.Field(path).Spans, func(open timeline.Span) bool { return open.IsActor() && open.Manager != t.Actor.Manager }))
}

// maxThreads bounds the pairs of actors that are followed on one field, since each write judges them all.
const maxThreads = 16

func (all *threads) giveUpOldest(s scene, path model.Path) {
	if open := all.Open[path]; len(open) > maxThreads {
		s.emitStanding(open[0], model.StateUnknown, "")
		all.Open[path] = slices.Delete(open, 0, 1)
	}
}
