package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// alternatives are the fields that exclude their siblings, and so have to go whole.
var alternatives = []string{"exec", "grpc", "httpGet", "sleep", "tcpSocket", "rollingUpdate", "valueFrom"}

// blocker widens a leaf to what the server objects to.
func blocker(leaf model.Path) model.Path {
	for at := leaf; at != ""; at = at.Parent() {
		isVolumeSource := at.Parent().Key() == "" && at.Parent().Parent().Key() == "volumes" && at.Key() != "name"
		if isVolumeSource || slices.Contains(alternatives, at.Key()) {
			return at
		}
	}
	item := leaf.Parent()
	if item != "" && item.Key() == "" && leaf.Key() != "value" {
		return item
	}
	return leaf
}

// unblock makes the deploy itself remove what blocks it, so that the object is valid before and after.
func unblock(s Situation) []Fix {
	d, found := s.deployerAs(s.Actor)
	if !found {
		return nil
	}
	p := s.plan(d)
	p.unplayable = true
	var roots []model.Path
	for _, r := range s.sameWrite() {
		root := blocker(r.Path)
		if len(s.leaves(root)) > 0 && p.settle(root) {
			roots = append(roots, root)
			p.note("The deploy removes %s, which is %s.", spell.Path(root), s.valueAt(root).Brief(finding.EntriesLength))
		}
	}
	switch {
	case p.ServerSide:
		p.seize(roots)
	case p.patchesRelease():
		for _, root := range filter(roots, func(root model.Path) bool { return root.Key() != "" }) {
			p.edit(root, quoted(`{{ "null" }}`), "set it to null, which Helm sends as a removal")
		}
	case p.lastApplied() != model.Absent && len(roots) > 0:
		manifest := p.lastApplied()
		for _, root := range roots {
			manifest = patched(manifest, addition(manifest, root, s.valueAt(root)))
		}
		p.setLastApplied(manifest, "Add it to the last-applied annotation, so that the deploy removes it.")
	}
	if len(p.edits)+len(p.commands) == 0 {
		return nil
	}
	return []Fix{p.fix("Have the deploy remove what blocks it")}
}
