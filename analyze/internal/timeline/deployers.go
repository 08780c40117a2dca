package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/deploys"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

func actorOf(o *model.Observation, manager string) model.Actor {
	return model.Actor{Manager: manager, Username: o.Username, Principal: model.PrincipalOf(o.Username, o.Extra)}
}

// noteDeploy shows the ledger an observation, with the steps that it has added and the object as it was before.
func (f *fold) noteDeploy(o *model.Observation, steps []model.Step, before model.Value) {
	if !f.tracked() || o.Kind != model.Request && o.Kind != model.Snapshot {
		return
	}
	e := deploys.Event{Observation: o, Before: before, After: f.Doc.Body, Out: f.out, EmittedAt: f.emittedAt}
	if i := slices.IndexFunc(steps, func(s model.Step) bool { return s.Kind == model.StepWrite }); i >= 0 {
		e.Write = &steps[i]
	}
	if e.Write != nil || o.Kind == model.Snapshot {
		f.Ledger.Take(e)
	}
}

// Ignored lists the subtrees in which the deployer's ignore rules make it keep the stored value.
func (v View) Ignored(i *Intent) []model.Path { return v.f.ignored(i) }

func (f *fold) ignored(i *Intent) (paths []model.Path) {
	for n := range f.job.IgnoreRules {
		rule := &f.job.IgnoreRules[n]
		if rule.Respected && rule.Tool == i.Tool && rule.Cluster == f.job.Object.Cluster && i.Application.Name != "" &&
			!rule.Application.Differs(i.Application) && deploys.Covers(rule, f.job.Object, f.Doc.Body) {
			paths = append(paths, deploys.IgnoredPaths(rule, f.kind(), f.Doc)...)
		}
	}
	return paths
}

// intentsOutliving lists the intents that a deletion leaves standing: all, unless it is the deployer's own, or
// Kubernetes's, which deletes an object only with its owner or its namespace.
func (f *fold) intentsOutliving(deletion *Write) []*Intent {
	if deletion.Username == "" || deletion.IsControlPlane() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(View{f}.Intents()), func(i *Intent) bool {
		sameTool := i.Tool != "" && i.Tool != model.ToolKubectl && i.Tool == deletion.Tool()
		return sameTool || !i.By.UserDiffers(deletion.Actor) || i.By.Subresource != ""
	})
}

// emitDeploys adds the rows on runs and intents that hold at the end of the evidence.
func (f *fold) emitDeploys() {
	f.Ledger.Finish(f.job.Object, f.Doc.Body, f.out)
	current := View{f}.Intents()
	if f.Existence == gone {
		current = f.Past.Intents
	}
	for _, asked := range current {
		if asked.By.Subresource != "" {
			continue
		}
		for _, leaf := range f.kind().Diff(model.Absent, asked.Manifest) {
			if leaf.EmptyMap || leaf.Path.Within(object.StatusPath) {
				continue
			}
			row := model.Intent{AuditID: asked.By.AuditID, Path: leaf.Path, Actor: asked.By.Actor, Tool: asked.Tool, Application: asked.Application, Evidence: model.Observed}
			if !leaf.New.IsSealed() {
				row.Value = f.shown(leaf.Path, leaf.New)
			}
			if asked.Partial {
				row.Evidence = model.Inferred
			}
			f.out.Intents = append(f.out.Intents, row)
		}
	}
	if f.Existence != alive || f.job.Object.IsReleaseRecord() {
		return
	}
	deployers := f.deployers()
	for _, manager := range slices.Sorted(maps.Keys(deployers)) {
		var asked *Intent
		if i := slices.IndexFunc(current, func(i *Intent) bool { return i.By.Manager == manager }); i >= 0 {
			asked = current[i]
		}
		if reason := f.whyUnknown(manager, asked); reason != "" {
			by := deployers[manager]
			f.out.UnknownIntents = append(f.out.UnknownIntents, model.UnknownIntent{Actor: by, Tool: by.Tool(), At: f.At, Reason: reason})
		}
	}
}

// deployers finds, by manager, whoever deploys the object, whether or not their intent is known.
func (f *fold) deployers() map[string]model.Actor {
	found := map[string]model.Actor{}
	add := func(a model.Actor, key model.ManagerKey) {
		applies := a.Manager == model.ClientSideManager || a.Manager == model.ServerSideManager && key.Operation != model.OperationUpdate
		if tool := a.Tool(); key.Subresource == "" && (applies || tool != "" && tool != model.ToolKubectl) {
			found[a.Manager] = a
		}
	}
	// A manager that lingers in managedFields beside a known intent has been retired.
	for _, entry := range f.Doc.Entries {
		if len(f.Intents) == 0 {
			add(model.Actor{Manager: entry.Manager}, entry.ManagerKey)
		}
	}
	for _, asked := range f.Intents {
		if asked.By.Subresource == "" && asked.Tool != "" {
			found[asked.By.Manager] = asked.By.Actor
		}
	}
	for _, u := range f.Unseen {
		if !u.Uncompleted && !u.Overlaps && u.By.Method != model.MethodDelete {
			add(u.By.Actor, u.By.key())
		}
	}
	return found
}

// whyUnknown says what the evidence lacks to tell what a deployer will undo. It is empty where nobody else has written.
func (f *fold) whyUnknown(manager string, asked *Intent) string {
	// Kubernetes's own controllers fill in what manifests leave open. Only an autoscaler gets in their way.
	isOther := func(other model.Actor, subresource string) bool {
		builtIn := other.IsControlPlane() || other.Manager == "kube-controller-manager"
		return other.Manager != manager && subresource != "status" && (!builtIn || subresource == "scale")
	}
	for _, u := range f.Unseen {
		if !u.Uncompleted && !u.Overlaps && isOther(u.By.Actor, u.By.Subresource) {
			return "the log does not show what another writer changed"
		}
	}
	if asked != nil && !asked.Partial {
		return ""
	}
	for path, field := range f.Fields {
		// What was added since the deployer wrote cannot be in its manifest.
		added := field.By != nil && field.Previous.Known && field.Previous.Value == model.Absent
		others := len(field.Spans) > 0 && !slices.ContainsFunc(field.Spans, func(s Span) bool { return !isOther(s.Actor(), s.Subresource) })
		if others && !path.Within(object.StatusPath) && (asked == nil || !added && !asked.Asks(f.kind(), path) && f.kind().IsLeaf(f.Doc.Body, path)) {
			return "neither the log nor a snapshot holds its manifest"
		}
	}
	return ""
}

// describe fills in what the manager and the manifest tell of an intent.
func (f *fold) describe(i *Intent) {
	i.Tool = cmp.Or(i.Tool, i.By.Tool())
	i.Application = cmp.Or(i.Application, deploys.ApplicationOf(i.Tool, i.Manifest), deploys.ApplicationOf(i.Tool, f.Doc.Body))
}
