package database

import (
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const kustomizations = "kustomize.toolkit.fluxcd.io/kustomizations/shop/"

func kustomizationOf(name, members string) string {
	return `{'apiVersion':'kustomize.toolkit.fluxcd.io/v1','kind':'Kustomization','metadata':{'name':'` + name + `'},` + members + `}`
}

func inKustomization(name string) string {
	return `,'labels':{'kustomize.toolkit.fluxcd.io/name':'` + name + `','kustomize.toolkit.fluxcd.io/namespace':'shop'}`
}

func TestAFightOfTwoApplicationsEndsWhenOneGivesTheObjectUp(t *testing.T) {
	const unfixed = `SELECT DISTINCT state FROM findings WHERE path = '.data.a' AND state <> 'fixed'`
	for name, giveUp := range map[string]func(*deployLog){
		"its inventory drops it": func(l *deployLog) {
			l.write(flux, "patch", kustomizations+"one", `{'status':{'inventory':{'entries':[]}}}`)
		},
		"it is deleted": func(l *deployLog) { l.write(byHand, "delete", kustomizations+"one", "") },
	} {
		t.Run(name, func(t *testing.T) {
			l := newDeployLog(t)
			l.write(byHand, "create", kustomizations+"one",
				kustomizationOf("one", `'status':{'inventory':{'entries':[{'id':'shop_shared__ConfigMap'}]}}`))
			for i, by := range []string{"one", "two", "one", "two"} {
				verb := "apply"
				if i == 0 {
					verb = "first apply"
				}
				l.write(flux, verb, "/configmaps/shop/shared", configMapOf("shared", inKustomization(by), `'a':'`+by+`'`))
			}
			l.ingested().expect(unfixed, "open")
			giveUp(l)
			l.ingested().expect(unfixed)
		})
	}
}

func TestVariablesAreReadFromTheObjectsThatAKustomizationNames(t *testing.T) {
	l := newDeployLog(t)
	l.write(byHand, "create", kustomizations+"one", kustomizationOf("one", `'spec':{'postBuild':{'substitute':{'tier':'gold'},`+
		`'substituteFrom':[{'kind':'ConfigMap','name':'variables'},{'kind':'Secret','name':'tokens'}]}}`))
	l.write(flux, "first apply", "/configmaps/shop/web", configMapOf("web", inKustomization("one"), `'a':'north-gold'`))
	trial := func(name, data string) model.Trial {
		manifest := strings.ReplaceAll(configMapOf(name, "", data), "'", `"`)
		return model.Trial{Object: model.Object{Resource: "configmaps", Namespace: "shop", Name: name}, Manifest: model.Value(manifest)}
	}
	expect := func(want model.Verdict, trials ...model.Trial) {
		t.Helper()
		got, err := Source{store: l.ingested().store}.Try(t.Context(), trials)
		check(t, err)
		if got[0].Verdict != want {
			t.Errorf("%s is %s (%s), not %s", trials[0].Manifest, got[0].Verdict, got[0].Reason, want)
		}
	}
	same := trial("web", `'a':'${zone}-${tier}'`)
	l.write(byHand, "create", "/configmaps/shop/variables", configMapOf("variables", "", `'zone':'north','tier':'tin','token':'none'`))
	expect(model.VerdictUnknown, same) // the Secret could give either

	l.write(byHand, "create", "/secrets/shop/tokens",
		`{'apiVersion':'v1','kind':'Secret','metadata':{'name':'tokens'},'data':{'token':'eA=='}}`)
	expect(model.VerdictUnchanged, same)
	expect(model.VerdictChanged, trial("web", `'a':'${other:=south}'`))
	expect(model.VerdictUnknown, trial("web", `'a':'${token:=none}'`))
	expect(model.VerdictUnknown, same, trial("variables", `'zone':'south'`))
}
