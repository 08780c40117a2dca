package analyze

import (
	"fmt"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// flowDefinition has the field spec.when in v2 only, and no webhook to convert.
func flowDefinition(s *story, stored string) Observation {
	version := func(name, properties string) string {
		return fmt.Sprintf("{'name':'%s','storage':%t,'schema':{'openAPIV3Schema':{'type':'object','properties':"+
			"{'spec':{'type':'object','properties':{'task':{'type':'string'}%s}}}}}}", name, name == stored, properties)
	}
	crd := "{'spec':{'group':'example.com','names':{'kind':'Flow','plural':'flows'},'versions':[" +
		version("v1", "") + "," + version("v2", ",'when':{'type':'string'}") + "]}}"
	return Observation{Kind: model.Snapshot, Received: s.now(), Bodies: model.Bodies{Response: s.compact(crd)}}
}

func flow(version, spec string) string {
	return "{'apiVersion':'example.com/" + version + "','kind':'Flow','metadata':{'name':'web'},'spec':{" + spec + "}}"
}

func newFlowStory(t *testing.T) *story {
	s := newStory(t, "example.com", "flows")
	s.job.Definition = Define([]Observation{flowDefinition(s, "v2")})
	s.apply("ci/pipeline", flow("v2", "'task':'a','when':'tagged'"), false).Version = "v2"
	return s
}

func TestAWriteThroughAnOlderVersionLosesAField(t *testing.T) {
	for _, answered := range []bool{true, false} {
		s := newFlowStory(t)
		label := s.patch("oncall/kubectl-label", "{'spec':{'task':'a'}}")
		if answered {
			s.answer(label, flow("v1", "'task':'a'"))
		}
		s.write(model.VerbUpdate, "operator/bystander", flow("v2", "'task':'a'")).Version = "v2"
		lost := s.findings(
			"medium override .spec.when oncall/kubectl-label ci/pipeline conversion",
			"medium drift .spec.when oncall/kubectl-label ci/pipeline revert")[0]
		s.equal("the version that lost it", []string{lost.Detail}, "v1")

		// Putting it back overrides nobody.
		s.apply("ci/pipeline", flow("v2", "'task':'a','when':'tagged'"), false).Version = "v2"
		s.findings("medium override .spec.when oncall/kubectl-label ci/pipeline conversion")
	}
}

func TestReadingInAnOlderVersionLosesNothing(t *testing.T) {
	s := newFlowStory(t)
	s.snapshot(flow("v1", "'task':'a'"))
	s.findings()
	s.changes(".spec.when", "write add tagged by ci/pipeline, replayed")

	s.answer(s.patch("oncall/kubectl-patch", "{'spec':{'task':'a'}}"), flow("v1", "'task':'a'"))
	s.changes(".spec.when", "write add tagged by ci/pipeline, replayed", "write remove (absent) by oncall/kubectl-patch, observed")
}

func TestAFieldThatComesIntoSightWasNotAdded(t *testing.T) {
	s := newStory(t, "example.com", "flows")
	s.job.Definition = Define([]Observation{flowDefinition(s, "v2")})
	s.snapshot(flow("v1", "'task':'a'"))
	s.snapshot(flow("v2", "'task':'a','when':'tagged'"))
	s.steps("snapshot", "snapshot")
}

func TestAFieldIsLostInTheVersionThatIsStored(t *testing.T) {
	s := newStory(t, "example.com", "flows")
	before := flowDefinition(s, "v2")
	s.apply("ci/pipeline", flow("v2", "'task':'a','when':'tagged'"), false).Version = "v2"
	s.job.Definition = Define([]Observation{before, flowDefinition(s, "v1")})
	s.snapshot(flow("v2", "'task':'a','when':'tagged'"))
	o := s.patch("operator/operator", "{'metadata':{'labels':{'seen':'yes'}}}")
	o.Version = "v2"
	for _, f := range run(t, s.job).Findings {
		if f.Mechanism == model.MechanismConversion {
			s.equal("the loss", []string{f.Path.String(), f.AuditID, f.Detail}, ".spec.when", o.AuditID, "v1")
			return
		}
	}
	t.Error("nothing was lost")
}

func TestADeployThroughAnOlderVersionIsForecastToLoseAField(t *testing.T) {
	s := newFlowStory(t)
	style := model.DeployFlags{ServerSide: new(true), Manager: "legacy"}
	prediction, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(flow("v1", "'task':'a'")), Flags: style})
	must(t, err)
	if len(prediction.Changes) != 1 || prediction.Changes[0].Path.String() != ".spec.when" || len(prediction.Findings) != 1 ||
		prediction.Findings[0].Mechanism != model.MechanismConversion {
		t.Errorf("%+v", prediction)
	}
}

