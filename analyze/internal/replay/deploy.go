package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Deploy is a tool about to deploy one manifest.
type Deploy struct {
	model.DeployStyle
	Kind      *object.Kind
	Namespace string
	At        time.Time
	Manifest  model.Value
	// Released is the manifest in the Helm release that is replaced, if there is one.
	Released model.Value
	// Ignores, if set, picks the leaves that the tool's rules leave as they stand.
	Ignores func(model.Path) bool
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
}

// Refused reports whether none of the deploy is stored.
func (p Played) Refused() bool { return len(p.Conflicts) > 0 || p.Refusal != nil }

// Play makes the tool's requests, and answers them as the API server would. A live object without a body does not exist.
func (d Deploy) Play(live object.Document) (played Played, err error) {
	defer survive(&err)
	asked := d.stamped(live.Body)
	if d.Ignores != nil && live.Body != model.Absent {
		asked = d.Kind.Blend(asked, live.Body, d.Ignores)
	}
	if skipped := d.skips(live.Body); skipped != "" {
		return Played{Asked: asked, Result: live, Skipped: skipped}, nil
	}
	switch {
	case d.Tool == model.ToolArgoCD && hasSyncOption(asked, "Replace=true") && live.Body != model.Absent:
		played, err = d.write(live, model.VerbUpdate, asked, asked)
	case d.ServerSide:
		played, err = d.applyServerSide(live, asked)
	default:
		played, err = d.applyClientSide(live, asked)
	}
	if played.Asked = asked; err != nil {
		return played, err
	}
	if !played.Refused() {
		played.Result.Body = d.withoutArtefacts(live.Body, asked, played.Result.Body)
		played.Refusal = cmp.Or(d.foreignRelease(live.Body), invalid(d.Kind, live.Body, played.Result.Body))
	}
	if played.Refused() {
		played.Result = live
	}
	return played, nil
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
