package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// unknownValue is no base64, so the server refuses it as a Secret's data if it is pasted.
const unknownValue model.Value = `"<the value, which fieldtrail does not keep>"`

// source names what the user edits to change a field.
func (p *plan) source(path model.Path) string {
	name := p.deployer.Application.Name
	for at := path; at != ""; at = at.Parent() {
		if setting := p.deployer.Rewritten[at]; setting != "" {
			return setting + " of " + p.tool.OwnObject(p.deployer.Application) + ", which overrules the manifest"
		}
	}
	if name != "" && p.tool.Fixes.Source != "" {
		return fmt.Sprintf(p.tool.Fixes.Source, name)
	}
	return "the manifest that " + p.deployer.Actor.String() + " deploys"
}

func (p *plan) edit(path model.Path, value model.Value, why string) {
	if withheld(value) {
		value = unknownValue
	}
	p.edits = append(p.edits, Step{Why: "In " + p.source(path) + ", " + why + ".", Edit: &Edit{path.String(), value}})
}

// editable widens a path to the list item that a manifest has to gain or lose whole.
func (p *plan) editable(path model.Path) model.Path {
	return outermostItem(path, func(item model.Path) bool { return !p.asks(p.Manager, item) || len(p.leaves(item)) == 0 })
}

// adopt has the manifest ask for what is stored.
func (p *plan) adopt(path model.Path, why string) {
	path = p.editable(path)
	if !p.settle(path) {
		return
	}
	stored := p.valueAt(path)
	p.edit(path, stored, why)
	if withheld(stored) {
		p.note("`%s -o yaml` shows the value.", spell.ShellLine(kubectlOn("get", p.Object)...))
	}
	p.rehearsal.Adopt = append(p.rehearsal.Adopt, path)
	p.reclaimed = append(p.reclaimed, path)
}

// restore has the manifest ask for values that are not stored. The first says which field is meant.
func (p *plan) restore(values []model.Field, why string) {
	path := outermostItem(values[0].Path, func(item model.Path) bool {
		losesKey := func(f model.Field) bool {
			return f.Path.Parent() == item && f.Path.IsItemKey() && f.Value == model.Absent
		}
		return !p.asks(p.Manager, item) || slices.ContainsFunc(values, losesKey)
	})
	if !p.settle(path) {
		return
	}
	values = filter(values, func(f model.Field) bool { return f.Path.Within(path) && f.Value != model.Absent })
	value := assemble(path, values)
	p.edit(path, value, why)

	changes, stored := spell.Path(path), p.valueAt(path)
	if !withheld(stored) {
		changes += ", which is " + stored.Brief(finding.ValueLength)
	}
	p.note("The deploy changes %s: see that the change is still wanted.", changes)

	p.reclaimed = append(p.reclaimed, path)
	p.changed = append(p.changed, path)
	p.restored = append(p.restored, values...)
	p.rehearsal.Drop = append(p.rehearsal.Drop, path)
	p.rehearsal.Set = assemble("", p.restored)
	p.unplayable = p.unplayable || withheld(value)
}

// handOver has the deployer stop asking for a field, and leave it as it is stored.
func (p *plan) handOver(path model.Path, heir string) {
	path = p.editable(path)
	if !p.settle(path) {
		return
	}
	stored := p.valueAt(path)
	if p.patchesRelease() && stored != model.Absent {
		p.readFromCluster(path, stored)
		return
	}
	p.edit(path, model.Absent, "leave the field to "+heir)
	if p.deployer.Rewritten[path] != "" {
		p.note("If the manifest has %s too, drop it there as well.", spell.Path(path))
	}
	p.rehearsal.Drop = append(p.rehearsal.Drop, path)
	p.handedOver = append(p.handedOver, path)
}

// canHandOver is false where dropping a field would remove it and nothing else can be spelt, or
// where the deployer may take it back between two steps.
func (p *plan) canHandOver(path model.Path) bool {
	switch {
	case p.deployer.Replaces, p.deployer.Automatic && p.tool.Fixes.Pause.Text == "":
		return false
	case p.ServerSide:
		return !withheld(p.valueAt(path)) || !p.holdsAlone(path)
	case p.patchesRelease():
		return !path.HasItemBelow("") && !withheld(p.valueAt(path))
	}
	return p.lastApplied() != model.Absent
}

// readFromCluster has a chart ask for whatever value a field has at the time of each upgrade.
func (p *plan) readFromCluster(path model.Path, stored model.Value) {
	if rule := p.ruleFor(path); rule.Text != "" {
		p.first = append(p.first, configure(rule)) // or the correction of drift puts back what the last upgrade read
	}
	p.edit(path, p.lookup(path, stored), "read the value from the cluster. "+
		"If the chart merely dropped it, client-side Helm would remove it")
	p.note("`helm rollback` puts back the value that its revision read, and `helm template` prints the last argument of dig.")
	p.note("A release records only the value that it read, so between deploys fieldtrail shows a newer one as drift.")
	p.rehearsal.Adopt = append(p.rehearsal.Adopt, path)
}

// lookup is a template action for a field's live value, or for the one given while there is no object.
func (p *plan) lookup(path model.Path, otherwise model.Value) model.Value {
	namespace := string(quoted(p.Object.Namespace))
	if p.Object.Namespace != "" && p.Object.Namespace == p.deployer.Application.Namespace {
		namespace = ".Release.Namespace"
	}
	fallback := string(otherwise)
	if gjson.Parse(fallback).Type == gjson.JSON {
		fallback = "nil"
	}
	var keys []string
	for _, key := range path.Keys() {
		keys = append(keys, string(quoted(key)))
	}
	head := gjson.Parse(string(p.Live.Document))
	live := fmt.Sprintf("(lookup %s %s %s %s)", head.Get("apiVersion").Raw, head.Get("kind").Raw, namespace, quoted(p.Object.Name))
	return quoted(fmt.Sprintf("{{ dig %s %s %s | toJson }}", strings.Join(keys, " "), fallback, live))
}

// keepOtherChanges sees to the other fields that the deploy would undo, or be refused on.
func (p *plan) keepOtherChanges() {
	for _, r := range p.Open {
		if r.Kind != model.KindDrift || r.Other.Manager != p.Manager || r.Forecast == model.ForecastKeep {
			continue
		}
		byController := tool.ClassOf(r.Actor) == model.ClassController
		switch {
		case r.Cause == model.CauseAutoscaler && p.canHandOver(r.Path):
			p.handOver(r.Path, "the autoscaler, whose value the deploy would undo too")
		case byController && len(p.handedOver) > 0 && p.canHandOver(r.Path):
			p.handOver(r.Path, r.String()+", whose value the deploy would undo too")
		default:
			p.adopt(r.Path, "keep the change by "+r.String()+", which the deploy would undo too")
		}
	}
}
