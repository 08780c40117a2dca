package detect

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// stuckAfter is how long after its deletionTimestamp a finalizer may hold an object.
const stuckAfter = time.Minute

var namespaceFinalizersPath = object.SpecPath.Field("finalizers")

// detectStuck reports, at the end of the evidence, each finalizer that still holds a deleted object.
func detectStuck(s inspection) {
	body := s.Document().Body
	deletedAt, marked := deletionTimestamp(body)
	// A write that the log does not show has most likely let the object go.
	if !marked || s.MayHaveChanged(object.FinalizersPath) {
		return
	}
	finalizers := object.WithField(model.Absent, object.FinalizersPath.Keys(), object.Field(body, "metadata", "finalizers"))
	for _, leaf := range s.Kind().Diff(model.Absent, finalizers) {
		if leaf.Path.Within(object.FinalizersPath) {
			emitStuck(s, stuckFinding(s, leaf.Path, leaf.New, deletedAt))
		}
	}
	if s.Object().IsNamespace() {
		reportNamespace(s, body, deletedAt)
	}
}

func deletionTimestamp(body model.Value) (at time.Time, marked bool) {
	text := object.Text(body, "metadata", "deletionTimestamp")
	if text == "" {
		return at, false
	}
	at, err := time.Parse(time.RFC3339, text)
	return at, err == nil
}

// reportNamespace reports the finalizer with which a namespace waits for its content, and what it says that it waits for.
func reportNamespace(s inspection, body model.Value, deletedAt time.Time) {
	first := gjson.Get(string(body), "spec.finalizers.0")
	if !first.Exists() {
		return
	}
	row := stuckFinding(s, namespaceFinalizersPath, model.Value(first.Raw), deletedAt)
	row.Actor, row.AuditID = model.Actor{}, "" // the server gives it to every namespace
	var waits []string
	for _, message := range gjson.Get(string(body), `status.conditions.#(status=="True")#.message`).Array() {
		waits = append(waits, message.Str)
	}
	row.Cause, row.Detail = model.CauseContent, strings.Join(waits, "; ")
	emitStuck(s, row)
}

// emitStuck also hands the finding to the stage that joins objects, which tells who set the deletion off.
func emitStuck(s inspection, row model.Finding) {
	s.emit(row)
	row.ID = s.idOf(row)
	s.emitFact(model.Fact{Stuck: &row})
}

// stuckFinding stands at the delete, which is when the trouble began. Its actor added the finalizer.
func stuckFinding(s inspection, path model.Path, finalizer model.Value, deletedAt time.Time) model.Finding {
	row := model.Finding{
		Kind: model.KindStuck, Severity: model.Medium, Path: path, Old: finalizer, New: finalizer,
		Seq: s.Seq(), At: deletedAt, Evidence: s.Certainty(), State: model.StateOpen,
	}
	if deleter := s.Deleter(); deleter != nil {
		row.Seq, row.At, row.Other, row.OtherAuditID = deleter.Seq, deleter.At, deleter.Actor, deleter.AuditID
	}
	row.Actor, row.AuditID = holderOf(s.Field(path), &timeline.Write{})
	if author := s.Field(path).Author(); author != nil {
		row.Actor, row.AuditID = author.Actor, author.AuditID
	}
	if due := deletedAt.Add(stuckAfter); s.LastSight().Before(due) {
		row.DueAt = due
	}
	return row
}

// releasesStuck recognises the removal of a finalizer that has held a deleted object for too long.
func releasesStuck(s inspection, row model.Finding) bool {
	if row.New != model.Absent || !row.Path.Within(object.FinalizersPath) {
		return false
	}
	deletedAt, marked := deletionTimestamp(s.Document().Body)
	return marked && row.At.Sub(deletedAt) >= stuckAfter
}
