package detect

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// kindReapply threads the rounds of a fight between two manifests under one manager's name.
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
	model.KindRegenerated:   judge.regenerated,
	kindReapply:             judge.reapply,
}

// recurring threads are never closed, since a relapse raises no new finding.
var recurring = []model.FindingKind{model.KindMixedApply, kindReapply}

// judge reads one state of the object.
type judge struct {
	inspection
	stored *object.Cursor
	// final is set at the end of the evidence. Until then a thread may be left open on a glance.
	final bool
}

func newJudge(s inspection, final bool) judge {
	return judge{inspection: s, stored: new(s.Kind().Cursor(s.Document().Body)), final: final}
}

// judge gives the two sides of a fight one state: the round that puts a value back settles nothing.
func (j judge) judge(path model.Path, threads []*thread) map[*thread]model.FindingState {
	states := make(map[*thread]model.FindingState, len(threads))
	for _, t := range threads {
		switch rule := judges[t.Kind]; {
		case t.Order:
			states[t] = j.order(path, t)
		case rule != nil:
			states[t] = rule(j, path, t)
		default:
			states[t] = model.StateUnknown // of a kind that a later release follows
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

func intentOf(s inspection, actor model.Actor) *intent.Intent {
	for _, wanted := range slices.Backward(s.Intents()) {
		sameWriter := actor.Manager == wanted.By.Manager || actor.Deployer.Named() && actor.Deployer.MayBe(wanted.By.Deployer)
		if sameWriter && !actor.Differs(wanted.By.Actor) {
			return wanted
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
func (j judge) unmet(wanted *intent.Intent, path model.Path) bool {
	asked, typ := j.Kind().Lookup(wanted.Manifest, path)
	return asked != model.Absent && !typ.Satisfies(asked, j.stored.At(path)) && !j.Ignores(wanted, path)
}

// wouldChange reports whether a deployer's next deploy would change a field, or be refused for trying.
func (j judge) wouldChange(wanted *intent.Intent, path model.Path) bool {
	if !j.final && j.unmet(wanted, path) {
		return true // this spares each round of a fight a replay
	}
	if !j.final && j.LeavesAlone(wanted, path) {
		return false
	}
	return j.Outlook(wanted).Changes(path)
}

func (j judge) notStored(path model.Path, t *thread) model.FindingState {
	if t.Lost == model.Absent { // admission added it
		return openIf(j.is(path, t.Put) && !j.stoppedRestamping(path, t))
	}
	mine := intentOf(j.inspection, t.Actor)
	if mine != nil && mine.By.Seq >= t.Seq && !t.Other.Known() {
		return openIf(j.unmet(mine, path))
	}
	field := j.Field(path)
	setAgain := field.By != nil && field.By.Seq > t.Seq && field.Origin == model.OriginRequest && !field.By.Differs(t.Actor)
	return openIf(!setAgain && !j.is(path, t.Lost))
}

func (j judge) reset(path model.Path, t *thread) model.FindingState {
	mine := intentOf(j.inspection, t.Actor)
	return openIf(j.is(path, t.Put) && (mine == nil || !mine.Asks(j.Kind(), path)))
}

// ownershipEdit is open while a server-side applier cannot change or drop a field that it asks for and has.
func (j judge) ownershipEdit(model.Path, *thread) model.FindingState {
	for _, wanted := range j.Intents() {
		if wanted.By.Method != model.MethodApply {
			continue
		}
		for _, leaf := range j.Kind().Diff(model.Absent, wanted.Manifest) {
			field := j.Field(leaf.Path)
			if leaf.EmptyMap || j.stored.At(leaf.Path) == model.Absent || leaf.Path.Within(object.StatusPath) {
				continue
			}
			isStandIn := func(open timeline.Span) bool { return open.Manager == model.BeforeFirstApply }
			if len(field.Spans) == 0 || slices.ContainsFunc(field.Spans, isStandIn) {
				return model.StateOpen
			}
		}
	}
	return openIf(len(j.Document().Entries) == 0)
}

// mixedApply is fixed once one style is left, and has applied twice running.
func (j judge) mixedApply(model.Path, *thread) model.FindingState {
	styles := map[model.Method]bool{}
	for _, wanted := range j.Intents() {
		holdsFields := slices.ContainsFunc(j.Document().Entries, func(e object.Entry) bool { return wanted.By.Is(e.ManagerKey) })
		if holdsFields || wanted.By.Method != model.MethodApply {
			styles[wanted.By.Method] = true
		}
	}
	return openIf(styles[model.MethodApply] && styles[model.MethodClientSideApply] || j.memory.Styles.Repeats == 0)
}

// reapply is fixed once the field has a manager of its own.
func (j judge) reapply(path model.Path, t *thread) model.FindingState {
	isAnothers := func(open timeline.Span) bool { return open.IsActor() && open.Manager != t.Actor.Manager }
	return openIf(!slices.ContainsFunc(j.Field(path).Spans, isAnothers))
}

// maxThreads bounds the pairs of actors that are followed on one field, since each write judges them all.
const maxThreads = 16

func (all *threads) giveUpOldest(s inspection, path model.Path) {
	if open := all.Open[path]; len(open) > maxThreads {
		s.emitState(open[0], model.StateUnknown, "")
		all.Open[path] = slices.Delete(open, 0, 1)
	}
}
