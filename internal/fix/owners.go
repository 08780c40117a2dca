package fix

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

func (p *plan) isOwn(key model.ManagerKey) bool {
	return key == model.ManagerKey{Manager: p.Manager, Operation: model.OperationApply}
}

// holdsAlone reports whether the deployer may be a field's only owner.
func (p *plan) holdsAlone(path model.Path) bool {
	return slices.ContainsFunc(p.leaves(path), func(leaf model.Field) bool {
		return p.Live.OwnersUnknown || len(leaf.Owners) > 0 && !slices.ContainsFunc(leaf.Owners, p.outlastsDeploy)
	})
}

// outlastsDeploy reports whether an owner is still there after a deploy, which takes some others over.
func (p *plan) outlastsDeploy(owner model.Owner) bool {
	if owner.Subresource != "" {
		return true
	}
	target := tool.Target{DeployStyle: p.DeployStyle, Live: p.Live.Document}
	return owner.Manager != p.Manager && owner.Manager != model.ClientSideManager && !target.TakesOver(owner.ManagerKey)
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
	command := []string{"kubectl", "apply", "--server-side", "--field-manager=" + manager, "-f", "-"}
	return Step{Why: why, Run: command, Stdin: printable(manifest)},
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
	p.run(
		Step{Why: why, Run: []string{"kubectl", "apply", "set-last-applied", "-f", "-"}, Stdin: printable(manifest)},
		model.RehearsedRequest{Manager: model.ServerSideManager, Method: model.MethodMergePatch,
			Body: assemble("", []model.Field{annotation})},
	)
}

// reclaim makes the deployer the only owner of what it takes back, so that its next change is not refused.
func (p *plan) reclaim() {
	if !p.ServerSide || len(p.reclaimed) == 0 {
		return
	}
	if p.Live.OwnersUnknown && !p.Force {
		p.note("The evidence does not show who owns the field. " +
			"If another still does, the next change of it is refused and has to be forced once.")
	}
	mustLetGo := map[model.ManagerKey]bool{}
	for _, entry := range slices.Backward(p.Live.Entries) {
		switch {
		case p.isOwn(entry.Key):
		case p.canRetire(entry.Key):
			p.retire(entry.Key.Manager)
		case !p.Force:
			mustLetGo[entry.Key] = true
		}
	}
	operations, losers := release(p.Live.Entries, p.reclaimed, func(key model.ManagerKey) bool { return mustLetGo[key] })
	if len(operations) > 0 {
		why := "End the hold of " + strings.Join(losers, " and ") + ", on which the next change would be refused. No value changes."
		p.patchAs(p.reclaimAs, operations, why)
	}
}

// canRetire recognises the manager of a hotfix that was applied server-side, and that holds nothing which would go with it.
func (p *plan) canRetire(key model.ManagerKey) bool {
	if key.Operation != model.OperationApply || key.Subresource != "" || len(p.changed) > 0 {
		return false
	}
	holdsReclaimed := false
	for _, leaf := range p.leaves("") {
		switch {
		case !slices.ContainsFunc(leaf.Owners, func(o model.Owner) bool { return o.ManagerKey == key }):
		case slices.ContainsFunc(p.reclaimed, leaf.Path.Within):
			holdsReclaimed = true
		case !p.asks(p.Manager, leaf.Path):
			return false
		}
	}
	return holdsReclaimed
}

func (p *plan) retire(manager string) {
	why := "Only once that deploy has succeeded, retire the manager " + manager + ". Any earlier, this removes what it alone holds."
	step, _ := p.apply(manager, nil, why)
	p.afterwards = append(p.afterwards, step)
}

// letGo keeps the deploy from removing what its manifest drops.
func (p *plan) letGo() {
	if len(p.handedOver) == 0 {
		return
	}
	if p.deployer.Automatic {
		p.pause()
	} else {
		p.note("If the old manifest is deployed in between, ask again: it takes the field back, and dropping it would then reset it.")
	}
	if p.ServerSide {
		p.addSecondOwner()
	} else {
		p.dropFromLastApplied()
	}
}

// pause has a controller leave the object alone until it has the edited manifest.
func (p *plan) pause() {
	if (tool.Target{DeployStyle: p.DeployStyle, Live: p.Live.Document}).Skipped() != "" {
		return
	}
	mark, title := p.tool.Fixes.Pause, p.tool.Title
	p.first = append(p.first, Step{
		Why: "Have " + title + " leave the object alone, or it takes the field back between two steps.",
		Run: append(kubectlOn("annotate", p.Object), mark.Path.Key()+"="+mark.Text),
	})
	p.afterwards = append(p.afterwards, Step{
		Why: "Only once " + title + " reports the revision with that edit as applied, give the object back to it.",
		Run: append(kubectlOn("annotate", p.Object), mark.Path.Key()+"-"),
	})
}

