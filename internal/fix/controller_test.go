package fix

import (
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// ways spells each way as the kinds of its steps.
func ways(t *testing.T, s Situation, played model.Prediction) (all []string) {
	t.Helper()
	fixes, err := s.Fixes(func(model.Rehearsal) (model.Prediction, error) { return played, nil })
	if err != nil {
		t.Fatal(err)
	}
	for _, fix := range fixes {
		var kinds []string
		for _, step := range fix.Steps {
			switch {
			case step.Run != nil:
				kinds = append(kinds, step.Run[1])
			case step.Edit != nil:
				kinds = append(kinds, "edit")
			case step.Configure != "":
				kinds = append(kinds, "configure")
			default:
				kinds = append(kinds, "deploy")
			}
		}
		all = append(all, strings.Join(kinds, " "))
	}
	return all
}

func fightOver(path model.Path, document string, rival model.Actor, d model.Deployer) Situation {
	s := Situation{
		Row:  finding.Row{Object: web, Finding: model.Finding{Kind: model.KindOverride, Path: path, Actor: d.Actor, Other: rival}},
		Live: stateOf(web, document),
	}
	s.Live.Deployers, s.Live.OwnersUnknown = []model.Deployer{d}, true
	return s
}

func controller(manager string, serverSide bool, d model.Deployer) model.Deployer {
	d.Actor = model.Actor{Manager: manager}
	d.Style = tool.OfActor(d.Actor).Style(manager, serverSide, false, model.Application{})
	return d
}

func TestAHandOverIsOfferedOnlyWhereNoSyncCanComeBetweenItsSteps(t *testing.T) {
	for name, test := range map[string]struct {
		deployer model.Deployer
		want     []string
	}{
		"an Application that is synced by hand": {
			controller("argocd-controller", true, model.Deployer{}), []string{"configure", "edit apply deploy"},
		},
		"an Application that syncs itself": {controller("argocd-controller", true, model.Deployer{Automatic: true}), []string{"configure"}},
		"an Application that replaces": {
			controller("argocd-application-controller", false, model.Deployer{Replaces: true}), []string{"configure"},
		},
		"a Kustomization": {
			controller("kustomize-controller", true, model.Deployer{Automatic: true}),
			[]string{"annotate edit apply deploy annotate", "configure"},
		},
		"a HelmRelease": {controller("helm-controller", false, model.Deployer{}), []string{"edit deploy"}},
		"a HelmRelease that corrects drift": {
			controller("helm-controller", false, model.Deployer{CorrectsDrift: true}), []string{"configure edit deploy"},
		},
		"a HelmRelease that applies server-side": {
			controller("helm-controller", true, model.Deployer{CorrectsDrift: true}), []string{"edit apply deploy", "apply configure"},
		},
	} {
		s := fightOver(replicas, scaled, autoscaler, test.deployer)
		s.Cause = model.CauseAutoscaler
		if got := ways(t, s, model.Prediction{Verdict: model.VerdictUnchanged}); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAManifestsCountNeverBecomesAnAutoscalersLimit(t *testing.T) {
	s := fightOver(replicas, scaled, autoscaler, controller("argocd-application-controller", false, model.Deployer{}))
	s.Cause, s.Old, s.New, s.Live.Deployers = model.CauseAutoscaler, "9", "3", nil
	s.Autoscaler = stateOf(model.Object{Resource: "horizontalpodautoscalers"}, `{"spec":{"minReplicas":5,"maxReplicas":30}}`)
	if got := ways(t, s, model.Prediction{}); !slices.Equal(got, []string{""}) {
		t.Errorf("got the steps %q", got)
	}
}

func TestAggregatedRulesAreNeverCopiedIntoTheManifest(t *testing.T) {
	aggregator := model.Actor{
		Manager: "clusterrole-aggregation-controller", Username: "system:serviceaccount:kube-system:clusterrole-aggregation-controller",
	}
	const role = `{"aggregationRule":{"a":1},"rules":[{"name":"generated"}]}`
	s := fightOver(model.FieldPath("rules"), role, aggregator, controller("argocd-controller", true, model.Deployer{Automatic: true}))
	s.Atomic = true
	if got := ways(t, s, model.Prediction{}); !slices.Equal(got, []string{"configure"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnEditThatTheSettingsKeepFromTheObjectIsNotOffered(t *testing.T) {
	s := fightOver(replicas, scaled, person, controller("kustomize-controller", true, model.Deployer{}))
	s.Old, s.New = "5", "9"
	reaches := model.Prediction{Verdict: model.VerdictChanged, Changes: []model.PredictedChange{{Path: replicas, Old: "9", New: "5"}}}
	if got := ways(t, s, reaches); !slices.Equal(got, []string{"edit deploy"}) {
		t.Errorf("where the edit takes effect, got %q", got)
	}
	if got := ways(t, s, model.Prediction{Verdict: model.VerdictUnchanged}); !slices.Equal(got, []string{""}) {
		t.Errorf("where it does not, got %q", got)
	}
}

func TestAValueThatSlippedPastARuleByOwnerGetsARuleByPath(t *testing.T) {
	d := controller("argocd-controller", false, model.Deployer{Automatic: true, IgnoredByOwner: []model.Path{replicas}})
	s := fightOver(replicas, scaled, person, d)
	s.Old, s.New = "12", "3"
	text, _ := recommended(t, s)
	for _, want := range []string{
		`jsonPointers: ["/spec/replicas"]`,
		`[{"op":"test","path":"/spec/replicas","value":9},{"op":"replace","path":"/spec/replicas","value":12}]' --field-manager=undo`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the steps lack %s:\n%s", want, text)
		}
	}
}

func TestUndoingARemovalPutsThatOnRecordFirst(t *testing.T) {
	paused := model.FieldPath("spec", "paused")
	d := controller("kustomize-controller", true, model.Deployer{})
	s := fightOver(paused, scaled, person, d)
	s.Kind, s.Actor, s.Other = model.KindDrift, person, d.Actor
	restores := model.Prediction{Verdict: model.VerdictChanged, Changes: []model.PredictedChange{{Path: paused, New: "true"}}}
	if got := ways(t, s, restores); !slices.Equal(got, []string{"edit deploy", "patch deploy"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnEditGoesToTheSettingThatOverrulesTheManifest(t *testing.T) {
	d := controller("kustomize-controller", true, model.Deployer{
		Application: model.Application{Name: "shop"}, Rewritten: map[model.Path]string{replicas: "spec.patches"},
	})
	s := fightOver(replicas, scaled, person, d)
	s.Kind, s.Actor, s.Other = model.KindDrift, person, d.Actor
	if text, _ := recommended(t, s); !strings.HasPrefix(text, "In spec.patches of the Kustomization shop") {
		t.Errorf("the steps are:\n%s", text)
	}
}

func TestUndoForcesAnUpgradeOfAHelmReleaseThatHasNotChanged(t *testing.T) {
	const labels = `"name":"web","labels":{"helm.toolkit.fluxcd.io/name":"shop","helm.toolkit.fluxcd.io/namespace":"flux"}`
	d := controller("helm-controller", true, model.Deployer{})
	s := fightOver(replicas, strings.Replace(scaled, `"name":"web"`, labels, 1), person, d)
	s.Kind, s.Actor, s.Other = model.KindDrift, person, d.Actor
	restores := model.Prediction{Verdict: model.VerdictChanged, Changes: []model.PredictedChange{{Path: replicas, Old: "9", New: "2"}}}
	if got := ways(t, s, restores); !slices.Equal(got, []string{"edit deploy", "patch annotate wait"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheWaysThatWereFollowedUnderAControllerLoseTheirMark(t *testing.T) {
	for kind, want := range map[model.FindingKind]bool{model.KindOverride: false, model.KindReset: true} {
		s := fightOver(replicas, scaled, person, controller("argocd-controller", false, model.Deployer{}))
		s.Kind, s.Old, s.New = kind, "4", "9"
		if step := planners[s.Cure()](s)[0].Steps[0]; step.Untested != want {
			t.Errorf("%s: got the mark %t, want %t, on %q", kind, step.Untested, want, step.Why)
		}
	}
}
