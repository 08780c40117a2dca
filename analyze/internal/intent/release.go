package intent

import (
	"cmp"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// longestRun bounds how long after announcing a manifest Helm may still write it.
const longestRun = time.Hour

// released is the object's manifest in a Helm record, until it has become an intent.
type released struct {
	Release  model.Release `json:"Release"`
	Manifest model.Value   `json:"Manifest"`
	// By wrote the record. Of a snapshot it has only the time.
	By *record.Write `json:"By"`
}

// TakeManifest notes what a release wants. A pending one is told by Helm's next write to the object.
// A deployed one holds even if Helm found nothing to write.
func (d *Deployers) TakeManifest(o *model.Observation) {
	d.noteListing(o)
	key := d.context.SecretKey
	if o.Release == nil || len(key) == 0 || o.Release.Key != model.KeyFingerprint(key) {
		return // under another key, every value would look changed
	}
	manifest := o.Request
	if d.subject.Object().IsSecret() {
		manifest = object.FoldStringData(manifest)
		d.noteRendering(o, manifest)
	}
	releaser := tool.ReleasedBy(o.UserAgent)
	by := &record.Write{
		At: o.Received, AuditID: o.AuditID, Actor: record.ActorOf(o, releaser.Deploys.Manager),
		Operation: model.OperationUpdate, Evidence: model.Observed,
	}
	by.Deployer = releaser.Deployer(o.Release.Application)
	d.memory.Released = &released{Release: *o.Release, Manifest: manifest, By: by}
}

// AdoptRelease makes a deployed release the intent, once there is an object to compare it with.
func (d *Deployers) AdoptRelease() {
	r := d.memory.Released
	if r == nil || r.Release.Pending() || d.stored() == model.Absent {
		return
	}
	d.memory.Released = nil
	if r.Release.Differs(r.By.Tool().ApplicationOf(d.stored())) {
		return // another release has taken the object over
	}
	known := d.find(func(i *Intent) bool { return i.By.Tool().Releases() && i.ofWholeObject() })
	next := &Intent{
		By: d.writeOfRelease(r), Manifest: d.unseal(r.Manifest, d.stored(), known.manifest()), Derived: true,
		Application: r.Release.Application, Revision: r.Release.Revision, Recorded: r.By.At, Patches: !r.Release.ServerSide,
	}
	if known != nil && isSameRun(known, next) {
		next.takeDetailsOf(known)
	}
	d.Record(next)
}

// writeOfRelease stands in for the release's write to the object.
func (d *Deployers) writeOfRelease(r *released) *record.Write {
	by := *r.By
	by.Seq, by.At, by.Method = d.subject.Seq(), cmp.Or(r.Release.DeployedAt, by.At), model.MethodPatch
	if r.Release.ServerSide {
		by.Method, by.Operation = model.MethodApply, model.OperationApply
	}
	for _, entry := range d.subject.Document().Entries {
		if tool.Of(entry.Manager, "").Releases() {
			by.Manager = entry.Manager
			break
		}
	}
	return &by
}

func isSameRun(written, recorded *Intent) bool {
	if written.Revision != 0 {
		return written.Revision == recorded.Revision
	}
	return !written.By.At.Before(recorded.By.At.Add(-record.ClockSkew))
}

// takeDetailsOf takes from a run's own write to the object what that says better than the record does: who, and how.
func (i *Intent) takeDetailsOf(written *Intent) {
	switch {
	case !written.Partial:
		i.By, i.Manifest, i.NotStoredBy = written.By, written.Manifest, written.NotStoredBy
		i.Patches, i.Derived, i.ForcedOnce = written.Patches, written.Derived, written.ForcedOnce
	case written.By.AuditID != "":
		i.By.Actor, i.By.At, i.By.AuditID, i.By.Forced = written.By.Actor, written.By.At, written.By.AuditID, written.By.Forced
		i.NotStoredBy = written.NotStoredBy
	}
}

// announced returns the manifest of the run that a write is part of, or nil.
func (d *Deployers) announced(by *record.Write) *released {
	r := d.memory.Released
	if r == nil || !r.Release.Pending() {
		return nil
	}
	if !by.Tool().Releases() || by.UserDiffers(r.By.Actor) || by.At.Sub(r.By.At) >= longestRun {
		return nil
	}
	return r
}
