package fix

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// bringBackField puts back what a write lost on its way through another API version.
func bringBackField(s Situation) []Fix {
	// A drift has the steps of the override that led to it.
	loss := slices.IndexFunc(s.Open, func(r finding.Row) bool { return r.Path == s.Path && r.Mechanism == model.MechanismConversion })
	if loss < 0 {
		return nil
	}
	s.Row = s.Open[loss]
	apiVersion := gjson.Get(string(s.Live.Document), "apiVersion").Str
	_, stored, _ := strings.Cut(apiVersion, "/")
	if stored == s.Detail {
		return nil // nothing can be put back until the CRD stores another version
	}
	// Every command names the version, since kubectl may prefer the one that loses the field.
	s.Object.Resource += "." + stored
	mending := mendEntries(s.Live.Entries, apiVersion)
	var fix Fix
	if d, deploys := s.deployerAs(s.Other); deploys && s.asks(d.Style.Manager, s.Path) {
		fix = redeploy(s, d, mending)
	} else {
		fix = patchBack(s, mending)
	}
	fix.Title = "Put " + spell.Path(s.Path) + " back, and have " + s.String() + " write through " + stored
	if d, deploys := s.deployerAs(s.Actor); deploys {
		theirs := s.plan(d)
		theirs.edit(model.FieldPath("apiVersion"), quoted(apiVersion), "move to the version that has the field")
		fix.Steps = append(theirs.edits, fix.Steps...)
	}
	fix.Notes = append(fix.Notes,
		"Any write through "+s.Detail+" loses the field again. To rule that out, set `served: false` on that version in the CRD.")
	return []Fix{fix}
}

const whyMend = "Move the older entries of managedFields to the version that has the field. " +
	"Until then the server refuses any server-side apply of it. No value changes."

// mendEntries moves every entry of managedFields to one API version.
func mendEntries(entries []model.ManagedEntry, apiVersion string) (operations Patch) {
	for i, entry := range entries {
		if entry.APIVersion != apiVersion {
			operations = append(operations, entryGuard(i, entry.Key)...)
			operations = append(operations, replace(entryPointer(i)+"/apiVersion", quoted(apiVersion)))
		}
	}
	return operations
}

func redeploy(s Situation, d model.Deployer, mending Patch) Fix {
	p := s.plan(d)
	for _, r := range s.sameWrite() {
		p.settle(r.Path)
		p.changed = append(p.changed, r.Path)
	}
	if len(mending) > 0 {
		p.patch(mending, whyMend)
	}
	fix := p.fix("")
	for i, step := range fix.Steps {
		if step.Deploy != nil {
			fix.Steps[i].Why = "Deploy " + p.source(p.Path) + " as usual. It still asks for the field."
		}
	}
	return fix
}

// patchBack writes the lost values under the manager that had set them.
func patchBack(s Situation, mending Patch) (fix Fix) {
	if len(mending) > 0 {
		fix.Steps = append(fix.Steps, mending.step(s.Object, whyMend))
	}
	document, operations := s.Live.Document, Patch{}
	for _, r := range s.sameWrite() {
		if r.Mechanism != model.MechanismConversion {
			continue
		}
		operation := addition(document, r.Path, r.Old)
		operations = slices.Concat(operations, guard(s.Live, locate(s.Live.Document, r.Path)), Patch{operation})
		document = patched(document, operation)
	}
	step := operations.step(s.Object, "Put it back. The patch fails if what is around it has changed since.")
	step.Run = append(step.Run, "--field-manager="+s.Other.Manager)
	fix.Steps = append(fix.Steps, step)
	return fix
}
