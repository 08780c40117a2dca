package timeline

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// commit records a result, and returns the outcome that it amounts to.
func (f *fold) commit(e *Result) model.Outcome {
	f.unsealIntents(e.Deltas)
	f.readIntent(e)
	e.Leaves = make([]Change, 0, len(e.Deltas))
	for _, delta := range e.Deltas {
		if !delta.EmptyMap || len(f.Fields.at(delta.Path).Spans) > 0 || len(movesAt(e.Moves, delta.Path)) > 0 {
			e.Leaves = append(e.Leaves, f.classify(e, delta))
		}
	}
	if !e.baseline && !e.corrects {
		f.observer.Wrote(View{f}, *e)
	}
	f.out.Changes = slices.Grow(f.out.Changes, len(e.Leaves))
	for _, c := range e.Leaves {
		f.emitChange(e.By.Seq, c, f.Fields.at(c.Path).Grade(e.By))
		f.recordAuthor(e, c)
	}
	for _, move := range e.Moves {
		if !move.Gained {
			f.closeSpan(move, e.By)
		}
	}
	for _, move := range e.Moves {
		if move.Gained {
			f.openSpan(move, e)
		}
	}
	f.forgetManagers()
	f.recordIntent(e.Asked)
	if len(e.Leaves) == 0 && len(e.Moves) == 0 {
		return model.OutcomeNoOp
	}
	return model.OutcomeChanged
}

func (f *fold) classify(e *Result, d object.Delta) Change {
	c := Change{Delta: d, Op: model.OpChange, Origin: model.OriginRequest}
	switch {
	case d.New != model.Absent && (e.baseline || d.Old == model.Absent && f.Partial && e.By.Method == model.MethodApply):
		// An apply sends all that it wants, and may have found it so.
		c.Op, c.Old = model.OpBaseline, model.Absent
		return c
	case d.New == model.Absent:
		c.Op = model.OpRemove
	case d.Old == model.Absent && (e.Blind || f.Partial):
		c.Op = model.OpSet
	case d.Old == model.Absent:
		c.Op = model.OpAdd
	}
	if webhook := f.webhookBehind(e.Request, e.After, d); webhook != nil {
		c.Origin, c.Webhook = model.OriginWebhook, webhook.Name
	} else if d.New != model.Absent && f.serverChose(e, d) {
		c.Origin = model.OriginServer
	}
	c.QuietedBy = f.observer.Routine(View{f}, e.By, c)
	return c
}

// serverChose reports whether a new value is a default or an allocation.
func (f *fold) serverChose(e *Result, d object.Delta) bool {
	r := e.Request
	switch {
	case r == nil || r.Sent == model.Absent:
		return d.Default && d.Old == model.Absent || f.kind().Allocated(d.Path) && len(f.ownersAfter(e.Moves, d.Path)) == 0
	case e.Asked != nil && r.replaces() && r.By.Applies():
		return d.Path != model.LastAppliedPath && !e.Asked.Asks(f.kind(), d.Path)
	case r.replaces() && d.Default && d.Old == model.Absent:
		return true // the body is logged after defaulting
	case r.Verb == model.VerbUpdate && d.Path.Within(object.StatusPath):
		return false
	}
	return !r.Sends(d.Path)
}

func (f *fold) field(path model.Path) *Field {
	if f.Fields == nil {
		f.Fields = fields{}
	}
	if f.Fields[path] == nil {
		f.Fields[path] = &Field{}
	}
	return f.Fields[path]
}

func (f *fold) recordAuthor(e *Result, c Change) {
	if e.baseline || e.corrects || c.Op == model.OpBaseline {
		if known := f.Fields[c.Path]; known != nil {
			*known = Field{Spans: known.Spans}
		}
		return
	}
	field := f.field(c.Path)
	field.Previous = EarlierValue{Value: c.Old, Known: c.Op != model.OpSet && !e.By.Creates}
	if field.By == nil || field.By.Differs(e.By.Actor) {
		field.BeforeRun = field.Previous
	}
	field.By, field.Origin, field.Webhook, field.Doubtful = e.By, c.Origin, c.Webhook, false
}

func (f *fold) emitChange(seq int, c Change, grade model.Evidence) {
	f.out.Changes = append(f.out.Changes, model.Change{
		Seq: seq, Path: c.Path, Op: c.Op, Old: f.shown(c.Path, c.Old), New: f.shown(c.Path, c.New), Origin: c.Origin, Webhook: c.Webhook,
		QuietedBy: c.QuietedBy, Companion: c.ListKey, Evidence: grade, EmittedAt: f.emittedAt,
	})
}

func (f *fold) openSpan(move object.OwnershipChange, e *Result) {
	field := f.field(move.Path)
	if slices.ContainsFunc(field.Spans, func(s Span) bool { return s.ManagerKey == move.ManagerKey }) {
		return
	}
	opened := Span{ManagerKey: move.ManagerKey, Seq: e.By.Seq, Since: e.By.At, Evidence: e.Owners}
	switch {
	case !move.IsActor():
	case e.corrects:
		if opened.Username = f.onlyReplayedUser(move.ManagerKey); opened.Username != "" {
			opened.Evidence = model.Inferred
		}
	case e.By.Username != "":
		opened.Username, opened.Principal = e.By.Username, e.By.Principal
		if e.Request != nil {
			f.doubtUsername(&opened)
		}
	default:
		opened.Candidates = usernames(e.By.Candidates)
	}
	field.Spans = append(field.Spans, opened)
}

// onlyReplayedUser names the user behind a holder's replayed writes, if there is just one.
func (f *fold) onlyReplayedUser(holder model.ManagerKey) string {
	name := ""
	for _, w := range f.Replayed {
		if w.Is(holder) {
			if name != "" && name != w.Username || f.untracked() {
				return ""
			}
			name = w.Username
		}
	}
	return name
}

func (f *fold) closeSpan(move object.OwnershipChange, by *Write) {
	spans := f.Fields.at(move.Path).Spans
	if i := slices.IndexFunc(spans, func(s Span) bool { return s.ManagerKey == move.ManagerKey }); i >= 0 {
		f.emitSpan(move.Path, spans[i], by)
		f.Fields[move.Path].Spans = slices.Delete(spans, i, i+1)
	}
}

// emitSpan takes the write that ended the span, or nil.
func (f *fold) emitSpan(path model.Path, s Span, end *Write) {
	row := model.Span{Path: path, Holder: s.ManagerKey, Username: s.Username, FromSeq: s.Seq, ValidFrom: s.Since, Evidence: s.Evidence, EmittedAt: f.emittedAt}
	if end != nil {
		if end.Seq <= s.Seq {
			return
		}
		row.ToSeq, row.ValidTo = end.Seq, clock.Later(end.At, s.Since)
	}
	f.out.Spans = append(f.out.Spans, row)
}
