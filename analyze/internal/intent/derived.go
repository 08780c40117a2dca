package intent

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Sight is the object as a snapshot or a response shows it.
type Sight struct {
	object.Document
	At time.Time
	// First is set when it had not been seen before.
	First bool
	// WroteUnseen picks the managers that have written without their requests being shown.
	WroteUnseen func(model.ManagerKey) bool
}

// stampOf is the time of a writer's entry, as text that sorts.
func (s Sight) stampOf(by *record.Write) string {
	for _, entry := range s.Entries {
		if by.Is(entry.ManagerKey) {
			return entry.Time
		}
	}
	return ""
}

// Derive reads intents from a stored object, for the appliers whose requests were not seen:
// a client-side one from its annotation, and any other from the values that it holds.
func (d *Deployers) Derive(sight Sight) {
	d.deriveFromAnnotation(sight)
	for _, entry := range sight.Entries {
		d.deriveFromEntry(sight, entry)
	}
}

func (d *Deployers) deriveFromAnnotation(sight Sight) {
	manifest := d.LastApplied(sight.Body)
	if manifest == model.Absent {
		return
	}
	holder := model.ManagerKey{Manager: model.ClientSideManager, Operation: model.OperationUpdate}
	if spans := d.subject.Field(model.LastAppliedPath).Spans; len(spans) > 0 {
		holder = spans[0].ManagerKey
	}
	if holder.Operation == model.OperationUpdate && sight.WroteUnseen(holder) {
		d.recordDerived(sight, d.writeBehind(sight, holder, model.MethodClientSideApply, model.LastAppliedPath), manifest)
	}
}

func (d *Deployers) deriveFromEntry(sight Sight, entry object.Entry) {
	patches := d.isPatchDeployer(sight.Entries, entry)
	applies := entry.Operation == model.OperationApply && entry.Manager != model.LastAppliedManager
	if !applies && !patches || !sight.WroteUnseen(entry.ManagerKey) || d.recordedSince(entry) {
		return
	}
	held := record.Difference{Moves: object.OwnedFields(entry)}
	if held.Empty() || patches && onlyFinalizers(held) {
		return
	}
	holds := func(path model.Path) bool { return len(held.MovesAt(path)) > 0 }
	method, manifest := model.MethodApply, d.kind().Blend(model.Absent, sight.Body, holds)
	if patches {
		method, manifest = model.MethodPatch, d.withoutDefaults(sight.Body, holds)
	}
	if manifest != model.Absent {
		d.recordDerived(sight, d.writeBehind(sight, entry.ManagerKey, method, held.Moves[0].Path), manifest)
	}
}

// isPatchDeployer reports whether an entry is that of a tool which deploys by patch, and has not since moved to server-side apply.
func (d *Deployers) isPatchDeployer(entries []object.Entry, entry object.Entry) bool {
	if entry.Subresource != "" || !tool.Of(entry.Manager, "").DeploysByPatch() || d.subject.Object().IsReleaseRecord() {
		return false
	}
	return !slices.ContainsFunc(entries, func(e object.Entry) bool {
		return e.Manager == entry.Manager && e.Operation == model.OperationApply
	})
}

// recordedSince reports whether a release record has shown the manager's intent since it last wrote.
func (d *Deployers) recordedSince(entry object.Entry) bool {
	known := d.ofManager(entry.Manager)
	stamp, err := time.Parse(time.RFC3339, entry.Time)
	return known != nil && err == nil && !known.Recorded.Before(stamp)
}

// writeBehind describes a holder's last deploy, as far as it is known. sample is a field that it holds.
func (d *Deployers) writeBehind(sight Sight, holder model.ManagerKey, method model.Method, sample model.Path) *record.Write {
	by := &record.Write{
		Seq: d.subject.Seq(), At: sight.At, Actor: model.Actor{Manager: holder.Manager},
		Operation: holder.Operation, Subresource: holder.Subresource, Method: method, Evidence: model.Inferred,
	}
	if span := d.subject.Field(sample).SpanOf(holder); span != nil {
		by.Actor = span.Actor()
	}
	for _, u := range d.subject.Unseen() {
		if !u.Uncompleted && u.By.Is(holder) {
			by.Actor, by.At, by.AuditID, by.Forced = u.By.Actor, u.By.At, u.By.AuditID, u.By.Forced
		}
	}
	by.Deployer = by.Tool().DeployerOf(sight.Body)
	return by
}

func (d *Deployers) recordDerived(sight Sight, by *record.Write, manifest model.Value) {
	known := d.ofApplier(by)
	if known != nil && sight.First {
		return
	}
	// An application that has changed its method leaves the entry of the old one behind.
	if own := d.find(func(i *Intent) bool { return i.isFrom(by) }); own != nil && sight.stampOf(own.By) > sight.stampOf(by) {
		return
	}
	d.Record(&Intent{
		By: by, Manifest: manifest, Derived: true,
		Partial:    by.Method != model.MethodClientSideApply,
		Patches:    by.Method == model.MethodPatch,
		ForcedOnce: known != nil && known.By.Forced != nil && !known.By.KnownForced(),
	})
}
