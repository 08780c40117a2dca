package timeline

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// commit records a result, and returns the outcome that it amounts to.
func (f *fold) commit(e *Result) model.Outcome {
	f.deployers.Unseal(e.Deltas)
	if e.Request != nil && e.Request.Sent != model.Absent {
		f.reading(e.Request).readWishes(e)
	}
	e.Leaves = make([]Change, 0, len(e.Deltas))
	for _, delta := range e.Deltas {
		isOwned := len(f.Fields.At(delta.Path).Spans) > 0 || len(e.MovesAt(delta.Path)) > 0
		if isOwned || !delta.EmptyMap {
			e.Leaves = append(e.Leaves, f.classify(e, delta))
		}
	}
	if !e.baseline && !e.corrects {
		f.observer.Wrote(View{f}, *e)
	}
	f.rows.record(e)
	f.forgetManagers()
	if e.Asked != nil {
		f.deployers.Record(e.Asked)
	}
	if len(e.Leaves) == 0 && len(e.Moves) == 0 && !e.By.Creates {
		return model.OutcomeNoOp
	}
	return model.OutcomeChanged
}

// classify says what a delta did, and where its value came from.
func (f *fold) classify(e *Result, d object.Delta) Change {
	c := Change{Delta: d, Op: f.opOf(e, d), Origin: model.OriginRequest}
	if c.Op == model.OpBaseline {
		c.Old = model.Absent
		return c
	}
	switch {
	case d.Reorder:
	case e.Request != nil && e.Request.Lost.Changes(d.Path):
		c.Origin, c.LostThrough = model.OriginConversion, f.reading(e.Request).lostThrough(d)
	case e.Request != nil && e.Request.Sent != model.Absent:
		c.Origin, c.Webhook = f.reading(e.Request).originOf(e, d)
	case d.New != model.Absent && f.looksServerChosen(e, d):
		c.Origin = model.OriginServer
	}
	c.QuietedBy = f.observer.Routine(View{f}, e.By, c)
	return c
}

func (l *incarnation) opOf(e *Result, d object.Delta) model.Op {
	// An apply sends all that it wants, and may have found it so.
	mayHaveFoundIt := d.Old == model.Absent && l.Partial && e.By.Method == model.MethodApply
	switch {
	case d.Reorder:
		return model.OpReorder
	case d.New == model.Absent:
		return model.OpRemove
	case e.baseline || mayHaveFoundIt:
		return model.OpBaseline
	case d.Old != model.Absent:
		return model.OpChange
	case e.Blind || l.Partial:
		return model.OpSet
	}
	return model.OpAdd
}

// looksServerChosen recognises a default or an allocation where the request is not at hand.
func (k *knowledge) looksServerChosen(e *Result, d object.Delta) bool {
	return d.Default && d.Old == model.Absent || k.kind().Allocated(d.Path) && len(k.ownersAfter(e.Difference, d.Path)) == 0
}

// originOf says where a delta's value came from, and names the webhook if one made it.
func (g reading) originOf(e *Result, d object.Delta) (_ model.Origin, webhookName string) {
	if webhook := g.webhookBehind(e.After, d); webhook != nil {
		return model.OriginWebhook, webhook.Name
	}
	if d.New != model.Absent && g.serverChose(e, d) {
		return model.OriginServer, ""
	}
	return model.OriginRequest, ""
}

// serverChose reports whether a new value is a default or an allocation.
func (g reading) serverChose(e *Result, d object.Delta) bool {
	r := g.r
	switch {
	case e.Asked != nil && r.Replaces() && r.By.Applies():
		return d.Path != model.LastAppliedPath && !e.Asked.Asks(g.kind(), d.Path)
	case r.Replaces() && d.Default && d.Old == model.Absent:
		return true // the body is logged after defaulting
	case r.Verb == model.VerbUpdate && d.Path.Within(object.StatusPath):
		return false
	}
	return !r.Sends(d.Path)
}
