package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Intent is an applier's last accepted apply.
type Intent struct {
	By       *Write      `json:"By"`
	Manifest model.Value `json:"Manifest"`
	// NotStoredBy says why the server did not store what was asked for at a path.
	NotStoredBy map[model.Path]model.Forecast `json:"Explained,omitempty"`
	// Derived is set when no request showed the manifest, only the stored object.
	Derived bool `json:"Derived,omitempty"`
	// Partial is set when Manifest is pieced together from creates, patches or owned fields, and so may lack some.
	Partial bool `json:"Partial,omitempty"`
	// ForcedOnce is set when the apply was forced, and the applier's others are not known to be.
	ForcedOnce bool `json:"ForcedOnce,omitempty"`

	Tool        model.Tool        `json:"Tool,omitempty"`
	Application model.Application `json:"Application,omitzero"`
	// Patches is set for a deployer that neither applies server-side nor keeps a last-applied annotation.
	Patches bool `json:"Patches,omitempty"`
	// Revision is that of the Helm record behind the intent, and Recorded is when it was last seen to be deployed.
	Revision int       `json:"Revision,omitempty"`
	Recorded time.Time `json:"Recorded,omitzero"`
	// Base is the manifest of the last deployed revision, while Manifest is of a later one that is not.
	Base model.Value `json:"Base,omitempty"`

	cursor *object.Cursor
}

// Asks reports whether the manifest has a value for the path.
func (i *Intent) Asks(kind *object.Kind, path model.Path) bool {
	if i.cursor == nil {
		i.cursor = new(kind.Cursor(i.Manifest))
	}
	return i.cursor.At(path) != model.Absent
}

func (i *Intent) clientSide() bool { return i.By.Method == model.MethodClientSideApply }

// replacedBy reports whether the write is the same applier's. An object has one
// last-applied annotation, and so one client-side intent.
func (i *Intent) replacedBy(by *Write) bool {
	return i.By.Method == by.Method && (i.clientSide() || i.By.key() == by.key())
}

func (f *fold) intentOf(by *Write) *Intent {
	for _, known := range f.Intents {
		if known.replacedBy(by) {
			return known
		}
	}
	return nil
}

// handedOver reports whether an applier only stood in for a field's next writer, which has come.
func (f *fold) handedOver(i *Intent) bool {
	return strings.HasPrefix(i.By.Manager, model.HandOverManager) && !slices.ContainsFunc(f.Doc.Entries, func(e object.Entry) bool { return i.By.Is(e.ManagerKey) })
}

// appliesClientSide recognises tools other than kubectl that keep the last-applied annotation.
func (f *fold) appliesClientSide(manager string, patch model.Value) bool {
	if f.lastApplied(patch) != model.Absent {
		return manager != "kubectl-edit"
	}
	known := f.intentOf(&Write{Method: model.MethodClientSideApply})
	// A restore or kubectl create may carry the annotation too, but kubectl under another name is applying.
	return known != nil && known.By.Manager == manager && !known.Derived &&
		(!known.By.Creates || known.Tool == model.ToolKubectl && !known.By.UsesKubectl())
}

// readIntent works out what a write asked for, and which of that it did not get.
func (f *fold) readIntent(e *Result) {
	r := e.Request
	if r == nil || r.Sent == model.Absent {
		return
	}
	if r.Subresource == "status" && !r.By.Applies() {
		f.readMisdirected(e)
		return
	}
	sent, manifest := r.Sent, model.Absent
	switch {
	case r.statesPatchIntent():
		f.readPatchIntent(e)
	case r.By.Method == model.MethodApply && r.By.Manager != model.LastAppliedManager:
		manifest = sent
	case r.By.Method == model.MethodClientSideApply || r.By.Creates:
		if manifest = f.lastApplied(e.After); r.By.Creates && r.By.Applies() && manifest != model.Absent {
			sent = manifest
		}
	}
	if manifest != model.Absent {
		by := *r.By
		if by.Method != model.MethodApply {
			by.Method = model.MethodClientSideApply // as kubectl create --save-config prepares for
		}
		e.Asked, e.AskedBefore = &Intent{By: &by, Manifest: manifest, NotStoredBy: map[model.Path]model.Forecast{}}, f.intentOf(&by)
		e.Asked.Tool = model.ToolOf(by.Manager, r.UserAgent)
		if setsLastApplied(e) {
			by.Actor, e.Asked.Tool = e.AskedBefore.By.Actor, e.AskedBefore.Tool
		}
		if run := f.announced(&by); run != nil {
			e.Asked.Revision = run.Release.Revision
		}
		if by.Forced == nil && e.AskedBefore != nil {
			by.Forced = e.AskedBefore.By.Forced // a habit is the best guide where the flag is not logged
		}
		e.Asked.ForcedOnce = e.Asked.forced() && forcedOnce(e)
	}
	f.readUnmet(e, sent)
}