// withdraw gives up the values that the deploy is to undo. Its patches go under a manager of their own,
// by which the log later tells that nobody was overridden.
func (p *plan) withdraw() {
	// Nobody holds a field that is not there, so there is no hold to end.
	removed := filter(p.changed, func(path model.Path) bool { return len(p.leaves(path)) == 0 })
	for _, manager := range model.ManagersThatWithdraw(removed) {
		const why = "Put on record that the removal is given up, so that the deploy overrides nobody. Nothing changes."
		p.patchAs(manager, Patch{test("/metadata/name", quoted(p.Object.Name))}, why)
	}
	if p.ServerSide && !p.Force {
		p.reclaimed, p.reclaimAs = p.changed, model.UndoManager
		return
	}
	var asked []model.Path
	var removals Patch
	for _, path := range p.changed {
		switch {
		case p.asks(p.Manager, path):
			asked = append(asked, path)
		case len(removals) == 0 && len(p.leaves(path)) > 0: // a second removal could move a list's items
			removals = removal(p.Live, path)
		}
	}
	isAnothers := func(key model.ManagerKey) bool {
		return !p.isOwn(key) && (p.ServerSide || key.Manager != p.Manager || key.Subresource != "")
	}
	if operations, losers := release(p.Live.Entries, asked, isAnothers); len(operations) > 0 {
		p.patchAs(model.UndoManager, operations, "End the hold of "+strings.Join(losers, " and ")+
			", so that the deploy overrides nobody. No value changes.")
	}
	if len(removals) > 0 {
		p.patchAs(model.UndoManager, removals, "Remove what was added, so that the deploy overrides nobody.")
	}
}

func (p *plan) addSecondOwner() {
	var leaves []model.Field
	for _, path := range filter(p.handedOver, p.holdsAlone) {
		leaves = append(leaves, p.leaves(path)...)
	}
	if len(leaves) > 0 {
		const why = "Give the value a second owner, or the deploy resets it. That owner goes when the value next changes."
		p.run(p.apply(model.HandOverManager, leaves, why))
	}
}

func (p *plan) dropFromLastApplied() {
	manifest := p.lastApplied()
	for _, path := range p.handedOver {
		at := locate(manifest, path)
		if at.path == path {
			manifest = patched(manifest, remove(at.pointer))
		}
	}
	if manifest != p.lastApplied() {
		p.setLastApplied(manifest, "Take it out of the last-applied annotation too, or the deploy resets it. "+
			"-f with the edited file does the same.")
	}
}

// dropUpdates removes a manager's updates from managedFields.
func (p *plan) dropUpdates(manager string) {
	key := model.ManagerKey{Manager: manager, Operation: model.OperationUpdate}
	var operations Patch
	removed := 0
	for i, entry := range slices.Backward(p.Live.Entries) {
		if entry.Key == key {
			operations = append(operations, entryGuard(i, key)...)
			operations = append(operations, remove(entryPointer(i)))
			removed++
		}
	}
	if removed == 0 {
		return
	}
	if removed < len(p.Live.Entries) {
		p.patch(operations, "Remove the entry of "+manager+" from managedFields. No value changes.")
		p.note("What only %s held stays, without an owner, and no deploy removes it.", manager)
		return
	}
	// An object without any entry gets one again at the next apply, which holds everything. So the first is renamed, and not removed.
	operations = append(operations[:len(operations)-1],
		replace(entryPointer(0)+"/operation", quoted(string(model.OperationApply))),
		replace(entryPointer(0)+"/manager", quoted(p.Manager)))
	p.patch(operations, "Give the fields of "+manager+" to the applier. No value changes.")
	p.note("The deploy then removes whatever %s held and the manifest lacks; "+
		"`fieldtrail check` lists it once this patch is in the evidence.", manager)
}

// seize makes the deployer the only owner of some fields, so that its next apply removes them.
func (p *plan) seize(roots []model.Path) {
	index := slices.IndexFunc(p.Live.Entries, func(e model.ManagedEntry) bool { return p.isOwn(e.Key) })
	if index < 0 {
		return
	}
	var operations Patch
	own := p.Live.Entries[index]
	for _, root := range roots {
		if holds(own, root) {
			continue
		}
		claim := addition(own.Fields, inFieldsV1(root), "{}")
		own.Fields = patched(own.Fields, claim)
		claim.Path = entryPointer(index) + "/fieldsV1" + claim.Path
		operations = append(operations, entryGuard(index, own.Key)...)
		operations = append(operations, claim)
	}
	released, losers := release(p.Live.Entries, roots, func(key model.ManagerKey) bool { return !p.isOwn(key) })
	operations = append(operations, released...)
	if len(operations) == 0 {
		return
	}
	inPlaceOf := ""
	if len(losers) > 0 {
		inPlaceOf = ", in place of " + strings.Join(losers, " and ")
	}
	p.patch(operations, "Make "+p.Manager+" its only owner"+inPlaceOf+": an apply removes nothing else. No value changes.")
}