// oneVersionDefinition has spec.task and some more properties.
func oneVersionDefinition(s *story, properties string) Observation {
	crd := "{'spec':{'group':'example.com','names':{'kind':'Flow','plural':'flows'},'versions':[{'name':'v1','storage':true," +
		"'schema':{'openAPIV3Schema':{'type':'object','properties':{'spec':{'type':'object','properties':{'task':{'type':'string'}" +
		properties + "}}}}}}]}}"
	return Observation{Kind: model.Snapshot, Received: s.now(), Bodies: model.Bodies{Response: s.compact(crd)}}
}

func TestAFieldThatACRDHasGainedCountsAtOnce(t *testing.T) {
	s := newStory(t, "example.com", "flows")
	older := oneVersionDefinition(s, "")
	s.apply("ci/pipeline", flow("v1", "'task':'a'"), false)
	newer := oneVersionDefinition(s, ",'when':{'type':'string'}")
	s.job.Definition = Define([]Observation{older, newer})

	manifest := flow("v1", "'task':'a','when':'tagged'")
	s.tried(model.DeployFlags{}, manifest, "changed", ".spec.when (absent) to tagged")
	s.apply("ci/pipeline", manifest, false)
	s.changes(".spec.when", "write add tagged by ci/pipeline, replayed")
	s.findings()
}

func TestObjectsEndWithTheirDefinition(t *testing.T) {
	s := newFlowStory(t)
	deletion := Observation{
		Kind: model.Request, Verb: model.VerbDelete, AuditID: "crd", Username: "oncall", Code: 200, Received: s.now(), Completed: s.now(),
	}
	before := s.job.Definition.Digest()
	s.job.Definition = Define([]Observation{flowDefinition(s, "v2"), deletion})
	s.steps("write w1 changed", "sweep crd")
	state, err := StateAt(s.job, s.now().AddDate(1, 0, 0))
	must(t, err)
	if state.Deleted == nil || state.Deleted.Username != "oncall" {
		t.Errorf("it was deleted by %+v", state.Deleted)
	}
	if from, diverges := s.job.Definition.DivergesAt(before); !diverges || !from.Equal(deletion.Received) {
		t.Errorf("its objects are derived again from %s", from)
	}
}

func TestARequestInAnotherVersionOfABuiltInKindInventsNoChange(t *testing.T) {
	const (
		start   = "{'kind':'HorizontalPodAutoscaler','metadata':{'name':'web'},'spec':{'scaleTargetRef':{'kind':'Deployment','name':'web'},"
		metrics = "'metrics':[{'type':'Resource','resource':{'name':'cpu','target':{'type':'Utilization','averageUtilization':70}}}]"
		asV1    = start + "'maxReplicas':9,'minReplicas':1,'targetCPUUtilizationPercentage':70},'apiVersion':'autoscaling/v1'}"
	)
	for name, c := range map[string]struct {
		write   func(*story)
		outcome string
	}{
		"an update":                     {func(s *story) { s.write(model.VerbUpdate, "oncall/script", asV1) }, "accepted"},
		"an apply":                      {func(s *story) { s.apply("ci/pipeline", asV1, false) }, "accepted"},
		"a patch of a field of its own": {func(s *story) { s.patch("oncall/script", "{'spec':{'targetCPUUtilizationPercentage':50}}") }, "accepted"},
		"a patch of a shared field":     {func(s *story) { s.patch("oncall/script", "{'spec':{'maxReplicas':9}}") }, "changed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, "autoscaling", "horizontalpodautoscalers")
			s.apply("ci/pipeline", start+"'maxReplicas':4,"+metrics+"},'apiVersion':'autoscaling/v2'}", false).Version = "v2"
			c.write(s)
			s.steps("write w1 changed", "write w2 "+c.outcome)
			for _, change := range run(t, s.job).Changes {
				if change.Seq > 1 && change.Path.Key() != "maxReplicas" {
					t.Errorf("it is said to %s %s", change.Op, change.Path)
				}
			}
		})
	}
}
