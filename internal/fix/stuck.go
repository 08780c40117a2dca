package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// releaseStuck lets a deleted object go: by getting its finalizer's controller to run, or else without it.
func releaseStuck(s Situation) []Fix {
	if s.AwaitsOthers() {
		return []Fix{releaseContent(s)}
	}
	return []Fix{reviveController(s), removeFinalizer(s)}
}

// releaseContent removes the finalizers that hold the objects for which a namespace or an owner waits.
func releaseContent(s Situation) Fix {
	fix := Fix{Title: "If their controllers cannot be got to run: remove the finalizers that hold the objects for which it waits"}
	for _, held := range s.Fellows {
		// Removing one finalizer moves those after it, so each object gets one step at a time.
		if slices.ContainsFunc(fix.Steps, func(step Step) bool { return slices.Contains(step.Run, kubectlOn("patch", held.Object)[2]) }) {
			fix.note(held.Object.String() + " has more than one finalizer. Load the log once you have followed this, and ask again.")
			continue
		}
		removal := removeFinalizer(held)
		fix.Steps = append(fix.Steps, removal.Steps...)
		for _, note := range removal.Notes {
			fix.note(note)
		}
	}
	if s.Object.IsNamespace() {
		fix.note("Never remove the namespace's own finalizer: its objects would stay in storage, " +
			"and return with the next namespace of that name.")
	}
	return fix
}

// reviveController gets the controller of a stuck object's finalizer running again.
func reviveController(s Situation) Fix {
	controller, named := s.Controller()
	fix := Fix{Title: "Get " + controller.String() + " running again, so that it cleans up and lets the object go"}
	switch {
	case !named:
	case s.Cause == model.CauseControllerStopped:
		fix.Steps = []Step{{Why: "Start it.", Run: append(kubectlOn("scale", controller), "--current-replicas=0", "--replicas=1")}}
	case s.Cause == model.CauseControllerDeleted && len(s.Homes) == 1:
		fix.remake(s.Homes[0], model.Actor{})
		fix.note("Its service account, roles and settings must be there too. If they went with it, install it again in the usual way.")
	}
	return fix
}

func removeFinalizer(s Situation) Fix {
	operations := removal(s.Live, s.Path)
	if len(operations) == 0 {
		return Fix{}
	}
	// An object that has been made anew under the name needs its finalizer.
	if uid := locate(s.Live.Document, model.FieldPath("metadata", "uid")); uid.pointer == "/metadata/uid" {
		operations = append(operations, guard(s.Live, uid)...)
	}
	fix := Fix{
		Title: "Remove the finalizer " + text(s.Old) + ", and skip its clean-up",
		Steps: []Step{operations.step(s.Object, "Take it off "+s.Object.String()+". The patch fails if the finalizers have changed since.")},
	}
	if own, builtIn := s.BuiltInFinalizer(); builtIn {
		fix.Title = "Only if it cannot end by itself: remove the finalizer " + text(s.Old)
		fix.Notes = []string{own.Wait, own.Undone}
		return fix
	}
	controller := "its controller"
	if s.Known() {
		controller = s.String()
	}
	fix.Notes = []string{
		"Whatever " + controller + " keeps for this object elsewhere, such as an address, a disk or a DNS record, then stays for good. " +
			"Save `" + spell.ShellLine(append(kubectlOn("get", s.Object), "-o", "yaml")...) +
			"` first: its spec and status say what that is.",
	}
	return fix
}
