package analyze

import (
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestAChangeToWhatAnOperatorMakesBelongsInItsOwner(t *testing.T) {
	const (
		operator = "system:serviceaccount:operators:widgets/widget-operator"
		owned    = "{'apiVersion':'v1','kind':'ConfigMap','data':{'size':'1'},'metadata':{'name':'web'," +
			"'ownerReferences':[{'apiVersion':'example.com/v1','kind':'Widget','name':'db','uid':'u','controller':true}]}}"
	)
	s := newStory(t, "", "configmaps")
	s.write(model.VerbCreate, operator, owned)
	s.patch("oncall@example.com/kubectl-patch", "{'data':{'size':'3'}}")
	s.write(model.VerbUpdate, operator, owned)
	found := run(t, s.job).Findings
	if len(found) != 2 {
		t.Fatalf("there are %d findings, want an override each way", len(found))
	}
	for _, f := range found {
		if f.Cause != model.CauseOwned || !strings.Contains(f.Advice, "widgets/db") {
			t.Errorf("%s has the cause %q and the advice %q", f.Summary, f.Cause, f.Advice)
		}
	}
}

func TestFieldsThatTheLastSeenVersionLacksAreNotSaidToBeDropped(t *testing.T) {
	const start = "{'kind':'HorizontalPodAutoscaler','metadata':{'name':'web'},'spec':{'scaleTargetRef':{'kind':'Deployment','name':'web'},"
	manifest := start + "'maxReplicas':4,'behavior':{'scaleDown':{'stabilizationWindowSeconds':600}}},'apiVersion':'autoscaling/v2'}"
	s := newStory(t, "autoscaling", "horizontalpodautoscalers")
	s.apply("ci/pipeline", manifest, false).Version = "v2"
	s.snapshot(start + "'maxReplicas':9},'apiVersion':'autoscaling/v1'}")
	prediction, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(manifest)})
	must(t, err)
	isDropped := func(f model.PredictedFinding) bool { return f.Kind == model.KindIgnored }
	if prediction.Verdict == model.VerdictUnknown || slices.ContainsFunc(prediction.Findings, isDropped) {
		t.Errorf("%+v", prediction)
	}
	s.tried(model.DeployFlags{}, strings.Replace(manifest, "600", "300", 1), "unknown")
}
