package finding

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

var web = model.Object{Group: "apps", Resource: "deployments", Namespace: "shop", Name: "web"}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestEveryKindWordsEveryRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	causes := append(slices.Sorted(maps.Keys(remedies)), "", model.CauseStarved, model.CausePolicy, model.CauseEcho, model.CauseStringData, model.CauseAddition, model.CauseClientSide)
	for _, kind := range model.FindingKinds() {
		if _, listed := catalogue[kind]; !listed {
			t.Fatalf("%s has no entry", kind)
		}
		for range 500 {
			value := func() model.Value { return pick[model.Value](random, model.Absent, "1", "2") }
			row := Row{web, model.Finding{
				Kind: kind, Path: pick(random, "", model.FieldPath("spec")), Old: value(), New: value(), LostEntries: value(), AddedEntries: value(),
				Other: pick(random, model.Actor{}, model.Actor{Manager: "helm"}), Cause: pick(random, causes...), Webhook: pick(random, "", "cap", model.LimitRanger),
				Mechanism: model.MechanismPatch, Resolution: pick(random, slices.Sorted(maps.Keys(conflictEndings))...),
				Reverts: pick(random, false, true), Lived: pick(random, 0, time.Minute),
			}}
			headline, sentence, advice := row.Headline().String(), row.Sentence().String(), row.Advice().String()
			if headline == "" || strings.HasSuffix(headline, ".") || !strings.HasSuffix(sentence, ".") || !strings.HasSuffix(advice, ".") ||
				strings.ContainsAny(headline+sentence+advice, "{}") {
				t.Fatalf("%+v:\n%s\n%s\n%s", row, headline, sentence, advice)
			}
		}
	}
}

func TestAStyleSpellsPartsWhateverTheyHold(t *testing.T) {
	row := Row{web, model.Finding{
		Kind: model.KindOverride, Path: model.FieldPath("spec", "replicas"), Old: `"{other}"`, New: "\"`3\"", Mechanism: model.MechanismScale,
		Actor: model.Actor{Username: "changed"}, Other: model.Actor{Username: "owner"},
	}}
	got := row.Sentence().Respell(func(span prose.Span) prose.Phrase {
		if span.Role == prose.RoleActor {
			return prose.Plain("@" + span.Actor.Username)
		}
		return prose.Plain(span.Text)
	}).String()
	if want := "@changed changed .spec.replicas of deployments/web in shop from {other} to `3 through /scale, overriding its owner @owner."; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnUnknownKindKeepsItsStoredWords(t *testing.T) {
	row := Row{web, model.Finding{Kind: "novel", Summary: "It {happened}."}}
	if got := row.Headline().String() + ": " + row.Sentence().String(); got != "novel on deployments/web in shop: It {happened}." {
		t.Error(got)
	}
}

func TestAdviceNamesNoFlagThatItsToolLacks(t *testing.T) {
	for _, manager := range []string{"helm", "argocd-controller", "kustomize-controller", "helm-controller", "Terraform"} {
		for _, kind := range model.FindingKinds() {
			for _, cause := range append(slices.Collect(maps.Keys(remedies)), "") {
				if kind == model.KindOrphan && cause == model.CauseLostLastApplied {
					continue // the flag is for whoever created the object with kubectl
				}
				deployer := model.Actor{Manager: manager}
				advice := Row{web, model.Finding{Kind: kind, Cause: cause, Actor: deployer, Other: deployer, Old: "1"}}.Advice().String()
				if manager == "helm" {
					advice = strings.ReplaceAll(advice, "Helm 4's `--server-side=true`", "")
				}
				if strings.Contains(advice, "--") || strings.Contains(advice, "kubectl apply") {
					t.Errorf("%s, %s, %s: %s", manager, kind, cause, advice)
				}
			}
		}
	}
}
