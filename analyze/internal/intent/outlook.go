package intent

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Outlook is what a deployer's next, unchanged deploy would do.
type Outlook struct {
	// Difference has the values that it would change, or is refused for trying to.
	record.Difference
	// Refused holds for the whole object. Invalid is set if force would not get it past that.
	Refused, Invalid bool
}

// Outlook plays a deployer's last manifest again.
func (d *Deployers) Outlook(i *Intent) Outlook {
	if _, played := d.outlooks[i]; !played {
		d.outlooks[i] = d.playAgain(i)
	}
	return d.outlooks[i]
}

// ForgetOutlooks must be called whenever the object has changed.
func (d *Deployers) ForgetOutlooks() { clear(d.outlooks) }

// Forecast says what a deployer's next deploy will do to a field that is not as it asks.
func (d *Deployers) Forecast(i *Intent, path model.Path) model.Forecast {
	if reason := d.whyNotStored(i, path); reason != "" {
		return reason
	}
	outlook := d.Outlook(i)
	switch {
	case !outlook.Changes(path):
		return model.ForecastKeep
	case outlook.Refused:
		return model.ForecastRefused
	}
	return model.ForecastRevert
}

// whyNotStored says why the server did not store what was last asked for at a path, or is empty.
func (d *Deployers) whyNotStored(i *Intent, path model.Path) model.Forecast {
	field := d.subject.Field(path)
	// If anybody else had changed the value, they would hold it. So admission did.
	heldAloneSinceFirstSight := i.Derived && i.clientSide() && field.By == nil && field.HeldBy(i.By) && field.Rival(i.By) == nil
	if field.Origin == model.OriginWebhook || heldAloneSinceFirstSight && !d.hasAllAskedFor(i, path) {
		return cmp.Or(i.NotStoredBy[path], model.ForecastMutated)
	}
	return i.NotStoredBy[path]
}

func (d *Deployers) hasAllAskedFor(i *Intent, path model.Path) bool {
	asked, typ := d.kind().Lookup(i.Manifest, path)
	stored, _ := d.kind().Lookup(d.stored(), path)
	return asked == model.Absent || typ.Extends(asked, stored)
}

// deploy sets a tool up to deploy a manifest. last is its last intent, or nil.
func (d *Deployers) deploy(style model.DeployStyle, last *Intent, manifest model.Value) replay.Deploy {
	deploy := replay.Deploy{
		DeployStyle: style, Kind: d.kind(), Namespace: d.subject.Object().Namespace, At: d.subject.Now(), Manifest: manifest,
	}
	deploy.Manager = cmp.Or(deploy.Manager, replay.Unknown)
	if last != nil {
		deploy.Released = d.unseal(last.original(), manifest)
		deploy.WasClientSide = !last.serverSide()
	}
	deploy.Settings = d.settingsOf(tool.OfStyle(style), last)
	deploy.Ignored = d.respected(tool.OfStyle(style), deploy.Settings, manifest)
	return deploy
}

func (d *Deployers) playAgain(i *Intent) Outlook {
	live := d.subject.Document()
	if live.Body == model.Absent || i.By.Subresource == "status" {
		return Outlook{}
	}
	deploy := d.deploy(i.Style(), i, d.asSent(i))
	// The manifest is as it was sent, with all that the settings added. A refusal is for check to tell.
	deploy.Settings.Labels, deploy.Settings.Annotations, deploy.Settings.Recreates = nil, nil, false
	deploy.Inexact = i.Partial || !d.subject.Whole()
	unmet := slices.DeleteFunc(d.kind().Unmet(i.Manifest, live.Body), func(delta object.Delta) bool {
		return delta.Path.Within(object.StatusPath) || deploy.Ignores(delta.Path)
	})
	removesOthers := deploy.TakesOver(live) || deploy.Target(live.Body).IsReplaced() || d.narrows(i)
	if len(unmet) == 0 && !removesOthers {
		return Outlook{}
	}
	var outlook Outlook
	played, err := deploy.Play(live)
	if len(played.Conflicts) > 0 {
		// Force shows what it was trying to change.
		outlook.Refused, deploy.Force = true, true
		played, err = deploy.Play(live)
	}
	if err == nil && !played.Refused() && d.subject.Whole() {
		outlook.Deltas = d.kind().Diff(live.Body, played.Result.Body)
	} else {
		// A manifest that is known only in part, or by its hashes, may not play. It still wants what it asked for.
		outlook.Deltas = reversed(unmet)
		outlook.Invalid = played.Refusal != nil
		outlook.Refused = outlook.Refused || played.Refused() || deploy.ServerSide && !deploy.Force && d.heldByRival(i, unmet)
		outlook.Sort()
	}
	outlook.Deltas = slices.DeleteFunc(outlook.Deltas, func(delta object.Delta) bool {
		bookkeeping := delta.EmptyMap || delta.Path == model.LastAppliedPath
		return bookkeeping || delta.Type.Same(delta.Old, delta.New) || d.whyNotStored(i, delta.Path) != ""
	})
	return outlook
}

