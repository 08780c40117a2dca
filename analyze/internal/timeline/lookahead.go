package timeline

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// maxLookahead bounds how far the present may depend on the future, and so what a late event costs.
const maxLookahead = 16

// lookahead yields the events that follow the present one, and notes that the state now depends on them.
func (f *fold) lookahead() iter.Seq[*model.Observation] {
	return func(yield func(*model.Observation) bool) {
		for i := f.next + 1; i <= f.next+maxLookahead; i++ {
			if i == len(f.events) {
				f.Unsettled = true
				return
			}
			e := f.events[i]
			if f.Horizon = clock.Later(f.Horizon, clock.Later(e.at, e.Time())); e.Kind != model.Manifest && !yield(e.Loaded()) {
				return
			}
		}
	}
}

// predictBest replays a request. A merge patch and a strategic one can look alike;
// where their results differ, later evidence is asked which it was.
func (f *fold) predictBest(r *Request, live object.Document) (object.Document, model.Evidence, error) {
	kind, grade := f.schema()
	result, admitted, err := f.recall(r, live)
	if !admitted {
		grade = model.Inferred
	}
	if r.By.Method != model.MethodPatch || !kind.BuiltIn || !f.known() || !strings.Contains(string(r.Request), "[") {
		return result, grade, err
	}
	merged, _, mergeErr := f.predict(r, model.MethodMergePatch, live)
	if mergeErr != nil || err == nil && len(kind.Diff(result.Body, merged.Body)) == 0 {
		return result, grade, err
	}
	verdict := 1 // it cannot have been a strategic patch if that fails
	if err == nil {
		verdict = f.compareFutures([2]object.Document{result, merged})
	}
	switch {
	case verdict > 0:
		r.By.Method = model.MethodMergePatch
		return merged, grade, nil
	case verdict < 0:
		r.By.Method = model.MethodStrategicPatch
		return result, grade, nil
	}
	r.doubtful = kind.Diff(result.Body, merged.Body)
	return result, model.Inferred, nil
}

// foresight is a request that compareFutures has replayed. One of its two futures comes true, and need not be replayed again.
type foresight struct {
	play
	live, result object.Document
	admitted     bool
}

// play is all that a replay depends on, but for the object.
type play struct {
	auditID string
	request model.Value
	method  model.Method
	writer  replay.Writer
	known   bool
}

func (f *fold) playOf(r *Request) play {
	return play{r.AuditID, r.Request, f.patchMethod(r), f.writer(r.By), f.known()}
}

// recall is predict by the likeliest method, unless that has been foreseen.
func (f *fold) recall(r *Request, live object.Document) (_ object.Document, admitted bool, _ error) {
	play := f.playOf(r)
	for _, seen := range f.foreseen {
		if seen.play == play && seen.live.Body == live.Body && slices.Equal(seen.live.Entries, live.Entries) {
			return seen.result, seen.admitted, nil
		}
	}
	return f.predict(r, play.method, live)
}

// compareFutures plays the following events on two states, and returns by how much more the first is contradicted.
func (f *fold) compareFutures(states [2]object.Document) int {
	for o := range f.lookahead() {
		if o.Kind != model.Request && o.Kind != model.Snapshot || o.Kind == model.Request && len(o.Conflicts) == 0 && (!o.Succeeded() || o.DryRun) {
			continue
		}
		r := f.read(o)
		if verdict := f.contradictions(r, states[0]) - f.contradictions(r, states[1]); verdict != 0 {
			return verdict
		}
		switch {
		case len(o.Conflicts) > 0 || o.Subresource != "":
			continue
		case o.Request == model.Absent || o.Response != model.Absent || o.Verb != model.VerbPatch:
			return 0
		}
		for i, state := range states {
			next, admitted, err := f.recall(r, state)
			if err != nil {
				return 0
			}
			states[i] = next
			f.foreseen = append(f.foreseen[max(len(f.foreseen)-2*maxLookahead, 0):], foresight{f.playOf(r), state, next, admitted})
		}
		if object.Equal(states[0].Body, states[1].Body) && slices.Equal(states[0].Entries, states[1].Entries) {
			return 0 // nothing can tell them apart any more
		}
	}
	return 0
}

// contradictions counts what an event shows that does not fit the state before it.
func (f *fold) contradictions(r *Request, state object.Document) int {
	switch shown := r.Response; {
	case r.Subresource == "scale":
		return 0
	case r.By.Method == model.MethodApply && shown == model.Absent:
		return f.conflictContradictions(r, state)
	case shown != model.Absent || r.BasedOn != 0:
		return len(slices.DeleteFunc(f.kind().Diff(state.Body, cmp.Or(shown, r.Request)), func(d object.Delta) bool { return d.Path.Within(object.StatusPath) || d.EmptyMap }))
	}
	return 0
}

// conflictContradictions compares the conflicts that an unforced apply met with those that the state predicts.
func (f *fold) conflictContradictions(r *Request, state object.Document) int {
	if r.By.Forced == nil || *r.By.Forced {
		return 0
	}
	balance := map[string]int{}
	for _, conflict := range r.Conflicts {
		balance[conflict.Path]++
	}
	var refusal *apierrors.StatusError
	if _, err := f.writer(r.By).Apply(state, r.Request, false); errors.As(err, &refusal) && refusal.ErrStatus.Details != nil {
		for _, cause := range refusal.ErrStatus.Details.Causes {
			balance[cause.Field]--
		}
	}
	count := 0
	for _, n := range balance {
		count += max(n, -n)
	}
	return count
}
