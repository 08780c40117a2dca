package fix

import (
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// ignoreRule has a tool leave the field alone though its manifest lists it. Not every tool has such a rule.
func ignoreRule(p *plan, heir string) Fix {
	setting := p.ruleFor(p.Path)
	if setting.Text == "" {
		return Fix{}
	}
	return Fix{Title: "Have the field ignored, and leave it to " + heir, Steps: []Step{configure(setting)}, Notes: setting.Notes}
}

// ignoreWhoeverWrites puts back a value that was undone because its writer is not among the owners that a rule names.
// One of those holds the field again, so no edit of the manifest would reach it.
func ignoreWhoeverWrites(p *plan, rival model.Actor) Fix {
	fix := ignoreRule(p, rival.String())
	if len(fix.Steps) == 0 {
		return fix
	}
	fix.Title = "Keep the change by " + rival.String() + ": have the field ignored whoever writes it"
	fix.Notes = append(fix.Notes, "The present rule goes by the field's owner, so it stops covering a value that anybody else sets.")
	stored := locate(p.Live.Document, p.Path)
	if stored.path != p.Path || p.Old == model.Absent || withheld(p.Old) {
		return fix
	}
	p.patchAs(model.UndoManager, append(guard(p.Live, stored), replace(stored.pointer, p.Old)), "Put back the value that was undone.")
	fix.Steps = append(fix.Steps, p.commands...)
	fix.Notes = append(fix.Notes, "The field's present owner may change it again. An autoscaler keeps a count only if its limits demand it.")
	return fix
}

// dropBySetting hands a field over without an edit of the manifest, which may be somebody else's chart.
func dropBySetting(p *plan, heir string) Fix {
	setting := p.tool.Fixes.Drop(p.field(p.Path))
	if setting.Text == "" || !p.ServerSide || !p.settle(p.Path) {
		return Fix{}
	}
	p.deploysBy = new(configure(setting))
	p.rehearsal.Drop = append(p.rehearsal.Drop, p.Path)
	p.handedOver = append(p.handedOver, p.Path)
	return p.fix("Without editing the chart: have the field dropped, and leave it to " + heir)
}

func configure(setting tool.Setting) Step {
	return Step{Why: "Add this to " + setting.Where + ".", Configure: setting.Text, Untested: !setting.Tested}
}

func (p *plan) ruleFor(path model.Path) tool.Setting {
	if p.tool.Fixes.IgnoreRule == nil {
		return tool.Setting{}
	}
	return p.tool.Fixes.IgnoreRule(p.field(path))
}

func (p *plan) field(path model.Path) tool.Field {
	stored := treeOf(p.Live.Root)
	return tool.Field{
		Object: p.Object, Kind: gjson.Get(string(p.Live.Document), "kind").Str, Deployer: p.deployer,
		Path: path, Pointer: pointerTo(p.Live.Document, path), Value: p.valueAt(path),
		IsMapKey: func(at model.Path) bool { return stored[at.Parent()].IsMap },
	}
}
