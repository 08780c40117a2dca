package replay

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Deploy is a tool about to deploy one manifest.
type Deploy struct {
	model.DeployStyle
	tool.Upgrade
	Kind      *object.Kind
	Namespace string
	At        time.Time
	Manifest  model.Value
	// Released is the manifest in the Helm release that is replaced, if there is one.
	Released model.Value
	// Ignored are the subtrees that the tool's rules leave as they are stored.
	Ignored  []model.Path
	Settings model.DeploySettings
	// WasClientSide is set if the tool's last deploy was no server-side apply.
	WasClientSide bool
	// Inexact is set if the manifest or the live object is known only in part.
	Inexact bool
}

// Ignores reports whether the tool leaves a leaf as it is stored.
func (d Deploy) Ignores(path model.Path) bool { return slices.ContainsFunc(d.Ignored, path.Within) }

func (d Deploy) tool() *tool.Tool { return tool.OfStyle(d.DeployStyle) }

// Target is the deploy as the tool's entry is asked about it.
func (d Deploy) Target(live model.Value) tool.Target {
	return tool.Target{
		DeployStyle: d.DeployStyle, Namespace: d.Namespace, Manifest: d.Manifest, Live: live, Released: d.Released,
		Settings: d.Settings, WasClientSide: d.WasClientSide, Upgrade: d.Upgrade,
	}
}

// Repeats reports whether the manifest is the one that was last released.
func (d Deploy) Repeats(live model.Value) bool {
	last := d
	last.Manifest = d.Released
	differences := d.Kind.Diff(stamped(last.Target(live)), stamped(d.Target(live)))
	return d.Released != model.Absent && !slices.ContainsFunc(differences, func(delta object.Delta) bool { return !delta.EmptyMap })
}

// Played is a deploy's request, and the server's answer.
type Played struct {
	// Asked is the manifest with all that the tool adds to it. Request is the body that it sends for that.
	Asked, Request model.Value
	Verb           model.Verb
	// Result is the stored object afterwards: the live one if the deploy is refused or skipped.
	Result object.Document
	// Conflicts or Refusal is set if the deploy is refused.
	Conflicts []model.Conflict
	Refusal   *Refusal
	// Skipped says why the tool leaves the object alone, if it does.
	Skipped string
	// Recreated is set if the tool gets past a refusal by deleting the object.
	Recreated bool
}

// Refused reports whether none of the deploy is stored.
func (p Played) Refused() bool { return len(p.Conflicts) > 0 || p.Refusal != nil }

// Play makes the tool's requests, and answers them as the API server would. A live object without a body does not exist.
func (d Deploy) Play(live object.Document) (played Played, err error) {
	defer survive(&err)
	target := d.Target(live.Body)
	asked := stamped(target)
	if len(d.Ignored) > 0 && live.Body != model.Absent {
		asked = d.Kind.Blend(asked, live.Body, d.Ignores)
	}
	if skipped := target.Skipped(); skipped != "" {
		return Played{Asked: asked, Result: live, Skipped: skipped}, nil
	}
	switch {
	case target.IsReplaced():
		played, err = d.write(live, model.VerbUpdate, asked, asked)
	case d.ServerSide:
		played, err = d.applyServerSide(live, asked)
	default:
		played, err = d.applyClientSide(live, asked)
	}
	played.Asked = asked
	if err != nil {
		return played, err
	}
	if !played.Refused() {
		played.Result.Body = d.withoutArtefacts(live.Body, asked, played.Result.Body)
		played.Result.Body = d.throughVersion(played)
		played.Refusal = d.refusal(target, played.Result.Body)
	}
	if played.Refusal.Immutable() && target.IsRecreated() {
		return d.recreate(live, asked)
	}
	if played.Refused() {
		played.Result = live
	}
	return played, nil
}

// PlayHook deletes the object and makes it anew, which has the effect of replacing it whole.
func (d Deploy) PlayHook(live object.Document) (Played, error) {
	if live.Body == model.Absent {
		return d.Play(live)
	}
	made, err := d.Play(object.Document{})
	if err != nil || made.Refused() {
		made.Result = live
		return made, err
	}
	replaced, err := d.write(live, model.VerbUpdate, made.Result.Body, made.Result.Body)
	replaced.Asked = made.Asked
	return replaced, err
}

// recreate deploys to a cluster that lacks the object. Its controllers will fill the status in again.
func (d Deploy) recreate(live object.Document, asked model.Value) (Played, error) {
	d.Manifest = asked
	played, err := d.Play(object.Document{})
	refilled := func(path model.Path) bool { return path.Within(object.StatusPath) }
	played.Result.Body, played.Recreated = d.Kind.Blend(played.Result.Body, live.Body, refilled), true
	return played, err
}

// stamped returns the manifest with its namespace, and with the marks by which the tool knows its objects.
func stamped(target tool.Target) model.Value {
	manifest := target.Manifest
	namespace := tool.Stamp{Path: model.FieldPath("metadata", "namespace"), Text: target.Namespace}
	for _, stamp := range append([]tool.Stamp{namespace}, target.Stamps()...) {
		if stamp.Text != "" {
			manifest = object.WithField(manifest, stamp.Path.Keys(), quote(stamp.Text))
		}
	}
	return manifest
}

// refusal is why the tool will not deploy the object, or the server not store the result. It is nil if both will.
func (d Deploy) refusal(target tool.Target, result model.Value) *Refusal {
	if reason := target.Refusal(); reason != "" {
		return &Refusal{Reason: reason}
	}
	return d.invalid(target.Live, result)
}

func (d Deploy) writer() Writer { return Writer{Kind: d.Kind, Manager: d.Manager, At: d.At} }

// write stores next, to which a request that is no server-side apply has led.
func (d Deploy) write(live object.Document, verb model.Verb, request, next model.Value) (Played, error) {
	w := d.writer()
	next = w.Decoded(next)
	entries, err := w.Update(live, next)
	return Played{Verb: verb, Request: request, Result: object.Document{Body: w.Stored(live.Body, next), Entries: entries}}, err
}

// withoutArtefacts undoes what decoding alone would do to the live object, since the schemas
// at hand may be older or newer than the server's.
func (d Deploy) withoutArtefacts(live, asked, result model.Value) model.Value {
	unasked := func(delta object.Delta) bool {
		wanted, _ := d.Kind.Lookup(asked, delta.Path)
		return delta.New == model.Absent || wanted != delta.New
	}
	if live == model.Absent || !slices.ContainsFunc(d.Kind.Diff(live, result), unasked) {
		return result
	}
	artefacts, stored := map[model.Path]bool{}, d.Kind.Cursor(result)
	for _, delta := range d.Kind.Diff(live, d.writer().Decoded(live)) {
		siblingsStay := d.Kind.Has(result, delta.Root.Parent())
		artefacts[delta.Path] = siblingsStay && object.Equal(delta.New, stored.At(delta.Path))
	}
	if len(artefacts) == 0 {
		return result
	}
	return d.Kind.Blend(result, live, func(path model.Path) bool { return artefacts[path] })
}

// throughVersion drops from a deploy's result the fields that its manifest's API version has no place for.
func (d Deploy) throughVersion(played Played) model.Value {
	if played.Request == "{}" { // an empty patch is never sent
		return played.Result.Body
	}
	return d.Kind.Through(object.VersionOf(d.Manifest), played.Result.Body)
}
