package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Outlook is what a deployer's next, unchanged deploy would do.
type Outlook struct {
	// Difference has the values that it would change, or is refused for trying to.
	Difference
	// Refused holds for the whole object.
	Refused bool
}

// Outlook plays a deployer's last manifest again.
func (v View) Outlook(i *Intent) Outlook {
	if _, played := v.f.outlooks[i]; !played {
		v.f.outlooks[i] = v.f.outlook(i)
	}
	return v.f.outlooks[i]
}

// Forecast says what that deploy will do to a field that is not as the deployer asks.
func (v View) Forecast(i *Intent, outlook Outlook, path model.Path) model.Forecast {
	switch thwarted := v.f.thwarted(i, path); {
	case thwarted != "":
		return thwarted
	case !outlook.Changes(path):
		return model.ForecastKeep
	case outlook.Refused:
		return model.ForecastRefused
	}
	return model.ForecastRevert
}

// Ignores reports whether a deployer's own rules have it leave a field as it stands.
func (v View) Ignores(i *Intent, path model.Path) bool {
	return slices.ContainsFunc(v.Ignored(i), path.Within)
}

// MayHaveChanged reports whether a write whose effect is unknown can have reached a field, or with no path any but the status.
func (v View) MayHaveChanged(path model.Path) bool {
	return slices.ContainsFunc(v.f.Unseen, func(u *unseenWrite) bool {
		return !u.Uncompleted && !u.Overlaps && (path == "" && u.By.Subresource == "scale" || v.f.reaches(u.By, path))
	})
}

// Deletion is the write that deleted the object, or nil if it is not known to be gone.
func (v View) Deletion() *Write {
	if v.f.Existence != gone {
		return nil
	}
	return v.f.Past.DeletedBy
}

// Written is when a manager last changed any of its fields, as managedFields has it; zero if it does not say.
func (v View) Written(manager model.ManagerKey) time.Time {
	return entryTime(v.f.Doc.Entries, manager)
}

// thwarted says why the server did not store what was last asked for at a path, or is empty.
func (f *fold) thwarted(i *Intent, path model.Path) model.Forecast {
	field := f.Fields.at(path)
	// Anybody else who had changed the value would hold it.
	ownButOther := i.Derived && field.By == nil && field.HeldBy(i.By) && field.Rival(i.By) == nil && i.clientSide()
	if field.Origin == model.OriginWebhook || ownButOther && !f.keeps(i, path) {
		return cmp.Or(i.NotStoredBy[path], model.ForecastMutated)
	}
	return i.NotStoredBy[path]
}

// keeps reports whether what is stored at a path has all that an intent asks for.
func (f *fold) keeps(i *Intent, path model.Path) bool {
	asked, typ := f.kind().Lookup(i.Manifest, path)
	stored, _ := f.kind().Lookup(f.Doc.Body, path)
	return asked == model.Absent || typ.Extends(asked, stored)
}

// Style is how the deployer will next deploy.
func (i *Intent) Style() model.DeployStyle {
	style := model.DeployStyle{Tool: i.Tool, Manager: i.By.Manager, ServerSide: i.By.Method == model.MethodApply}
	if style.Manager == model.HelmReleaseManager {
		style.Tool = model.ToolHelm
	} else if style.Tool == model.ToolHelm {
		style.Release = i.Application.Name
	}
	style.Force = style.ServerSide && (replay.AlwaysForces(style) || i.forced() && !i.ForcedOnce)
	return style
}

func (i *Intent) forced() bool { return i.By.Forced != nil && *i.By.Forced }

// forcedOnce tells force that got one apply through from force that is written into a pipeline.
func forcedOnce(e *Result) bool {
	if e.AskedBefore != nil {
		return !e.AskedBefore.forced()
	}
	return slices.ContainsFunc(e.Moves, func(m object.OwnershipChange) bool { return !m.Gained && !e.By.Is(m.ManagerKey) })
}

// noteUnforced ends an applier's habit of forcing, once an apply of its own is refused.
func (f *fold) noteUnforced(by *Write) {
	if known := f.intentOf(by); known != nil && known.forced() {
		unforced := *known.By
		unforced.Forced = new(false)
		known.By = &unforced
	}
}

// deploy sets a tool up to deploy a manifest. last is its last intent, or nil.
func (f *fold) deploy(style model.DeployStyle, last *Intent, manifest model.Value) replay.Deploy {
	d := replay.Deploy{DeployStyle: style, Kind: f.kind(), Namespace: f.job.Object.Namespace, At: f.At, Manifest: manifest}
	d.Manager = cmp.Or(d.Manager, replay.Unknown)
	if last == nil {
		return d
	}
	view := View{f}
	d.Released = view.Unseal(last.Original(), manifest)
	if ignored := view.Ignored(last); len(ignored) > 0 {
		d.Ignores = func(path model.Path) bool { return slices.ContainsFunc(ignored, path.Within) }
	}
	return d
}

func (f *fold) outlook(i *Intent) (outlook Outlook) {
	kind := f.kind()
	d := f.deploy(i.Style(), i, f.asSent(i))
	unmet := slices.DeleteFunc(kind.Unmet(i.Manifest, f.Doc.Body), func(delta object.Delta) bool {
		return delta.Path.Within(object.StatusPath) || d.Ignores != nil && d.Ignores(delta.Path)
	})
	if f.Doc.Body == model.Absent || i.By.Subresource == "status" || len(unmet) == 0 && !d.TakesOver(f.Doc) {
		return outlook
	}
	played, err := d.Play(f.Doc)
	if outlook.Refused = len(played.Conflicts) > 0; outlook.Refused {
		d.Force = true
		played, err = d.Play(f.Doc)
	}
	if outlook.Deltas = kind.Diff(f.Doc.Body, played.Result.Body); err != nil || played.Refused() || !f.known() {
		// A manifest that is known only in part, or by its hashes, may not play. It still wants what it asked for.
		outlook.Deltas, outlook.Refused = nil, outlook.Refused || played.Refused()
		for _, delta := range unmet {
			outlook.Refused = outlook.Refused || d.ServerSide && !d.Force && f.Fields.at(delta.Path).Rival(i.By) != nil
			delta.Old, delta.New = delta.New, delta.Old
			outlook.Deltas = append(outlook.Deltas, delta)
		}
		outlook.sort()
	}
	outlook.Deltas = slices.DeleteFunc(outlook.Deltas, func(delta object.Delta) bool {
		return delta.EmptyMap || delta.Path == model.LastAppliedPath || delta.Type.Same(delta.Old, delta.New) || f.thwarted(i, delta.Path) != ""
	})
	return outlook
}

// asSent returns an intent's manifest in the version that is stored, and a Secret's with stringData if it came so.
// An applier of stringData does not own data, and so never conflicts over it.
func (f *fold) asSent(i *Intent) model.Value {
	manifest := f.named(i.Manifest)
	if f.job.Object.IsSecret() && object.Field(object.Held(f.Doc.Entries, i.By.key()), "f:stringData") != model.Absent {
		return object.WithMember(object.WithMember(manifest, "stringData", object.Field(manifest, "data")), "data", model.Absent)
	}
	return manifest
}

// named gives a manifest the type and name of the object, which one that was pieced together lacks.
func (f *fold) named(manifest model.Value) model.Value {
	for _, key := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if stored := object.Field(f.Doc.Body, key...); stored != model.Absent {
			manifest = object.WithField(manifest, key, stored)
		}
	}
	return manifest
}
