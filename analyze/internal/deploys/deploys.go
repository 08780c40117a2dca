// Package deploys gives the rows from which deploys are pieced together: the runs that an object keeps the books of,
// and the writes that may belong to one. Joining the two takes several objects, and is left to the store.
package deploys

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Note adds to a history what an event tells of runs.
func Note(ledger *tool.Ledger, e tool.Event, out *model.History, emittedAt int) {
	e.Emit = func(run model.Run) {
		run.EmittedAt = emittedAt
		out.Runs = append(out.Runs, run)
	}
	if e.Write == nil {
		ledger.Take(e)
		return
	}
	if e.DryRun || !e.Object.HasHistory() {
		return
	}
	e.Client = tool.Of(e.Write.Manager, e.UserAgent)
	if mayBelongToRun(e) {
		write := toolWrite(e, ledger.Moved)
		write.EmittedAt = emittedAt
		out.ToolWrites = append(out.ToolWrites, write)
	}
	if e.Succeeded() {
		ledger.Take(e)
		ledger.Moved = ledger.Moved && !e.Write.Created || changesRelease(e)
	}
}

func changesRelease(e tool.Event) bool {
	if !e.Client.Releases() {
		return false
	}
	from, to := e.Client.ApplicationOf(e.Before), e.Client.ApplicationOf(e.After)
	return from.Name != "" && to.Name != "" && from != to
}

// Finish adds what holds until more evidence arrives. body is the object, or absent if it is gone.
func Finish(ledger *tool.Ledger, id model.Object, body model.Value, out *model.History) {
	if ledger.Run != nil {
		run := *ledger.Run
		run.EmittedAt = model.AtEnd
		out.Runs = append(out.Runs, run)
	}
	out.DeploySettings = append(out.DeploySettings, ledger.Settings(id, body)...)
}

func mayBelongToRun(e tool.Event) bool {
	writesSpec := e.Write.Subresource == "" || e.Write.Subresource == "scale"
	return writesSpec && e.Client.Known() && !e.Client.Housekeeps(e)
}

// toolWrite leaves the application of a delete open if the object has moved between releases.
func toolWrite(e tool.Event, moved bool) model.ToolWrite {
	step := e.Write
	w := model.ToolWrite{
		Seq: step.Seq, At: step.At, AuditID: step.AuditID, Tool: e.Client.Name, Actor: step.Actor,
		UserAgent: e.Client.Agent(step.UserAgent), Part: e.Client.PartOf(step), Spanned: e.Client.Runs.Spans,
		Action: e.Client.ActionOf(step), ChangeCause: changeCauseSetBy(e),
		Failed: failsRun(e),
	}
	w.Application, _, w.Record = e.Object.ReleaseRecord()
	isAmbiguous := moved && e.Verb == model.VerbDelete
	if !w.Record && !isAmbiguous {
		w.Application = e.Client.ApplicationOf(e.Request, e.After, e.Before)
	}
	// Where nothing names the application, pipelines that share a user are told apart by the namespace.
	scope := cmp.Or(w.Application, model.Application{Namespace: e.Object.Namespace})
	client := fmt.Sprintf("%q %q %q %q %q %q %q %q",
		e.Object.Cluster, w.Tool, w.Action, step.Username, step.Extra, step.UserAgent, step.SourceIP, scope)
	w.Series = int64(xxhash.Sum64String(client) >> 1)
	return w
}

// failsRun allows for Helm, which deletes hooks that may be gone, and creates namespaces and CRDs that may be there.
func failsRun(e tool.Event) bool {
	expected := e.Client.Releases() && (e.Verb == model.VerbDelete && e.Code == http.StatusNotFound || e.Code == http.StatusConflict)
	return e.Write.Outcome == model.OutcomeConflict || e.Write.Outcome == model.OutcomeRejected && !expected
}

// changeCauseSetBy returns the annotation only for the write that gives it its value, since it stays until it is overwritten.
func changeCauseSetBy(e tool.Event) string {
	causeIn := func(body model.Value) string {
		return object.Text(body, "metadata", "annotations", "kubernetes.io/change-cause")
	}
	cause := causeIn(e.After)
	if !e.Succeeded() || cause == causeIn(e.Before) {
		return ""
	}
	if e.Before == model.Absent && cause != causeIn(e.Request) {
		return "" // it may have been there already
	}
	return cause
}
