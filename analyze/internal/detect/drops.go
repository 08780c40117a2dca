package detect

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// given is a manifest that a writer applied, created, replaced or released.
type given struct {
	By       *timeline.Write `json:"By"`
	Manifest model.Value     `json:"Manifest"`
	// Defaulted is set where the server's defaults may be mixed into the manifest.
	Defaulted bool `json:"Defaulted,omitempty"`
	// Revision is set where Manifest is what a Helm revision added, before it was known to succeed.
	Revision int `json:"Revision,omitempty"`
}

func givenBy(i *intent.Intent) given {
	return given{By: i.By, Manifest: i.Manifest, Defaulted: i.Partial && i.By.Method != model.MethodApply}
}

// drop is a field that a write no longer wants.
type drop struct {
	path model.Path
	// value is what the writer had given it, if that is known, and from the manifest in which it did.
	value model.Value
	from  given
	// removed is set when the request itself took the field away, so that only the server can have kept it.
	removed bool
	cause   model.Cause
}

// lackedBy returns the fields that a writer's next manifest drops.
func (g given) lackedBy(s inspection, next model.Value) (drops []drop) {
	var cause model.Cause
	if g.Revision != 0 {
		cause = model.CauseFailedRelease
	}
	for _, d := range s.Kind().Diff(g.Manifest, next) {
		// The server fills in fields of a spec, but makes up no item of a list.
		mayBeDefault := g.Defaulted && s.Kind().BuiltIn && !d.Path.Within(object.MetadataPath) && !d.Path.Within(object.DataPath) &&
			(!d.Path.HasItemBelow(d.Root.Parent()) || s.Kind().IsDefault(g.Manifest, d.Path))
		if d.New == model.Absent && !d.EmptyMap && !mayBeDefault && (!g.Defaulted || !s.Kind().Allocated(d.Path)) {
			drops = append(drops, drop{path: d.Path, value: d.Old, from: g, cause: cause})
		}
	}
	return drops
}

// drops returns what a write drops: by a manifest that lacks it, by letting go of it, or by sending null.
func (o *orphans) drops(s inspection, e timeline.Result) (drops []drop) {
	applies, nulls := e.By.Method == model.MethodApply, nullsIn(s, e.Request)
	if e.By.Creates || applies && (e.Asked == nil || retires(s, e.Asked)) {
		return nil
	}
	for _, last := range o.lastManifests(s, e) {
		for _, d := range last.lackedBy(s, e.Asked.Manifest) {
			d.removed = e.Request.Verb != model.VerbPatch || slices.ContainsFunc(nulls, d.path.Within)
			if explain(s, e, &d) {
				drops = append(drops, d)
			}
		}
	}
	for _, move := range e.Moves {
		if applies && !move.Gained && e.By.Is(move.ManagerKey) && !e.Asked.Asks(s.Kind(), move.Path) {
			nulls = append(nulls, move.Path)
		}
	}
	known := map[model.Path]bool{}
	for _, d := range drops {
		known[d.path] = true
	}
	for _, path := range nulls {
		if !known[path] && !e.Request.Sends(path) {
			drops = append(drops, drop{path: path, removed: true})
		}
	}
	return drops
}

// retires recognises the empty manifest that ends a manager, and leaves to the others what they hold.
func retires(s inspection, i *intent.Intent) bool {
	const mostEmpty = 512
	hasValue := func(d object.Delta) bool { return !d.EmptyMap }
	return len(i.Manifest) < mostEmpty && !slices.ContainsFunc(s.Kind().Diff(model.Absent, i.Manifest), hasValue)
}

// nullsIn returns what a merge or strategic patch removes.
func nullsIn(s inspection, r *timeline.Request) []model.Path {
	if r.Verb != model.VerbPatch || r.By.Method == model.MethodApply {
		return nil
	}
	nulls := s.Kind().Nulls(r.Request, "")
	for i, path := range nulls {
		if s.Object().IsSecret() && path.Within(object.StringDataPath) {
			nulls[i] = path.Rebase(object.StringDataPath, object.DataPath)
		}
	}
	return nulls
}

// explain works out what the request did about a field that its manifest drops. It is false where the field was left on purpose.
func explain(s inspection, e timeline.Result, d *drop) bool {
	switch {
	case e.By.Method == model.MethodApply:
		d.removed = s.Field(d.path).HeldBy(e.By)
	case d.removed:
	case e.Asked.Patches:
		if e.AskedBefore != nil && e.AskedBefore.Base != model.Absent {
			d.cause = model.CauseFailedRelease
		}
		return !e.Asked.Partial || d.cause != ""
	case s.Kind().Has(object.LastApplied(s.Document().Body), d.path):
		return false // set-last-applied, or an ignore rule
	default:
		d.cause = model.CauseLostLastApplied
	}
	return true
}

// lastManifests returns what the writer gave before.
func (o *orphans) lastManifests(s inspection, e timeline.Result) (last []given) {
	if e.Asked == nil {
		return nil
	}
	for _, wanted := range s.Intents() {
		if s.Replaces(e.Asked, wanted) {
			last = append(last, givenBy(wanted))
		}
	}
	for _, g := range o.Given {
		if g.continuedBy(e.By) {
			last = append(last, g)
		}
	}
	return last
}

// continuedBy reports whether a write is the same writer's. kubectl has a manager for each of its commands.
func (g given) continuedBy(by *timeline.Write) bool {
	bothUseKubectl := g.By.UsesKubectl() && by.UsesKubectl()
	return g.By.Manager == by.Manager && !g.By.Differs(by.Actor) || bothUseKubectl && g.By.SameUser(by.Actor)
}

// remember keeps what a write gave, where its intent will not.
func (o *orphans) remember(s inspection, e timeline.Result) {
	if e.Asked != nil {
		o.Given = slices.DeleteFunc(o.Given, func(g given) bool { return g.continuedBy(e.By) })
	}
	switch r := e.Request; {
	case e.Asked != nil && e.Asked.Base != model.Absent:
		base := s.Kind().Cursor(e.Asked.Base)
		isNew := func(path model.Path) bool { return base.At(path) == model.Absent || path.IsItemKey() }
		if added := s.Kind().Blend(model.Absent, e.Asked.Manifest, isNew); added != model.Absent {
			o.keep(given{By: e.By, Manifest: added, Revision: e.Asked.Revision})
		}
	case e.Asked == nil && sendsManifest(r):
		o.keep(given{By: e.By, Manifest: object.Split(r.Sent).Body, Defaulted: true})
	}
}

// sendsManifest recognises a deploy tool's create or replace. An update that carries a uid is the live object sent back.
func sendsManifest(r *timeline.Request) bool {
	if r.Sent == model.Absent || !tool.Of(r.By.Manager, r.UserAgent).Known() || r.Object.IsReleaseRecord() {
		return false
	}
	return r.Verb == model.VerbCreate || r.Verb == model.VerbUpdate && !strings.Contains(string(r.Request), `"uid":`)
}

// mostGiven bounds the memory of an object that many have made and remade.
const mostGiven = 4

func (o *orphans) keep(g given) {
	o.Given = append(slices.DeleteFunc(o.Given, func(old given) bool { return old.By.Manager == g.By.Manager }), g)
	o.Given = o.Given[max(len(o.Given)-mostGiven, 0):]
}
