package tool

import (
	"cmp"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Kept says why the tool does not delete an object that has left its manifests, if it does not.
func (g Target) Kept() string { return ask(g.deploys().Keeps, g) }

// AsksToPrune reports whether the tool deletes such an object only once somebody has confirmed that.
func (g Target) AsksToPrune() bool { return ask(g.deploys().AsksToPrune, g) }

const resourcePolicy = "helm.sh/resource-policy"

// keepsByPolicy goes by the stored object, as an upgrade does. A release record hides the policy's value, but there is only one.
func keepsByPolicy(g Target) string {
	policy := annotation(g.Live, resourcePolicy)
	if policy == "keep" || strings.HasPrefix(policy, model.SealedPrefix) {
		return "it is annotated " + resourcePolicy + ": keep"
	}
	return ""
}

func argoKeeps(g Target) string {
	switch {
	case argoPruneOption(g) == "false":
		return "the sync option Prune=false holds for it"
	case g.Settings.Pruning == model.PrunesNever:
		return "the Application does not prune"
	}
	return ""
}

func argoAsksToPrune(g Target) bool { return argoPruneOption(g) == "confirm" }

func argoPruneOption(g Target) string {
	return cmp.Or(pruneOptionIn(strings.Split(annotation(g.Live, argoSyncOptions), ",")), g.Settings.PruneOption)
}

func pruneOptionIn(options []string) string {
	for _, option := range options {
		if value, found := strings.CutPrefix(strings.TrimSpace(option), "Prune="); found {
			return value
		}
	}
	return ""
}

func argoPruning(body model.Value, automatic bool) model.Pruning {
	switch {
	case !automatic:
		return model.PrunesOnRequest
	case field(body, "spec", "syncPolicy", "automated", "prune").Bool():
		return model.PrunesAlways
	}
	return model.PrunesNever
}

func kustomizationKeeps(g Target) string {
	switch {
	case fluxSays(kustomizeGroup+"/prune", "disabled", g.Live):
		return kustomizeGroup + "/prune is disabled"
	case g.Settings.Pruning == model.PrunesNever:
		return "the Kustomization does not prune"
	}
	return kustomizationSkips(g)
}

func kustomizationPruning(body model.Value) model.Pruning {
	if field(body, "spec", "prune").Bool() {
		return model.PrunesAlways
	}
	return model.PrunesNever
}
