package timeline

import (
	"cmp"
	"errors"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// replayer computes what the log does not show of a write's result. lookahead.go has more of its methods.
type replayer struct {
	*knowledge
	*queue
	// foreseen holds the requests that were replayed ahead of their turn.
	foreseen []foresight
}

// predict replays a request whose method is settled. admitted is false if a webhook's patch is not logged.
func (p *replayer) predict(r *Request, method model.Method, live object.Document) (result object.Document, admitted bool, err error) {
	writer := p.writer(r.By)
	partial := !p.known() && !r.By.Creates
	decoded := writer.Decoded
	if partial { // what is missing is unknown, and must not be defaulted
		decoded = object.FoldStringData
	}
	switch {
	case method == model.MethodApply:
		result, err = writer.Apply(live, r.Request, true)
		result.Body = decoded(result.Body)
	case method == model.MethodJSONPatch && partial:
		err = errors.New("a JSON patch addresses what is not known")
	case r.Replaces():
		result, err = updated(writer, live, r.Request)
	default:
		var patched model.Value
		patched, err = writer.Patch(live, r.Request, method)
		if err == nil {
			result, err = updated(writer, live, decoded(patched))
		}
	}
	if err != nil {
		return result, false, err
	}
	body, admitted := writer.Admit(result.Body, r.Webhooks)
	result.Body = writer.Stored(live.Body, body)
	return result, admitted, nil
}

func updated(writer replay.Writer, live object.Document, next model.Value) (object.Document, error) {
	entries, err := writer.Update(live, next)
	return object.Document{Body: object.Split(next).Body, Entries: entries}, err
}

// attempted returns what a write that was refused would have stored, if that can be worked out.
func (p *replayer) attempted(r *Request) model.Value {
	result, _, err := p.predict(r, p.patchMethod(r), p.Doc)
	if err != nil {
		return model.Absent
	}
	return result.Body
}

// patchMethod is the likeliest method of a request, which is certain unless it is MethodPatch.
func (p *replayer) patchMethod(r *Request) model.Method {
	method := r.By.Method
	switch {
	case r.Replaces() || method != model.MethodPatch && method != model.MethodClientSideApply:
		return method
	case p.kind().BuiltIn:
		return model.MethodStrategicPatch
	}
	return model.MethodMergePatch
}

// replayOwners works out who owns what after a write whose response shows values only.
func (p *replayer) replayOwners(e *Result) {
	r := e.Request
	storedNothing := r.ResourceVersion == p.Version && !e.Blind
	mayOnlyMoveOwners := r.By.Method == model.MethodApply || r.EditsOwners || len(r.Webhooks) > 0
	unchanged := len(e.Deltas) == 0 && (storedNothing || !mayOnlyMoveOwners)
	if unchanged || r.Verb == model.VerbDelete { // a delete passes the field manager by
		return
	}
	entries, grade := p.predictOwners(e)
	e.Moves, e.Owners = p.movesTo(entries), grade.Weakest(p.Owners).Weakest(r.By.Evidence)
	p.Doc.Entries = entries
	p.noteReplayed(r.By)
}

func (p *replayer) predictOwners(e *Result) ([]object.Entry, model.Evidence) {
	r, writer := e.Request, p.writer(e.Request.By)
	kind, grade := p.schema()
	next := kind.Blend(p.Doc.Body, e.After, func(path model.Path) bool { return e.Changes(path) && fieldManagerSaw(kind, e, path) })
	switch {
	case r.Request == model.Absent:
		grade = model.Inferred
	case r.By.Method == model.MethodApply:
		if result, err := writer.Apply(p.Doc, r.Request, true); err == nil {
			return result.Entries, grade
		}
		grade = model.Inferred
	case r.Replaces():
		next = r.Request
	case len(r.Webhooks) > 0 || r.EditsOwners:
		if patched, err := writer.Patch(p.Doc, r.Request, p.patchMethod(r)); err == nil {
			next = writer.Decoded(patched)
		}
	}
	entries, err := writer.Update(p.Doc, next)
	if err != nil {
		return p.Doc.Entries, model.Inferred
	}
	return entries, grade
}

// fieldManagerSaw is false for a change that allocation made, which runs after the field manager.
func fieldManagerSaw(kind *object.Kind, e *Result, path model.Path) bool {
	byServer := kind.Allocated(path) || kind.Cleared(e.After, path)
	return !byServer || e.Request.Sends(path) || !kind.Has(e.After, path) && kind.MayDrop(e.Request.Request, path)
}

// guessOwners gives the leaves that a share changed to its writer, where no managedFields says who has them.
func (p *replayer) guessOwners(sh *share, changed model.Value) []object.Entry {
	// Its request is not at hand, so the share is replayed as an update under a name of its own.
	kind := p.kind()
	writer := replay.Writer{Kind: kind, Manager: replay.Unknown + " writer", At: sh.by.At}
	if !p.reaches(&Write{}, sh.Deltas[0].Path) {
		writer.Subresource = "status"
	}
	if sh.corrects { // a value that was mispredicted keeps its owner
		changed = kind.Blend(p.Doc.Body, changed, func(path model.Path) bool { return !kind.Has(changed, path) })
	}
	entries, err := writer.Update(p.Doc, changed)
	if err != nil {
		return p.Doc.Entries
	}
	holder := sh.by.Key()
	holder.Manager, holder.Operation = cmp.Or(holder.Manager, replay.Unknown), cmp.Or(holder.Operation, model.OperationUpdate)
	return object.Reassign(entries, writer.Manager, holder)
}

// scaleManager recovers the manager of a write to /scale, whose response has no managedFields, from the next one that has.
func (p *replayer) scaleManager(r *Request) string {
	for o := range p.lookahead() {
		if o.Kind == model.Request && !mayStore(o) {
			continue
		}
		if o.Subresource == "scale" || o.Response == model.Absent {
			break
		}
		for _, entry := range object.Split(o.Response).Entries {
			if entry.Subresource == "scale" && entry.Operation == r.By.Operation {
				return entry.Manager
			}
		}
		break
	}
	return cmp.Or(p.Managers[clientOf(r)], managerFromAgent(r.UserAgent))
}