func reversed(deltas []object.Delta) (back []object.Delta) {
	for _, delta := range deltas {
		delta.Old, delta.New = delta.New, delta.Old
		back = append(back, delta)
	}
	return back
}

func (d *Deployers) heldByRival(i *Intent, deltas []object.Delta) bool {
	return slices.ContainsFunc(deltas, func(delta object.Delta) bool { return d.subject.Field(delta.Path).Rival(i.By) != nil })
}

// narrows reports whether a deployer writes through another API version than the stored one, and so may lose fields.
func (d *Deployers) narrows(i *Intent) bool {
	stored := d.kind().StoredVersion()
	return stored != "" && object.VersionOf(i.Manifest) != stored
}

// asSent returns an intent's manifest in the version that is stored, and a Secret's with stringData if it came so.
// An applier of stringData does not own data, and so never conflicts over it.
func (d *Deployers) asSent(i *Intent) model.Value {
	manifest := d.named(i.Manifest)
	if !d.subject.Object().IsSecret() {
		return manifest
	}
	held := object.Held(d.subject.Document().Entries, i.By.Key())
	if object.Field(held, "f:stringData") == model.Absent {
		return manifest
	}
	manifest = object.WithMember(manifest, "stringData", object.Field(manifest, "data"))
	return object.WithMember(manifest, "data", model.Absent)
}

// named gives a manifest the type and name of the object, which one that was pieced together lacks.
func (d *Deployers) named(manifest model.Value) model.Value {
	keys := [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}}
	if d.kind().StoredVersion() != "" && object.VersionOf(manifest) != "" {
		keys = keys[1:] // what a deploy keeps of such an object depends on the version that it goes through
	}
	for _, key := range keys {
		if stored := object.Field(d.stored(), key...); stored != model.Absent {
			manifest = object.WithField(manifest, key, stored)
		}
	}
	return manifest
}

// LeavesAlone reports whether it is plain, without the cost of an Outlook, that
// a server-side applier's next deploy will not change a leaf.
func (d *Deployers) LeavesAlone(i *Intent, path model.Path) bool {
	if !i.serverSide() || path == "" || d.narrows(i) {
		return false
	}
	kind := d.kind()
	asked, typ := kind.Lookup(i.Manifest, path)
	stored, _ := kind.Lookup(d.stored(), path)
	if asked != model.Absent {
		return stored != model.Absent && typ.Same(asked, stored)
	}
	// What it does not ask for, it can only give up, or have the server default or clear because of a field nearby.
	if d.mayGiveUp(i, path) {
		return false
	}
	return !slices.ContainsFunc(kind.Unmet(i.Manifest, d.stored()), func(unmet object.Delta) bool {
		overlaps := unmet.Path.Within(path) || path.Within(unmet.Path)
		mayDefault := stored == model.Absent && (unmet.Path.Within(path.Parent()) || !kind.Has(d.stored(), path.Parent()))
		mayClear := unmet.Path.Key() == "type" && path.Within(unmet.Path.Parent())
		return overlaps || mayDefault || mayClear
	})
}

// mayGiveUp reports whether a deployer holds a field, or takes over from somebody who does.
func (d *Deployers) mayGiveUp(i *Intent, path model.Path) bool {
	field, holders := d.subject.Field(path), d.subject.Document()
	if len(field.Spans) > 0 {
		lacksField := func(e object.Entry) bool { return field.SpanOf(e.ManagerKey) == nil }
		holders.Entries = slices.DeleteFunc(slices.Clone(holders.Entries), lacksField)
	}
	return field.HeldBy(i.By) || replay.Deploy{DeployStyle: i.Style(), Manifest: i.Manifest}.TakesOver(holders)
}
