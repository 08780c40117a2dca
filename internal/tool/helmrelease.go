package tool

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	helmReleaseGroup = "helm.toolkit.fluxcd.io"
	driftSwitch      = helmReleaseGroup + "/driftDetection"
)

// helmRelease is Flux's helm-controller. It embeds Helm, whose records tell of its runs. Between them it may correct drift.
var helmRelease = Tool{
	Name: fluxName, Title: "Flux", Unit: "release",
	Clients: []string{"helm-controller"},
	Marks: Marks{
		Read:    ReleaseOf,
		Names:   []model.Path{labelPath(helmReleaseGroup + "/name")},
		Options: []string{driftSwitch},
		Carried: []model.Path{labelPath(helmReleaseGroup + "/name"), labelPath(helmReleaseGroup + "/namespace")},
	},
	Runs: Runs{Action: model.ActionReconcile, Numbered: true, ManyAgents: true, Housekeeps: fluxHousekeeps},
	Deploys: Deploys{
		As: helmName, Manager: "helm-controller", Memory: InRecord, Playable: true, Unattended: true, Prunes: true,
		AwaitsChange: true,
		ServerSide:   helmReleaseServerSide, Stamps: releaseStamps, IsHook: isHelmHook, TakesOver: helmReleaseTakesOver,
		Exempts:  exemptFromCorrection,
		RunsHook: runsHelmHook, LeavesHook: leavesHelmHook, Keeps: keepsByPolicy,
	},
	Settings: Settings{
		Group: helmReleaseGroup, Resource: "helmreleases", Title: "HelmRelease of", Read: helmReleaseSettings,
		Assumed: model.DeploySettings{CorrectsDrift: true},
	},
	Fixes: Fixes{
		Source:     helm.Fixes.Source,
		HowToYield: helm.Fixes.HowToYield,
		NoPruning:  helm.Fixes.NoPruning,
		IgnoreRule: helmReleaseIgnoreRule, Drop: dropByPostRenderer, Force: forceUpgrade,
		TestedOnFights: true,
	},
}

// releaseDefinedBy names the release that a HelmRelease makes.
func releaseDefinedBy(id model.Object, body model.Value) model.Application {
	target := field(body, "spec", "targetNamespace").Str
	return model.Application{
		Namespace: cmp.Or(target, id.Namespace),
		Name:      cmp.Or(field(body, "spec", "releaseName").Str, strings.TrimPrefix(target+"-"+id.Name, "-")),
	}
}

// helmReleaseSettings has rules that are not respected: they stop the correction of drift, but not the next upgrade.
func helmReleaseSettings(id model.Object, body model.Value) model.DeploySettings {
	settings, detection := fluxSettings(body), field(body, "spec", "driftDetection")
	settings.Application = releaseDefinedBy(id, body)
	settings.Rules, settings.CorrectsDrift = fluxRules(detection.Get("ignore")), detection.Get("mode").Str == "enabled"
	for _, renderer := range field(body, "spec", "postRenderers").Array() {
		settings.Rewrites = append(settings.Rewrites, kustomizeRewrites("spec.postRenderers[].kustomize", renderer.Get("kustomize"))...)
	}
	if method := field(body, "spec", "upgrade", "serverSideApply").Str; method == "enabled" || method == "disabled" {
		settings.ServerSide = new(method == "enabled")
	}
	return settings
}

func helmReleaseServerSide(g Target, last *model.DeployStyle) bool {
	if g.Settings.ServerSide != nil {
		return *g.Settings.ServerSide
	}
	return repeatsLastMethod(g, last)
}

// helmReleaseTakesOver spares the entry that a correction of drift has left, unless the release is moving to server-side apply.
func helmReleaseTakesOver(g Target, owner model.ManagerKey) bool {
	return g.WasClientSide && g.isOwnUpdate(owner)
}

func exemptFromCorrection(g Target) bool { return fluxSays(driftSwitch, "disabled", g.Manifest) }

func helmReleaseIgnoreRule(f Field) Setting {
	if !f.Deployer.CorrectsDrift {
		return Setting{}
	}
	return Setting{
		Where:  f.ownObject("HelmRelease of") + ", beside the rules that it has",
		Text:   "spec:\n  driftDetection:\n    ignore:\n      - " + fluxRule(f) + "\n",
		Notes:  fluxRuleNotes(f, "This stops drift correction only. An upgrade still applies the chart's value, so the finding stays open."),
		Tested: true,
	}
}

const postRendererTemplate = `spec:
  postRenderers:
    - kustomize:
        patches:
          - target: {kind: %s, name: %s}
            patch: %s
`

// dropByPostRenderer uses a merge patch, since a JSON patch would fail every upgrade once the chart lacks the field.
func dropByPostRenderer(f Field) Setting {
	if f.inList() || f.Path.Within(model.FieldPath("metadata")) {
		return Setting{}
	}
	keys, removal := f.Path.Keys(), "null"
	for _, key := range slices.Backward(keys[1:]) {
		removal = "{" + quoted(key) + ": " + removal + "}"
	}
	patch := fmt.Sprintf("{kind: %s, metadata: {name: any}, %s: %s}", f.Kind, keys[0], removal)
	return Setting{
		Where:  f.ownObject("HelmRelease of") + ", after the post-renderers that it has",
		Text:   fmt.Sprintf(postRendererTemplate, f.Kind, quoted(regexp.QuoteMeta(f.Object.Name)), "|\n              "+patch),
		Tested: true,
	}
}

// forceUpgrade does what `flux reconcile helmrelease --force` does.
func forceUpgrade(live model.Value, token string) (request, wait []string) {
	name, namespace := label(live, helmReleaseGroup+"/name"), label(live, helmReleaseGroup+"/namespace")
	if name == "" || namespace == "" {
		return nil, nil
	}
	own := "helmreleases." + helmReleaseGroup + "/" + name
	return []string{"kubectl", "annotate", own, "-n", namespace, "--overwrite", fluxRequestedAt + "=" + token, fluxForceAt + "=" + token},
		[]string{"kubectl", "wait", own, "-n", namespace, "--timeout=5m", "--for=jsonpath={.status.lastHandledForceAt}=" + token}
}
