package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/deploys"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// recorder turns what the fold has worked out into rows, and keeps each field's author and owners.
type recorder struct {
	*knowledge
	out *model.History
	// emittedAt marks the rows, so that resuming from a checkpoint replaces the right ones.
	emittedAt int
}

// addStep gives the write the next position. The row stays valid until the next step is added.
func (w *recorder) addStep(by *Write, kind model.StepKind) *model.Step {
	w.Seq++
	w.At = clock.Later(w.At, by.At)
	by.Seq = w.Seq
	w.out.Steps = append(w.out.Steps, model.Step{
		Seq: by.Seq, Kind: kind, At: by.At, AuditID: by.AuditID, Actor: by.Actor, Candidates: by.Candidates, Evidence: by.Evidence,
		UID: w.UID, Created: by.Creates, Subresource: by.Subresource, Method: by.Method, Forced: by.Forced,
	})
	return &w.out.Steps[len(w.out.Steps)-1]
}

// addWrite comes once the request's manager is settled, on which its deployer depends.
func (w *recorder) addWrite(r *Request) *model.Step {
	r.By.Deployer = r.By.Tool().DeployerOf(r.Response, r.Request, w.Doc.Body)
	step := w.addStep(r.By, model.StepWrite)
	step.UID, step.ResourceVersion, step.Source = cmp.Or(r.UID, w.UID), r.ResourceVersion, r.Source
	step.Verb, step.Code, step.Message = r.Verb, r.Code, r.Message
	step.Impersonator, step.UserAgent, step.SourceIP = r.Impersonator, r.UserAgent, r.SourceIP
	step.Groups, step.Extra = r.Groups, r.Extra
	step.Level, step.Truncated = r.Level, r.Truncated
	if r.By.Creates && w.job.Object.Name == "" && w.job.Object.HasHistory() {
		step.GenerateName = object.Text(r.Request, "metadata", "generateName")
	}
	step.HasRequest, step.HasResponse = r.Request != model.Absent, r.Response != model.Absent
	return step
}

func (w *recorder) addGap(by *Write) *model.Step {
	step := w.addStep(by, model.StepGap)
	step.NotBefore = w.LastSight
	if w.LastSight.IsZero() && w.Past != nil {
		step.NotBefore = w.Past.DeletedBy.At
	}
	return step
}

// record writes down a result's changes of values and of owners.
func (w *recorder) record(e *Result) {
	w.out.Changes = slices.Grow(w.out.Changes, len(e.Leaves))
	for _, c := range e.Leaves {
		w.emitChange(e.By.Seq, c, w.Fields.At(c.Path).Grade(e.By))
		w.recordAuthor(e, c)
	}
	for _, move := range e.Moves {
		if !move.Gained {
			w.closeSpan(move, e.By)
		}
		if !move.Gained && e.By.Manager == model.UndoManager && !e.Changes(move.Path) {
			w.field(move.Path).Withdrawn = true
		}
	}
	for _, move := range e.Moves {
		if move.Gained {
			w.openSpan(move, e)
		}
	}
	if model.WithdrawsRemovals(e.By.Manager) {
		w.withdrawRemovals(e.By.Manager)
	}
}

// withdrawRemovals gives up the standing removals that a manager's name stands for.
func (w *recorder) withdrawRemovals(manager string) {
	for path, field := range w.Fields {
		if field.By != nil && model.WithdrawsRemovalOf(manager, path) && !w.kind().Has(w.Doc.Body, path) {
			field.Withdrawn = true
		}
	}
}

func (w *recorder) emitChange(seq int, c Change, grade model.Evidence) {
	w.out.Changes = append(w.out.Changes, model.Change{
		Seq: seq, Path: c.Path, Op: c.Op, Old: w.shown(c.Path, c.Old), New: w.shown(c.Path, c.New), Origin: c.Origin, Webhook: c.Webhook,
		QuietedBy: c.QuietedBy, Companion: c.ListKey, Evidence: grade, EmittedAt: w.emittedAt,
	})
}

func (w *recorder) recordAuthor(e *Result, c Change) {
	if c.Reorder {
		return // a list has no author but those of its leaves
	}
	if e.baseline || e.corrects || c.Op == model.OpBaseline {
		if known := w.Fields[c.Path]; known != nil {
			*known = Field{Spans: known.Spans}
		}
		return
	}
	field := w.field(c.Path)
	field.Previous = record.EarlierValue{Value: c.Old, Known: c.Op != model.OpSet && !e.By.Creates}
	if field.By == nil || field.By.Differs(e.By.Actor) {
		field.BeforeRun = field.Previous
	}
	field.By, field.Origin, field.Webhook = e.By, c.Origin, c.Webhook
	field.Doubtful, field.Withdrawn = false, false
}

