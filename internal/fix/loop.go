package fix

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// stopLoop takes from a controller one of the two things that it is asked for, or failing that contains the harm.
func stopLoop(s Situation) (fixes []Fix) {
	if s.Cause == model.CauseTwoOwners {
		// The owner that came later goes first.
		for _, owner := range slices.Backward(strings.Split(s.Detail, " and ")) {
			fixes = append(fixes, deleteOwner(s, owner))
		}
	}
	if s.Object.Resource == "deployments" && s.Path.Within(model.FieldPath("spec", "template")) {
		fixes = append(fixes, pauseRollouts(s))
	}
	return fixes
}

// deleteOwner takes an owner as "kind.group/name".
func deleteOwner(s Situation, owner string) Fix {
	kind, name, _ := strings.Cut(owner, "/")
	command := kubectlOn("delete", model.Object{Resource: kind, Namespace: s.Object.Namespace, Name: name})
	return Fix{
		Title: "If " + owner + " is one too many: delete it",
		Steps: []Step{{Why: "Delete it, and keep what it owns, which may be " + s.Object.String() + ".",
			Run: append(command, "--cascade=orphan")}},
		Notes: []string{
			"Take it out of its manifest too. If both are needed, have each name an object of its own instead.",
			"The finding is fixed once the controller writes the object again, a minute or more later, and leaves the field alone.",
		},
	}
}

func pauseRollouts(s Situation) Fix {
	command := slices.Insert(kubectlOn("pause", s.Object), 1, "rollout")
	return Fix{
		Title: "Stop the rollouts until the controller is mended",
		Steps: []Step{{Why: "Pause the Deployment, so that the writes no longer replace its pods.", Run: command}},
		Notes: []string{
			"This does not end the loop. " + s.Advice().String(),
			"No release rolls out until `kubectl rollout resume`. A controller that replaces the whole spec lifts the pause.",
		},
	}
}
