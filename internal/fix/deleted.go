package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// bringBack makes anew all that one write took, each object as it last stood.
func bringBack(s Situation) []Fix {
	fix := Fix{Title: "Bring " + s.Object.String() + " back as it last stood", Steps: []Step{}}
	if len(s.Fellows) > 0 {
		fix.Title = "Bring back " + s.Object.String() + " and " + spell.Count(len(s.Fellows), "more object") + " that went the same way"
	}
	for _, home := range s.Homes {
		if home.Deleted == nil {
			fix.Steps = append(fix.Steps, awaitEnd(home.Object))
		}
		fix.remake(home, model.Actor{})
		if home.Object.IsCRD() {
			fix.Steps = append(fix.Steps, AwaitDefinition(home.Object))
		}
	}
	for _, lost := range append([]Situation{s}, s.Fellows...) {
		if !slices.ContainsFunc(s.Homes, func(home model.ObjectState) bool { return home.Object == lost.Object }) {
			fix.remake(lost.Live, lost.Other)
		}
	}
	switch {
	case s.Cause == model.CauseMissingOwner:
		fix.note("If " + s.String() + " gives it that owner again, it is deleted again. Stop or mend that writer first.")
	case s.Mechanism == model.MechanismNamespace || s.Mechanism == model.MechanismDefinition:
		fix.note("What controllers had made is not in these steps, since they make it again.")
	}
	if s.FellowsOmitted > 0 {
		fix.note(spell.Count(s.FellowsOmitted, "more object") + " went too. Load the log once you have followed this, and ask again.")
	}
	if len(fix.Steps) == 0 {
		fix.Title = s.Advice().String()
	}
	return []Fix{fix}
}

func (f *Fix) note(note string) {
	if !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}

// remake adds the step that makes an object anew, or a note on why there is none. maker deploys it, or else created it.
func (f *Fix) remake(gone model.ObjectState, maker model.Actor) {
	name := gone.Object.String()
	step, possible := Remake(gone, maker)
	switch {
	case possible:
		f.Steps = append(f.Steps, step)
	case gone.Object.IsSecret():
		f.note("A Secret's values are never stored, so deploy " + name + " again, or restore it from where its values are kept.")
	default:
		f.note("The evidence does not show the whole of " + name + ", so deploy it again, or restore it from a backup.")
	}
	if !possible {
		return
	}
	if gone.Object.Resource == "persistentvolumeclaims" {
		f.note(name + " gets a new, empty volume. If its old one was retained, set spec.volumeName first, and clear that volume's claimRef.")
	}
	if gone.Object.Resource == "services" {
		f.note(name + " gets new addresses and node ports, unless its manifest had chosen them.")
	}
	if gone.UnseenWrites > 0 || gone.Evidence == model.Inferred {
		f.note("The log may not show the last changes to " + name + ". Read its manifest before you send it.")
	}
	if deployer, applies := serverSideDeployer(gone, maker); applies {
		if others := setByOthers(gone, deployer); len(others) > 0 {
			f.note("The next deploy of " + name + " undoes what others had set, unless its manifest takes that up: " + abridged(others) + ".")
		}
	}
}

// Remake is the command that makes a deleted object anew, if the evidence shows all of it. It writes under
// the manager of the object's last deployer, so that the next deploy meets no conflict.
func Remake(gone model.ObjectState, maker model.Actor) (_ Step, possible bool) {
	if gone.Manifest == model.Absent || withheld(gone.Manifest) {
		return Step{}, false
	}
	step := Step{Why: "Make " + gone.Object.String() + " anew. This fails if it is back already.", Stdin: printable(gone.Manifest)}
	step.Run = []string{"kubectl", "create", "-f", "-"}
	if deployer, applies := serverSideDeployer(gone, maker); applies {
		step.Why = "Make " + gone.Object.String() + " anew, under the manager that deploys it."
		step.Run = []string{"kubectl", "apply", "--server-side", "--field-manager=" + deployer.Style.Manager, "-f", "-"}
	} else if i := slices.IndexFunc(gone.Deployers, isDeployer); i >= 0 {
		step.Run = append(step.Run, "--field-manager="+gone.Deployers[i].Style.Manager)
	}
	return step, true
}

func awaitEnd(home model.Object) Step {
	why := home.String() + " is still being deleted, and takes nothing new. Wait until it has gone; if it is stuck, end that first."
	return Step{Why: why, Run: append(kubectlOn("wait", home), "--for=delete", "--timeout=5m")}
}

// AwaitDefinition is the command that waits until the server takes a CRD's objects.
func AwaitDefinition(crd model.Object) Step {
	return Step{Why: "Wait until its objects are served.", Run: append(kubectlOn("wait", crd), "--for=condition=Established")}
}

// isDeployer leaves out a controller that applies a few fields of its own.
func isDeployer(d model.Deployer) bool {
	return d.Style.Tool != "" || tool.ClassOf(d.Actor) != model.ClassController
}

// serverSideDeployer returns the maker, or failing that the object's last deployer, if that applies server-side.
func serverSideDeployer(gone model.ObjectState, maker model.Actor) (_ model.Deployer, applies bool) {
	var found model.Deployer
	for _, d := range gone.Deployers {
		if isDeployer(d) && (!found.Actor.Known() || found.Actor.Manager != maker.Manager) {
			found = d
		}
	}
	return found, found.Style.ServerSide
}

// setByOthers lists the fields of an object's manifest that another than its deployer had set.
func setByOthers(gone model.ObjectState, deployer model.Deployer) []string {
	leaves := Situation{Live: gone}.leaves("")
	return pathsOf(slices.DeleteFunc(leaves, func(leaf model.Field) bool {
		inManifest := locate(gone.Manifest, leaf.Path).path == leaf.Path
		return !inManifest || leaf.Author == nil || leaf.Author.Manager == deployer.Style.Manager
	}))
}