func (w *recorder) openSpan(move object.OwnershipChange, e *Result) {
	field := w.field(move.Path)
	if field.SpanOf(move.ManagerKey) != nil {
		return
	}
	opened := Span{ManagerKey: move.ManagerKey, Seq: e.By.Seq, Since: e.By.At, Evidence: e.Owners, Deployer: e.By.Deployer}
	if move.Manager != e.By.Manager {
		opened.Deployer = tool.Of(move.Manager, "").DeployerOf()
	}
	switch {
	case !move.IsActor():
	case e.corrects:
		opened.Username = w.onlyReplayedUser(move.ManagerKey)
		if opened.Username != "" {
			opened.Evidence = model.Inferred
		}
	case e.By.Username != "":
		opened.Username, opened.Principal = e.By.Username, e.By.Principal
		if e.Request != nil {
			w.doubtUsername(&opened)
		}
	default:
		opened.Candidates = usernames(e.By.Candidates)
	}
	field.Spans = append(field.Spans, opened)
}

func (w *recorder) closeSpan(move object.OwnershipChange, by *Write) {
	spans := w.Fields.At(move.Path).Spans
	if i := slices.IndexFunc(spans, func(s Span) bool { return s.ManagerKey == move.ManagerKey }); i >= 0 {
		w.emitSpan(move.Path, spans[i], by)
		w.Fields[move.Path].Spans = slices.Delete(spans, i, i+1)
	}
}

// emitOpenSpans takes the deletion that ends them, or nil.
func (w *recorder) emitOpenSpans(deletion *Write) {
	w.out.Spans = slices.Grow(w.out.Spans, len(w.Fields))
	for _, path := range slices.Sorted(maps.Keys(w.Fields)) {
		for _, open := range w.Fields[path].Spans {
			w.emitSpan(path, open, deletion)
		}
	}
}

// emitSpan takes the write that ended the span, or nil.
func (w *recorder) emitSpan(path model.Path, s Span, end *Write) {
	if end != nil && end.Seq <= s.Seq {
		return
	}
	row := model.Span{
		Path: path, ManagerKey: s.ManagerKey, Username: s.Username,
		FromSeq: s.Seq, ValidFrom: s.Since, Evidence: s.Evidence, EmittedAt: w.emittedAt,
	}
	if end != nil {
		row.ToSeq, row.ValidTo = end.Seq, clock.Later(end.At, s.Since)
	}
	w.out.Spans = append(w.out.Spans, row)
}

// emitRemovals removes every leaf of an object that has gone.
func (w *recorder) emitRemovals(by *Write, grade model.Evidence) {
	if w.Doc.Body == model.Absent {
		return
	}
	for _, leaf := range w.kind().Diff(w.Doc.Body, model.Absent) {
		if !leaf.EmptyMap || len(w.Fields.At(leaf.Path).Spans) > 0 {
			w.emitChange(by.Seq, Change{Delta: leaf, Op: model.OpRemove, Origin: model.OriginRequest}, grade)
		}
	}
}

// noteDeploy adds what an observation tells of the runs of deploy tools. Its steps begin at firstStep, and before is the object as it was.
func (w *recorder) noteDeploy(o *model.Observation, firstStep int, before model.Value) {
	if !w.tracked() || o.Kind != model.Request && o.Kind != model.Snapshot {
		return
	}
	e := tool.Event{Observation: o, Client: tool.Of("", ""), Before: before, After: w.Doc.Body}
	steps := w.out.Steps[firstStep:]
	if i := slices.IndexFunc(steps, func(s model.Step) bool { return s.Kind == model.StepWrite }); i >= 0 {
		e.Write = &steps[i]
	}
	if e.Write != nil || o.Kind == model.Snapshot {
		deploys.Note(&w.Ledger, e, w.out, w.emittedAt)
	}
}

// emitDeploys adds the rows on runs and intents that hold at the end of the evidence.
func (w *recorder) emitDeploys() {
	deploys.Finish(&w.Ledger, w.job.Object, w.Doc.Body, w.out)
	current := w.deployers.Intents()
	if w.Existence == gone {
		current = w.Past.Intents
	}
	w.out.Intents = append(w.out.Intents, w.deployers.Rows(current)...)
	w.out.UnknownIntents = append(w.out.UnknownIntents, w.deployers.Unknown()...)
}
