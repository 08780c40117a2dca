package analyze

import (
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

func TestAControllerPrunesAsItIsTold(t *testing.T) {
	const (
		ofFlux = "'labels':{'kustomize.toolkit.fluxcd.io/name':'shop','kustomize.toolkit.fluxcd.io/namespace':'gitops'}"
		ofArgo = "'labels':{'argocd.argoproj.io/instance':'shop'}"
	)
	owners := map[string]model.Object{
		"kustomize-controller": {Group: "kustomize.toolkit.fluxcd.io", Resource: "kustomizations", Namespace: "gitops", Name: "shop"},
		"argocd-controller":    {Group: "argoproj.io", Resource: "applications", Namespace: "argocd", Name: "shop"},
	}
	for _, c := range []struct {
		manager, marks, spec string
		want                 model.Verdict
	}{
		{"kustomize-controller", ofFlux, "{'prune':true}", model.VerdictDeleted},
		{"kustomize-controller", ofFlux, "{'prune':false}", model.VerdictUnchanged},
		{"kustomize-controller", ofFlux, "", model.VerdictUnknown},
		{"kustomize-controller", ofFlux + ",'annotations':{'kustomize.toolkit.fluxcd.io/prune':'disabled'}", "", model.VerdictUnchanged},
		{"argocd-controller", ofArgo, "{'syncPolicy':{'automated':{'prune':true}}}", model.VerdictDeleted},
		{"argocd-controller", ofArgo, "{'syncPolicy':{'automated':{}}}", model.VerdictUnchanged},
		{"argocd-controller", ofArgo + ",'annotations':{'argocd.argoproj.io/sync-options':'Prune=false'}", "{}", model.VerdictUnchanged},
	} {
		s := newStory(t, "", "configmaps")
		s.apply("controller/"+c.manager, "{'apiVersion':'v1','kind':'ConfigMap','metadata':{'name':'web',"+c.marks+"},'data':{'a':'1'}}", true)
		if c.spec != "" {
			s.job.Settings = model.IndexSettings(tool.SettingsIn(owners[c.manager], s.compact("{'spec':"+c.spec+"}"))...)
		}
		var member *model.Membership
		err := Run(s.job, func(h *History) error {
			for _, fact := range h.Facts {
				if fact.Member != nil {
					member = fact.Member
				}
			}
			return nil
		})
		if err != nil || member == nil {
			t.Fatalf("%s: the object is no member: %v", c.manager, err)
		}
		p, err := Try(s.job, Trial{Object: s.job.Object, Leaves: member})
		if err != nil || p.Verdict != c.want {
			t.Errorf("%s with %s and %s: %s (%s), %v; want %s", c.manager, c.marks, c.spec, p.Verdict, p.Reason, err, c.want)
		}
	}
}