// setsLastApplied recognises kubectl apply set-last-applied, which amends another manager's manifest and deploys nothing.
func setsLastApplied(e *Result) bool {
	return e.Asked.clientSide() && e.By.Manager == model.ServerSideManager && e.AskedBefore != nil && e.AskedBefore.By.Manager != e.By.Manager &&
		!slices.ContainsFunc(e.Deltas, func(d object.Delta) bool { return d.Path != model.LastAppliedPath })
}

// lastApplied returns the object's own manifest. Controllers copy the annotation to the objects that they make.
func (f *fold) lastApplied(body model.Value) model.Value {
	manifest := object.LastApplied(body)
	if manifest == model.Absent {
		return model.Absent
	}
	kind := cmp.Or(object.Text(body, "kind"), object.Text(f.Doc.Body, "kind"))
	if object.Text(manifest, "metadata", "name") != f.job.Object.Name || kind != "" && object.Text(manifest, "kind") != kind {
		return model.Absent
	}
	if f.job.Object.IsSecret() {
		return object.FoldStringData(manifest)
	}
	return manifest
}

func (f *fold) recordIntent(next *Intent) {
	if next == nil {
		return
	}
	f.describe(next)
	f.Intents = append(slices.DeleteFunc(f.Intents, func(old *Intent) bool {
		changesStyle := (old.Patches || next.Patches) && old.By.Manager == next.By.Manager
		return changesStyle || old.replacedBy(next.By) || f.supersedes(next, old)
	}), next)
}

// supersedes reports whether a user has gone on applying the same fields under another manager.
func (f *fold) supersedes(next, old *Intent) bool {
	migrated := old.clientSide() && !next.By.UserDiffers(old.By.Actor) && next.By.Manager == model.ServerSideManager
	if migrated || next.By.Username == "" || next.By.UserDiffers(old.By.Actor) || next.By.Subresource != old.By.Subresource {
		return migrated
	}
	leaves, shared := f.kind().Diff(model.Absent, old.Manifest), 0
	for _, leaf := range leaves {
		if leaf.EmptyMap || next.Asks(f.kind(), leaf.Path) {
			shared++
		}
	}
	if old.By.Username == "" {
		return shared == len(leaves) && !next.Derived && !next.clientSide()
	}
	return 2*shared >= len(leaves)
}

// deriveIntents reads intents from a stored object, for the appliers whose requests were not seen:
// a client-side one from its annotation, and any other from the values that it holds.
func (f *fold) deriveIntents(rev *revision, unseen func(model.ManagerKey) bool) {
	kind := f.kind()
	derive := func(holder model.ManagerKey, method model.Method, manifest model.Value, sample model.Path) {
		by := &Write{
			Seq: f.Seq, At: rev.at, Actor: model.Actor{Manager: holder.Manager}, Operation: holder.Operation, Subresource: holder.Subresource,
			Method: method, Evidence: model.Inferred,
		}
		for _, open := range f.Fields.at(sample).Spans {
			if open.ManagerKey == holder {
				by.Actor = open.Actor()
			}
		}
		for _, u := range f.Unseen {
			if !u.Uncompleted && u.By.Is(holder) {
				by.Actor, by.At, by.AuditID, by.Forced = u.By.Actor, u.By.At, u.By.AuditID, u.By.Forced
			}
		}
		if known := f.intentOf(by); known == nil || !rev.first {
			f.recordIntent(&Intent{
				By: by, Manifest: manifest, Derived: true, Partial: method != model.MethodClientSideApply, Patches: method == model.MethodPatch,
				ForcedOnce: known != nil && known.By.Forced != nil && !known.forced(),
			})
		}
	}
	if manifest := f.lastApplied(rev.doc.Body); manifest != model.Absent {
		holder := model.ManagerKey{Manager: model.ClientSideManager, Operation: model.OperationUpdate}
		if spans := f.Fields.at(model.LastAppliedPath).Spans; len(spans) > 0 {
			holder = spans[0].ManagerKey
		}
		if holder.Operation == model.OperationUpdate && unseen(holder) {
			derive(holder, model.MethodClientSideApply, manifest, model.LastAppliedPath)
		}
	}
	for _, entry := range rev.doc.Entries {
		patches := f.holdsPatchIntent(rev.doc.Entries, entry)
		if entry.Operation != model.OperationApply && !patches || entry.Manager == model.LastAppliedManager || !unseen(entry.ManagerKey) || f.recordedSince(entry) {
			continue
		}
		held := object.OwnedFields(entry)
		holds := func(path model.Path) bool { return len(movesAt(held, path)) > 0 }
		method, manifest := model.MethodApply, kind.Blend(model.Absent, rev.doc.Body, holds)
		if patches {
			method, manifest = model.MethodPatch, f.withoutDefaults(rev.doc.Body, holds)
		}
		if len(held) > 0 && manifest != model.Absent {
			derive(entry.ManagerKey, method, manifest, held[0].Path)
		}
	}
}
