package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// predictBest replays a request. A merge patch and a strategic one can look alike;
// where their results differ, later evidence is asked which it was.
func (p *replayer) predictBest(r *Request, live object.Document) (object.Document, model.Evidence, error) {
	kind, grade := p.schema()
	result, admitted, err := p.recall(r, live)
	if !admitted {
		grade = model.Inferred
	}
	if r.By.Method != model.MethodPatch || !kind.BuiltIn || !p.known() || !strings.Contains(string(r.Request), "[") {
		return result, grade, err
	}
	merged, _, mergeErr := p.predict(r, model.MethodMergePatch, live)
	if mergeErr != nil || err == nil && len(kind.Diff(result.Body, merged.Body)) == 0 {
		return result, grade, err
	}
	verdict := 1 // it cannot have been a strategic patch if that fails
	if err == nil {
		verdict = p.compareFutures([2]object.Document{result, merged})
	}
	switch {
	case verdict > 0:
		r.By.Method = model.MethodMergePatch
		return merged, grade, nil
	case verdict < 0:
		r.By.Method = model.MethodStrategicPatch
		return result, grade, nil
	}
	r.Doubtful = kind.Diff(result.Body, merged.Body)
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

func (p *replayer) playOf(r *Request) play {
	return play{r.AuditID, r.Request, p.patchMethod(r), p.writer(r.By), p.known()}
}

// recall is predict by the likeliest method, unless that has been foreseen.
func (p *replayer) recall(r *Request, live object.Document) (_ object.Document, admitted bool, _ error) {
	play := p.playOf(r)
	for _, seen := range p.foreseen {
		if seen.play == play && seen.live.Body == live.Body && slices.Equal(seen.live.Entries, live.Entries) {
			return seen.result, seen.admitted, nil
		}
	}
	return p.predict(r, play.method, live)
}

// compareFutures plays the following events on two states, and returns by how much more the first is contradicted.
func (p *replayer) compareFutures(states [2]object.Document) int {
	for o := range p.lookahead() {
		if !mayStore(o) && (o.Kind != model.Request || len(o.Conflicts) == 0) {
			continue
		}
		r := p.read(o)
		if verdict := p.contradictions(r, states[0]) - p.contradictions(r, states[1]); verdict != 0 {
			return verdict
		}
		switch {
		case len(o.Conflicts) > 0 || o.Subresource != "":
			continue
		case o.Request == model.Absent || o.Response != model.Absent || o.Verb != model.VerbPatch:
			return 0
		}
		for i, state := range states {
			next, admitted, err := p.recall(r, state)
			if err != nil {
				return 0
			}
			states[i] = next
			p.foreseen = append(p.foreseen[max(len(p.foreseen)-2*maxLookahead, 0):], foresight{p.playOf(r), state, next, admitted})
		}
		if object.Equal(states[0].Body, states[1].Body) && slices.Equal(states[0].Entries, states[1].Entries) {
			return 0 // nothing can tell them apart any more
		}
	}
	return 0
}

// contradictions counts what an event shows that does not fit the state before it.
func (p *replayer) contradictions(r *Request, state object.Document) int {
	switch shown := r.Response; {
	case r.Subresource == "scale":
		return 0
	case r.By.Method == model.MethodApply && shown == model.Absent:
		return p.conflictContradictions(r, state)
	case shown != model.Absent || r.BasedOn != 0:
		differences := p.kind().Diff(state.Body, cmp.Or(shown, r.Request))
		return len(slices.DeleteFunc(differences, func(d object.Delta) bool { return d.Path.Within(object.StatusPath) || d.EmptyMap }))
	}
	return 0
}

// conflictContradictions compares the conflicts that an unforced apply met with those that the state predicts.
func (p *replayer) conflictContradictions(r *Request, state object.Document) int {
	if r.By.Forced == nil || *r.By.Forced {
		return 0
	}
	balance := map[string]int{}
	for _, conflict := range r.Conflicts {
		balance[conflict.Path]++
	}
	_, err := p.writer(r.By).Apply(state, r.Request, false)
	for _, predicted := range replay.ConflictsIn(err) {
		balance[predicted.Path]--
	}
	count := 0
	for _, n := range balance {
		count += max(n, -n)
	}
	return count
}
