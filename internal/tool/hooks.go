package tool

import (
	"slices"
	"strings"
)

// IsIdleHook reports whether the object is a hook for something other than this deploy, such as a test.
func (g Target) IsIdleHook() bool { return g.IsHook() && !ask(g.deploys().RunsHook, g) }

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
