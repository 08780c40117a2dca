package fix

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// partManagers gives each of two manifests that take turns a manager of its own. The one that was applied last goes first:
// a move to server-side apply inherits what the client-side applies own, and would remove the other's fields.
func partManagers(p *plan) []Fix {
	if !p.takesFlags() {
		return nil
	}
	last, other := "has", "lacks"
	if p.valueAt(p.Path) == model.Absent {
		last, other = other, last
	}
	first := "Deploy the manifest that " + last + " " + spell.Path(p.Path) + ", with these flags from now on."
	second := "Deploy the one that " + other + " it, with these flags from now on."
	steps := []Step{deployAs("pipeline-a", first), deployAs("pipeline-b", second)}
	if p.ServerSide {
		// Under a new name, bringing its fields back would count as overriding the manager that dropped them.
		asBefore := Step{Why: "Deploy the one that " + other + " it as before, which now removes nothing.", Deploy: []string{}}
		steps = []Step{deployAs(p.Manager+"-a", first), asBefore, deployAs(p.Manager+"-b", second)}
		p.retire(p.Manager)
	}
	p.note("Any two names do, as long as each manifest keeps its own.")
	p.note("The order fits the last deploy in the evidence. Hold both pipelines until you are done.")
	p.note("A field that both manifests list can from then on be changed by neither without a conflict, so keep each field in one. " +
		"If both describe the whole object, delete one of them instead.")
	steps = append(steps, p.afterwards...)
	for i := range steps {
		steps[i].Untested = !p.tested()
	}
	return []Fix{{Title: "Give each of the two manifests a field manager of its own", Steps: steps, Notes: p.notes}}
}

func deployAs(manager, why string) Step {
	return Step{Why: why, Deploy: []string{"--server-side=true", "--field-manager=" + manager}}
}
