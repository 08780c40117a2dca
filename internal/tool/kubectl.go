package tool

import (
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// kubectl keeps no books, so a run is one command. Package model names its managers, since the API server itself treats them specially.
var kubectl = Tool{
	Name: "kubectl", Title: "kubectl",
	Clients: []string{"kubectl"},
	Runs:    Runs{Pause: 2 * time.Second, ActionOf: kubectlCommand},
	Deploys: Deploys{
		Manager: model.ServerSideManager, ClientSideManager: model.ClientSideManager, Memory: InAnnotation, Playable: true,
		MigratesClientSide: true, HoldsToNamespace: true,
	},
	Fixes: Fixes{TakesFlags: true, ServerSide: Switch{Advice: "`--server-side`"}, Tested: true},
}

// OrDefault takes a client that is no known tool for kubectl, which runs under any manager that it is given.
func (t *Tool) OrDefault() *Tool {
	if t.Known() {
		return t
	}
	return &kubectl
}

func kubectlCommand(step *model.Step) model.DeployAction {
	command, named := strings.CutPrefix(step.Manager, "kubectl-")
	switch {
	case step.Method == model.MethodApply, step.Method == model.MethodClientSideApply, step.Manager == model.LastAppliedManager:
		return "apply"
	case step.Subresource == "scale":
		return "scale"
	case step.Verb == model.VerbDelete:
		return "delete"
	case named:
		return model.DeployAction(command)
	}
	return ""
}
