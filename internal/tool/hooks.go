package tool

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// IsIdleHook reports whether the object is a hook for something other than this deploy, such as a test.
func (g Target) IsIdleHook() bool { return g.IsHook() && !ask(g.deploys().RunsHook, g) }

// MeetsLeftoverHook reports whether the hook's last run is still there, and the tool will not delete it first.
func (g Target) MeetsLeftoverHook() bool {
	return g.Live != model.Absent && g.IsHook() && ask(g.deploys().LeavesHook, g)
}

// IsAnyHook reports whether some tool would take a manifest for a hook.
func IsAnyHook(manifest model.Value) bool {
	return slices.ContainsFunc(table, func(t *Tool) bool { return ask(t.Deploys.IsHook, Target{Manifest: manifest}) })
}

// leavesHelmHook goes by the policy, which is to delete the hook first only where none is given.
func leavesHelmHook(g Target) bool {
	return annotation(g.Manifest, helmHookPolicy) != "" && !hooksInto(g, helmHookPolicy, "before-hook-creation")
}

func leavesArgoHook(g Target) bool {
	const policy = "argocd.argoproj.io/hook-delete-policy"
	hasPolicy := annotation(g.Manifest, policy)+annotation(g.Manifest, helmHookPolicy) != ""
	return hasPolicy && !hooksInto(g, policy, "BeforeHookCreation") && !hooksInto(g, helmHookPolicy, "before-hook-creation")
}

// hooksInto reports whether an annotation of the manifest lists one of the events.
func hooksInto(g Target, key string, events ...string) bool {
	listed := strings.Split(annotation(g.Manifest, key), ",")
	return slices.ContainsFunc(listed, func(event string) bool { return slices.Contains(events, strings.TrimSpace(event)) })
}

func runsHelmHook(g Target) bool {
	if g.Installs {
		return hooksInto(g, helmHookAnnotation, "pre-install", "post-install")
	}
	return hooksInto(g, helmHookAnnotation, "pre-upgrade", "post-upgrade")
}

// runsArgoHook takes Helm's hooks for those of a sync, which is an install and an upgrade at once.
func runsArgoHook(g Target) bool {
	return hooksInto(g, "argocd.argoproj.io/hook", "PreSync", "Sync", "PostSync") ||
		hooksInto(g, helmHookAnnotation, "pre-install", "post-install", "pre-upgrade", "post-upgrade")
}
