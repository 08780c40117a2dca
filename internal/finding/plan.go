package finding

import (
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// plan gathers the steps of a fix that ends in one deployer's deploy.
type plan struct {
	Situation
	model.DeployStyle
	deployer model.Deployer

	// The steps are the edits, the commands, the deploy with its flags, and then the last.
	edits, commands, last []Step
	flags, notes          []string

	// settled holds the fields that are seen to. Others are to let go of reclaimed, and the deployer of handed.
	settled, reclaimed, handed []model.Path
	// changed holds the fields whose values are meant to change.
	changed   []model.Path
	restored  []model.Field
	rehearsal model.Rehearsal
	// unplayable is set where the manifest that will be deployed is not the last accepted one with edits that can be rehearsed.
	unplayable bool
}

func (s Situation) plan(d model.Deployer) *plan {
	return &plan{Situation: s, DeployStyle: d.Style, deployer: d, rehearsal: model.Rehearsal{Deployer: d.Style}}
}

func (p *plan) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

func (p *plan) patchesLikeHelm() bool { return p.Tool == model.ToolHelm && !p.ServerSide }

// takesFlags is false for the tools that deploy by themselves, or have no flags like kubectl's.
func (p *plan) takesFlags() bool {
	return p.Tool == model.ToolKubectl || p.Tool == model.ToolHelm && p.Manager == "helm"
}

// tested reports whether the end-to-end tests follow fixes with this tool.
func (p *plan) tested() bool { return p.takesFlags() || p.Manager == model.KustomizeManager }

// source names what the user edits.
func (p *plan) source() string {
	switch name := p.deployer.Application.Name; {
	case p.Tool == model.ToolHelm && name != "":
		return "the chart or values of the release " + name
	case p.Tool == model.ToolArgoCD && name != "":
		return "the manifest that the Application " + name + " syncs"
	case p.Tool == model.ToolFlux && name != "":
		return "the manifest that the Kustomization " + name + " applies"
	}
	return "the manifest that " + p.deployer.Actor.String() + " deploys"
}

// settle reports whether a field has yet to be seen to, and from then on it is.
func (p *plan) settle(path model.Path) bool {
	if slices.ContainsFunc(p.settled, path.Within) {
		return false
	}
	p.settled = append(p.settled, path)
	return true
}

// unknownValue is no base64, so the server refuses it as a Secret's data if it is pasted.
const unknownValue model.Value = `"<the value, which fieldtrail does not keep>"`

func (p *plan) edit(path model.Path, value model.Value, why string) {
	if withheld(value) {
		value = unknownValue
	}
	p.edits = append(p.edits, Step{Why: "In " + p.source() + ", " + why + ".", Edit: &Edit{path.String(), value}})
}

// editable widens a path to the list item that a manifest has to gain or lose whole.
func (p *plan) editable(path model.Path) model.Path {
	return outermostItem(path, func(item model.Path) bool { return !p.asks(p.Manager, item) || len(p.leaves(item)) == 0 })
}

// adopt has the manifest ask for what is stored.
func (p *plan) adopt(path model.Path, why string) {
	if path = p.editable(path); p.settle(path) {
		if p.edit(path, p.valueAt(path), why); withheld(p.valueAt(path)) {
			p.note("`%s -o yaml` shows the value.", spell.ShellLine(kubectlOn("get", p.Object)...))
		}
		p.rehearsal.Adopt, p.reclaimed = append(p.rehearsal.Adopt, path), append(p.reclaimed, path)
	}
}

// restore has the manifest ask for values that are not stored. The first says which field is meant.
func (p *plan) restore(values []model.Field, why string) {
	path := outermostItem(values[0].Path, func(item model.Path) bool {
		return !p.asks(p.Manager, item) || slices.ContainsFunc(values, func(f model.Field) bool {
			return f.Path.Parent() == item && f.Path.IsItemKey() && f.Value == model.Absent
		})
	})
	if !p.settle(path) {
		return
	}
	values = slices.DeleteFunc(slices.Clone(values), func(f model.Field) bool { return !f.Path.Within(path) || f.Value == model.Absent })
	value := assemble(path, values)
	p.edit(path, value, why)
	changes := spell.Path(path)
	if live := p.valueAt(path); !withheld(live) {
		changes += ", which is " + live.Brief(valueLength)
	}
	p.note("The deploy changes %s: see that the change is still wanted.", changes)
	p.reclaimed, p.changed, p.restored = append(p.reclaimed, path), append(p.changed, path), append(p.restored, values...)
	p.rehearsal.Drop, p.rehearsal.Set = append(p.rehearsal.Drop, path), assemble("", p.restored)
	p.unplayable = p.unplayable || withheld(value)
}

// handOver has the deployer stop asking for a field, and leave it as it is stored.
func (p *plan) handOver(path model.Path, heir string) {
	if path = p.editable(path); !p.settle(path) {
		return
	}
	if stored := p.valueAt(path); p.patchesLikeHelm() && stored != model.Absent {
		p.edit(path, p.lookup(path, stored), "read the value from the cluster. If the chart merely dropped it, client-side Helm would remove it")
		p.note("`helm rollback` puts back the value that its revision read, and `helm template` prints the last argument of dig.")
		p.note("A release records only the value that it read, so between deploys fieldtrail shows a newer one as drift.")
		p.rehearsal.Adopt = append(p.rehearsal.Adopt, path)
		return
	}
	p.edit(path, model.Absent, "leave the field to "+heir)
	p.rehearsal.Drop, p.handed = append(p.rehearsal.Drop, path), append(p.handed, path)
}

// canHandOver is false where dropping a field would remove it, and nothing else can be spelt.
func (p *plan) canHandOver(path model.Path) bool {
	switch {
	case p.ServerSide:
		return !withheld(p.valueAt(path)) || !p.holdsAlone(path)
	case p.patchesLikeHelm():
		return !path.HasItemBelow("") && !withheld(p.valueAt(path))
	}
	return p.lastApplied() != model.Absent
}

// lookup is a template action for a field's live value, or for the one given while there is no object.
func (p *plan) lookup(path model.Path, otherwise model.Value) model.Value {
	head, namespace := gjson.Parse(string(p.Live.Document)), string(quoted(p.Object.Namespace))
	if p.Object.Namespace != "" && p.Object.Namespace == p.deployer.Application.Namespace {
		namespace = ".Release.Namespace"
	}
	fallback, words := string(otherwise), []string{"dig"}
	if gjson.Parse(fallback).Type == gjson.JSON {
		fallback = "nil"
	}
	for _, key := range path.Keys() {
		words = append(words, string(quoted(key)))
	}
	return quoted(fmt.Sprintf("{{ %s %s (lookup %s %s %s %s) | toJson }}",
		strings.Join(words, " "), fallback, head.Get("apiVersion").Raw, head.Get("kind").Raw, namespace, quoted(p.Object.Name)))
}

func (p *plan) isOwn(key model.ManagerKey) bool {
	return key == model.ManagerKey{Manager: p.Manager, Operation: model.OperationApply}
}

// holdsAlone reports whether the deployer may be a field's only owner.
func (p *plan) holdsAlone(path model.Path) bool {
	return slices.ContainsFunc(p.leaves(path), func(leaf model.Field) bool {
		return p.Live.OwnersUnknown || len(leaf.Owners) > 0 && !slices.ContainsFunc(leaf.Owners, func(o model.Owner) bool { return p.outlasts(o.Holder) })
	})
}

// outlasts reports whether an owner is still there after a deploy, which takes some others over.
func (p *plan) outlasts(key model.ManagerKey) bool {
	takenOver := key.Manager == p.Manager || key.Manager == model.ClientSideManager || p.Tool == model.ToolFlux && strings.HasPrefix(key.Manager, "kubectl")
	return key.Subresource != "" || !takenOver
}

// keepTheRest sees to the other fields that the deploy would undo, or be refused on.
func (p *plan) keepTheRest() {
	for _, r := range p.Open {
		switch {
		case r.Kind != model.KindDrift || r.Other.Manager != p.Manager || r.Forecast == model.ForecastKeep:
		case r.Cause == model.CauseAutoscaler && p.canHandOver(r.Path):
			p.handOver(r.Path, "the autoscaler, whose value the deploy would undo too")
		case r.Class() == model.ClassController && len(p.handed) > 0 && p.canHandOver(r.Path):
			p.handOver(r.Path, r.String()+", whose value the deploy would undo too")
		default:
			p.adopt(r.Path, "keep the change by "+r.String()+", which the deploy would undo too")
		}
	}
}

func (p *plan) run(step Step, request model.RehearsedRequest) {
	p.commands, p.rehearsal.Requests = append(p.commands, step), append(p.rehearsal.Requests, request)
}

func (p *plan) patch(operations patch, why string) {
	p.run(operations.step(p.Object, why), model.RehearsedRequest{Manager: "kubectl-patch", Method: model.MethodJSONPatch, Body: operations.body()})
}

// apply is a server-side apply of some stored leaves. It does not force, so it fails if another has changed one since.
func (p *plan) apply(manager string, leaves []model.Field, why string) (Step, model.RehearsedRequest) {
	head := gjson.Parse(string(p.Live.Document))
	names := []model.Field{
		{Path: model.FieldPath("apiVersion"), Value: model.Value(head.Get("apiVersion").Raw)},
		{Path: model.FieldPath("kind"), Value: model.Value(head.Get("kind").Raw)},
		{Path: model.FieldPath("metadata", "name"), Value: quoted(p.Object.Name)},
	}
	if p.Object.Namespace != "" {
		names = append(names, model.Field{Path: model.FieldPath("metadata", "namespace"), Value: quoted(p.Object.Namespace)})
	}
	manifest := assemble("", append(names, leaves...))
	return Step{Why: why, Run: []string{"kubectl", "apply", "--server-side", "--field-manager=" + manager, "-f", "-"}, Stdin: printable(manifest)},
		model.RehearsedRequest{Manager: manager, Method: model.MethodApply, Body: manifest}
}

// lastApplied returns the manifest in the annotation, if it can be spelt.
func (p *plan) lastApplied() model.Value {
	manifest := model.Value(text(p.valueAt(model.LastAppliedPath)))
	if withheld(manifest) || !gjson.Valid(string(manifest)) {
		return model.Absent
	}
	return manifest
}

// setLastApplied changes what a client-side apply takes for its last manifest, and so what it removes.
func (p *plan) setLastApplied(manifest model.Value, why string) {
	annotation := model.Field{Path: model.LastAppliedPath, Value: quoted(string(manifest))}
	command := []string{"kubectl", "apply", "set-last-applied", "-f", "-"}
	p.run(Step{Why: why, Run: command, Stdin: printable(manifest)},
		model.RehearsedRequest{Manager: model.ServerSideManager, Method: model.MethodMergePatch, Body: assemble("", []model.Field{annotation})})
}

// patched is a document after one operation that was made for it.
func patched(document model.Value, o operation) model.Value {
	operations, err := jsonpatch.DecodePatch([]byte(patch{o}.body()))
	if err != nil {
		return document
	}
	next, err := operations.Apply([]byte(document))
	if err != nil {
		return document
	}
	return model.Value(next)
}

// reclaim makes the deployer the only owner of what it takes back, so that its next change is not refused.
func (p *plan) reclaim() {
	if !p.ServerSide || len(p.reclaimed) == 0 {
		return
	}
	if p.Live.OwnersUnknown && !p.Force {
		p.note("The evidence does not show who owns the field. If another still does, the next change of it is refused and has to be forced once.")
	}
	operations, losers := release(p.Live.Entries, p.reclaimed, func(key model.ManagerKey) bool { return !p.isOwn(key) && !p.retire(key) && !p.Force })
	if len(operations) > 0 {
		p.patch(operations, "End the hold of "+strings.Join(losers, " and ")+", on which the next change would be refused. No value changes.")
	}
}

// retire ends the manager of a hotfix that was applied server-side, if it holds nothing that would then go.
func (p *plan) retire(key model.ManagerKey) bool {
	var held []model.Field
	for _, leaf := range p.leaves("") {
		if slices.ContainsFunc(leaf.Owners, func(o model.Owner) bool { return o.Holder == key }) {
			held = append(held, leaf)
		}
	}
	reclaimed := func(leaf model.Field) bool { return slices.ContainsFunc(p.reclaimed, leaf.Path.Within) }
	lost := func(leaf model.Field) bool { return !reclaimed(leaf) && !p.asks(p.Manager, leaf.Path) }
	if key.Operation != model.OperationApply || key.Subresource != "" || len(p.changed) > 0 || !slices.ContainsFunc(held, reclaimed) || slices.ContainsFunc(held, lost) {
		return false
	}
	step, _ := p.apply(key.Manager, nil, "Only once that deploy has succeeded, retire the manager "+key.Manager+". Any earlier, this removes what it alone holds.")
	if !slices.ContainsFunc(p.last, func(s Step) bool { return s.Why == step.Why }) {
		p.last = append(p.last, step)
	}
	return true
}

// letGo keeps the deploy from removing what its manifest drops.
func (p *plan) letGo() {
	var leaves []model.Field
	manifest := p.lastApplied()
	for _, path := range p.handed {
		if at := locate(manifest, path); !p.ServerSide && at.path == path {
			manifest = patched(manifest, operation{op: "remove", path: at.pointer})
		} else if p.ServerSide && p.holdsAlone(path) {
			leaves = append(leaves, p.leaves(path)...)
		}
		p.note("If the old manifest is deployed in between, ask again: it takes the field back, and dropping it would then reset it.")
	}
	if manifest != p.lastApplied() {
		p.setLastApplied(manifest, "Take it out of the last-applied annotation too, or the deploy resets it. -f with the edited file does the same.")
	}
	if len(leaves) > 0 {
		p.run(p.apply(model.HandOverManager, leaves, "Give the value a second owner, or the deploy resets it. That owner goes when the value next changes."))
	}
}

// fix completes the plan with the deploy.
func (p *plan) fix(title string) Fix {
	p.keepTheRest()
	p.reclaim()
	p.letGo()
	deploy := Step{Why: "Deploy as usual.", Deploy: append([]string{}, p.flags...)}
	if len(p.flags) > 0 {
		deploy.Why = "Deploy with these flags added."
	} else if p.Tool == model.ToolArgoCD || p.Tool == model.ToolFlux || p.Manager == model.HelmReleaseManager {
		deploy.Why = "Merge that only now, and let it sync."
	}
	fix := Fix{Title: title, Steps: slices.Concat(p.edits, p.commands, []Step{deploy}, p.last), Notes: p.notes, about: p.changed}
	for i := range fix.Steps {
		fix.Steps[i].Untested = !p.tested()
	}
	if !p.unplayable && len(p.flags) == 0 && p.Tool != model.ToolTerraform && p.Tool != model.ToolPulumi {
		fix.rehearsal = &p.rehearsal
	}
	return fix
}
