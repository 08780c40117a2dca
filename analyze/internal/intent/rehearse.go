package intent

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Rehearse plays the steps of a fix on the object's last state, and lists the values that they change between them.
func (d *Deployers) Rehearse(steps model.Rehearsal) model.Prediction {
	a := d.attempt()
	a.Style = steps.Deployer
	a.last = d.latest(func(i *Intent) bool { return i.Style() == steps.Deployer })
	if a.last == nil || !d.subject.Whole() {
		a.Reason = "the evidence does not show the object and its manifest whole"
	} else if err := a.rehearse(steps); err != nil {
		a.Reason = err.Error()
	}
	return a.Prediction
}

func (a *Attempt) rehearse(steps model.Rehearsal) error {
	live, err := a.afterRequests(steps.Requests)
	if err != nil {
		return err
	}
	manifest := a.edited(steps)
	if manifest.IsSealed() {
		a.Reason = "only Helm's record holds some of the manifest's values"
		return nil
	}
	played, err := a.deploy(a.Style, a.last, manifest).Play(live)
	switch {
	case err != nil:
		return err
	case played.Refusal != nil:
		a.refuse(played.Refusal.Reason)
	case played.Refused():
		a.refuse(played.Conflicts[0].Manager + " holds " + played.Conflicts[0].Path)
	default:
		played.Result.Body = a.admitted(played)
		a.listChanges(played)
	}
	a.doubt()
	return nil
}

func (a *Attempt) afterRequests(requests []model.RehearsedRequest) (live object.Document, err error) {
	live = a.subject.Document()
	live.Entries = object.InServerOrder(live.Entries)
	for _, request := range requests {
		writer := replay.Writer{Kind: a.kind(), Manager: request.Manager, At: a.subject.Now()}
		live, err = writer.Send(live, request.Method, request.Body)
		if err != nil {
			break
		}
	}
	return live, err
}

// edited is the deployer's last manifest after the fix's edits.
func (a *Attempt) edited(steps model.Rehearsal) model.Value {
	beneath := func(roots []model.Path) func(model.Path) bool {
		return func(path model.Path) bool { return slices.ContainsFunc(roots, path.Within) }
	}
	kind, manifest := a.kind(), a.named(a.last.Manifest)
	manifest = kind.Blend(manifest, a.stored(), beneath(steps.Adopt))
	manifest = kind.Blend(manifest, model.Absent, beneath(steps.Drop))
	return kind.Blend(manifest, steps.Set, func(path model.Path) bool { return kind.Has(steps.Set, path) })
}
